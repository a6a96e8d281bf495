#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>
#include <vector>

#include "laneway/detail/paths/tree.h"
#include "laneway/detail/queue/search.h"
#include "laneway/detail/shards/shards.h"

namespace laneway::detail {

/// Keeps the limits, the shards' credit and the queue in step. Guarded by the scheduler's lock.
///
/// An open limit's room is spread over its pool and the shards. When that leaves in doubt whether a
/// query fits, the limit is shut: the credit is called in, and the queries that run on it are
/// adopted, so that the count is exact and their releases take the lock. The limit opens again once
/// queries have been finding room there.
class Ledger {
 public:
  Ledger() { in_hand_.reserve(64); }

  [[nodiscard]] Node& total() const noexcept { return tree.total(); }

  /// Brings a path up to date with the config. Returns whether it was behind.
  bool update(Path& path, Now& now) {
    if (path.version == tree.version()) [[likely]]
      return false;
    for (Node* node : path.nodes) update(*node, now);
    tree.apply(path);
    follow_use(path, 0, now);
    return true;
  }

  [[gnu::noinline]] void update(Node& node, Now& now) {
    if (node.version == tree.version()) return;
    change(node, now, [&] { tree.apply(node, now); });
  }

  /// Lets `edit` change the size or the gates of a limit.
  template <class Edit>
  void change(Node& node, Now& now, Edit edit) {
    shut(node, now);
    node.pool.withdraw_notice();
    edit();
    is_unsettled = true;
    queue.note_change(node, now);
  }

  /// Makes sure of `demand` at each open limit on the path, by taking it from the pool or else by
  /// shutting the limit. Returns whether it shut any, which changes the counts.
  bool secure(const Path& path, const Demand& demand, Now& now) {
    bool has_shut = false;
    for (Node* node : path.nodes) {
      if (!node->is_open) continue;
      const Credit credit = tree.specs().cost_scale.credit_for(demand);
      Credit& in_hand = hand_of(*node) -= credit;
      const bool is_covered = !in_hand.is_overdrawn() || node->pool.cover(in_hand);
      in_hand += credit;
      if (is_covered) continue;
      shut(*node, now);
      node->pool.be_thrifty();
      has_shut = true;
    }
    return has_shut;
  }

  /// It must have been secured.
  void charge(Path& path, const Demand& demand, Now& now) {
    for (Node* node : path.nodes) {
      if (node->is_open) node->in_hand -= tree.specs().cost_scale.credit_for(demand);
    }
    count_in(path, demand, now);
  }

  /// The room stays in hand until `return_to_pools`, so that waiters have it before newcomers.
  void refund(Path& path, const Demand& demand, Now& now) {
    path.used.remove(demand);
    for (Node* node : path.nodes) {
      node->used.remove(demand);
      node->is_open ? void(hand_of(*node) += tree.specs().cost_scale.credit_for(demand))
                    : node->pool.withdraw_notice();
    }
    follow_use(path, -demand.slots, now);
  }

  /// The waiter that is sure to be next and to fit if `demand` is refunded, and asks for just that.
  [[nodiscard]] Queued* heir_to(const Path& path, const Demand& demand) const noexcept {
    Queued* first = path.version == tree.version() ? queue.head_of_only_line(path) : nullptr;
    // Rules and observers have no say in who starts, but a learner has.
    Flags<Trait> bearing = path.traits;
    bearing.set(Trait::governed, tree.specs().learns);
    if (first == nullptr || bearing.any() || first->demand.slots != demand.slots ||
        first->demand.memory != demand.memory) {
      return nullptr;
    }
    const auto is_within_bounds = [](const Node* node) {
      return !node->gates.any() && node->used.slots <= node->capacity.slots &&
             node->used.memory <= node->capacity.memory;
    };
    const bool fits =
        demand.cost == 0 && std::all_of(path.nodes.begin(), path.nodes.end(), is_within_bounds);
    return fits ? first : nullptr;
  }

  /// Call before a start is charged.
  void spend_start(const Path& path, bool is_first, Now& now) {
    if (!path.traits.has(Trait::metered)) return;
    for (Node* node : path.nodes) {
      if (node->meters) tree.metering().spend_start(*node, is_first, now());
    }
  }

  /// Returns how long the caps on the path want the query to pause.
  Duration spend_use(Path& path, Duration cpu, std::int64_t bytes, Now& now) {
    Duration pause{};
    if (!path.traits.has(Trait::metered)) return pause;
    for (Node* node : path.nodes) {
      if (node->meters)
        pause = std::max(pause, tree.metering().spend_use(*node, cpu, bytes, now()));
    }
    queue.note_use(path, 0, now);
    return pause;
  }

  /// Gives back the room that rates and quotas owe by now. Returns whether there was any.
  bool review_meters(Now& now) {
    bool has_any = false;
    while (tree.metering().has_reviews()) {
      Node* node = tree.metering().review_one(now());
      if (node == nullptr) break;
      queue.note_change(*node, now);
      has_any = true;
    }
    return has_any;
  }

  /// When a rate or a quota next gives more room, if anyone may be waiting for it.
  [[nodiscard]] TimePoint next_opening() noexcept {
    return queue.empty() ? never : tree.metering().next_review();
  }

  [[nodiscard]] TimePoint next_deadline() noexcept {
    const Queued* first = queue.most_urgent();
    return std::min(first != nullptr ? first->deadline : never, next_opening());
  }

  /// Call as a transaction ends.
  void return_to_pools() noexcept {
    for (Node* node : in_hand_) {
      node->is_in_hand = false;
      if (node->is_open) node->pool.take_back(node->in_hand);
    }
    in_hand_.clear();
  }

  [[gnu::noinline]] void shut(Node& node, Now& now) {
    if (!node.is_open) return;
    HeldShards held;
    for (const auto& account : node.accounts) held.hold(account->shard);
    const auto passes = [&node](const Ticket& ticket) { return ticket.path->passes_through(node); };
    held.recall_seats(passes);
    if (node.depth > 0 && node.group->references == std::ssize(node.group->lanes)) {
      // With no subgroups it is on few paths, however many queries run elsewhere.
      for (Path* path : node.group->paths) {
        if (path->passes_through(node)) adopt_all(*path, now);
      }
    } else {
      for (Shard* shard : held) {
        for (Ticket& ticket : shard->tickets.all()) {
          if (ticket.route.load(std::memory_order_relaxed) && passes(ticket)) adopt(ticket, now);
        }
      }
    }
    [[maybe_unused]] std::int64_t slots = node.pool.shut() + std::exchange(node.in_hand, {}).slots;
    for (const auto& account : node.accounts) slots += std::exchange(account->balance, {}).slots;
    assert(slots + node.used.slots == node.pool_slots && "promise 5: no slot is lost or made up");
    node.is_open = false;
  }

  /// Call when a query has had to wait at `node`, or been refused there.
  static void note_shortage(Node& node) noexcept {
    constexpr std::int32_t admissions_before_opening = 64;
    node.wariness = admissions_before_opening;
  }

  /// Call when a newcomer has found room on `path`, up to `obstacle` unless that is null.
  void note_room(const Path& path, const Node* obstacle, bool may_open_leased) noexcept {
    for (Node* node : path.nodes) {
      if (node == obstacle) return;
      if (node->is_open || !node->spec->has_bounds) continue;
      if (node->wariness > 0) {
        --node->wariness;
      } else if ((obstacle == nullptr || !is_saturated(*node)) && may_open(*node) &&
                 (may_open_leased || !node->spec->traits.has(Trait::leased))) {
        open(*node);
      }
    }
  }

  /// Takes over a query that runs on credit, unless it is on a seat on offer. Its shard must be
  /// held.
  [[gnu::noinline]] void adopt(Ticket& ticket, Now& now) {
    Shard::leave_route(ticket);
    count_in(*ticket.path, ticket.demand, now);
  }

  /// The same for the caller's own query, wherever it runs.
  void adopt_own(Ticket& ticket, Now& now) {
    if (ticket.route.load(std::memory_order_relaxed) == nullptr) return;
    const ShardLock shard(*ticket.home);
    Shard::take_back_own(ticket);
    adopt(ticket, now);
  }

  /// See `Tree::Retire`.
  bool retire(Path& path, Now& now) {
    if (!path.is_idle()) return false;
    HeldShards held;
    for (const auto& route : path.routes) held.hold(route->shard);
    held.recall_seats([&path](const Ticket& seat) { return seat.path == &path; });
    adopt_all(path, now);
    if (!path.is_idle()) return false;
    for (const auto& route : path.routes) {
      gather(*route);
      route->shard.directory.forget(*route);
      ++route->shard.generation;
    }
    path.routes.clear();
    return_to_pools();
    return true;
  }

  /// Moves what a route has counted into its path. Its shard must be held.
  static void gather(Route& route) noexcept {
    Tally& tally = route.path.tally;
    tally.timings.wait.buckets[0] += route.admitted;
    tally.timings.run += {std::exchange(route.run_times, {}), std::exchange(route.time_run, {})};
    tally.outcomes.admitted += std::exchange(route.admitted, 0);
    tally.outcomes.refused[Reason::full] += std::exchange(route.refused, 0);
  }

  Tree tree;
  Queue queue{tree.total()};
  /// A limit has changed since the last dispatch.
  bool is_unsettled = false;

 private:
  Credit& hand_of(Node& node) {
    if (!std::exchange(node.is_in_hand, true)) in_hand_.push_back(&node);
    return node.in_hand;
  }

  void count_in(Path& path, const Demand& demand, Now& now) {
    path.used.add(demand);
    for (Node* node : path.nodes) node->used.add(demand);
    follow_use(path, demand.slots, now);
  }

  void follow_use(Path& path, std::int64_t slots, Now& now) {
    if (path.traits.has(Trait::guarantee)) {
      if (path.lane != nullptr) recount_reserves(*path.lane);
      recount_reserves(path.group);
    }
    queue.note_use(path, slots, now);
  }

  void adopt_all(const Path& path, Now& now) {
    for (const auto& route : path.routes) {
      for (Ticket& ticket : route->running) adopt(ticket, now);
    }
  }

  // Meters are kept under the lock, and a guarantee ranks its waiters by an exact count. A query
  // that costs nothing draws on no budget, and so would not notice one that has to run alone.
  [[nodiscard]] bool may_open(const Node& node) const noexcept {
    return !node.gates.any() && !node.spec->traits.has(Trait::metered) &&
           (node.guarantee.slots == 0 || node.waiting == 0) &&
           !(queue.has_claims() && holds::is_claimed(node)) &&
           node.used.cost() <= node.capacity.cost &&
           tree.specs().cost_scale.grains(node.used.cost()) < CostScale::most_grains;
  }

  // Reserves count as empty, so that a query which finds credit is sure to leave them room.
  void open(Node& node) noexcept {
    constexpr std::int64_t plenty = std::int64_t{1} << 61U;
    const CostScale& scale = tree.specs().cost_scale;
    const double budget = std::min(scale.grains(node.capacity.cost), static_cast<double>(plenty));
    node.pool_slots = std::min(node.capacity.slots, plenty) - node.reserved_below;
    node.pool.withdraw_notice();
    node.pool.open({
        .slots = node.pool_slots - node.used.slots,
        .memory = node.capacity.memory - node.used.memory,
        // Each query's cost was rounded up by at most a grain.
        .cost = static_cast<std::int64_t>(budget - scale.grains(node.used.cost())) -
                (node.used.cost() > 0 ? node.used.queries : 0),
    });
    node.is_open = true;
  }

  /// The nodes whose `in_hand` may have something.
  std::vector<Node*> in_hand_;
};

}  // namespace laneway::detail
