#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "laneway/detail/base/hash.h"
#include "laneway/detail/base/roster.h"
#include "laneway/detail/queue/branches.h"
#include "laneway/detail/queue/places.h"
#include "laneway/detail/queue/ranking.h"

namespace laneway::detail {

/// Keeps the waiters in order. It is passive: it has no lock, clock or thread, and calls nobody.
/// Its owner tells it of every change in the limits, and then starts waiters until a `Search` finds
/// none.
class Queue {
 public:
  using Waiters = Roster<Queued, ByArrival>;

  explicit Queue(Node& total) noexcept : total_(total) {}

  [[nodiscard]] bool empty() const noexcept { return total_.waiting == 0; }
  [[nodiscard]] bool has_claims() const noexcept { return branches_.has_claims(); }
  /// The most slots that any waiter has needed since the queue was last empty.
  [[nodiscard]] std::int64_t widest() const noexcept { return widest_; }
  [[nodiscard]] Waiters& waiters() noexcept { return waiters_; }
  [[nodiscard]] const List<Branch, Occupied>& lines() const noexcept {
    return branches_.occupied();
  }
  [[nodiscard]] Ordering ordering(Now& now) const noexcept { return {has_rivals_, now}; }

  // Newcomers

  void give_rank(Request& request, TimePoint arrived) noexcept {
    Now now(arrived);
    request.rank = {ranking.key_of(request, arrived, now), ++arrivals_};
  }

  /// The first limit that stops `request`. With `prefer_rejecting`, the first such limit that is
  /// set to reject, if there is one. A newcomer needs its rank only if there are claims.
  Obstacle obstacle_for(const Request& request, Now& now, bool prefer_rejecting = false) const {
    Obstacle first;
    for (Node* node : request.path->nodes) {
      if (first && !node->rejects) continue;
      const Obstacle obstacle = branches_.obstacle_at(*node, request, ordering(now));
      if (!obstacle) continue;
      first = obstacle;
      if (node->rejects || !prefer_rejecting) break;
    }
    return first;
  }

  /// The waiter whose place in the queue of `full`, or whose thread, goes to `newcomer`, if any.
  Queued* displaced_by(const Request& newcomer, const Node& full, Resource wanted,
                       Now& now) const noexcept {
    return Displacement(newcomer, wanted, without_lane_, ordering(now)).victim_in(full);
  }

  /// Whether `newcomer` is to wait even if nobody gives way, as happens when the places that are
  /// due to its group are held by queries that have yielded.
  [[nodiscard]] bool owes_a_place(const Request& newcomer, const Node& full) const noexcept {
    return has_rivals_ && full.waiting >= full.queue_capacity &&
           Displacement::is_within_share(newcomer, full);
  }

  // Waiters

  /// It must have its rank. Deadlines are kept in lists by `timeout`.
  void add(Queued& waiter, Duration timeout, Now& now) {
    widest_ = std::max(empty() ? 0 : widest_, waiter.demand.slots);
    count_waiting(*waiter.path, 1, now);
    waiters_.add(waiter);
    if (waiter.deadline != never) {
      deadlines_.push(waiter, mix(static_cast<std::uint64_t>(timeout.count())));
    }
    waiter.needs = needs_of(waiter);
    // One more waiter changes the shares of its siblings, but those are checked in their turn.
    if (branches_.insert(waiter)) refresh(waiter.path->group, now);
  }

  void remove(Queued& waiter, Now& now) {
    count_waiting(*waiter.path, -1, now);
    waiters_.remove(waiter);
    if (waiter.deadline != never) deadlines_.erase(waiter);
    if (branches_.erase(waiter)) refresh(waiter.path->group, now);
  }

  /// Call after a waiter's memory or size class, its limits or `ranking` have changed.
  void refile(Queued& waiter, Now& now) {
    const std::int64_t key = ranking.key_of(waiter, waiter.arrived, now);
    const std::uint8_t needs = needs_of(waiter);
    if (key == waiter.rank.key && needs == waiter.needs) return;
    const bool was_head = branches_.erase(waiter);
    waiter.rank.key = key;
    waiter.needs = needs;
    if (branches_.insert(waiter) || was_head) refresh(waiter.path->group, now);
  }

  /// Null unless everyone who waits stands in one line, on `path`.
  [[nodiscard]] Queued* head_of_only_line(const Path& path) const noexcept {
    if (path.waiting == 0 || path.waiting != total_.waiting || total_.branches.size() > 1)
      return nullptr;
    return lines().front().head;
  }

  /// One of the first waiters in a lane, or null.
  [[nodiscard]] Queued* first_in(const Node& lane) const noexcept {
    if (lane.waiting == 0) return nullptr;
    for (const Branch* branch :
         (uses_branches() ? total_ : waiters_.front().path->group).branches) {
      Queued* first = uses_branches() ? branch->first : branch->head;
      if (branch->node.lane == &lane && first != nullptr) return first;
    }
    return nullptr;
  }

  /// Call before a waiter that a search found is started.
  void note_turn(const Path& path, Now& now) const noexcept {
    if (!has_rivals_) return;
    for_each_share(path, [&](Share& own) {
      for (Share* share = &own; share->arena != nullptr; share = share->arena) {
        share->note_turn(least_time_beside(*share, path.lane, now()), now());
      }
    });
  }

  /// The waiter with the earliest deadline, if any has one.
  [[nodiscard]] Queued* most_urgent() const noexcept { return deadlines_.first(); }

  // Limits

  /// Call before a query is charged for its start, whether or not it has waited.
  void note_start(const Request& request) const noexcept {
    if (!has_claims()) return;
    for (Node* node : request.path->nodes) node->starts.count(request.demand.resources());
  }

  /// Call after the use of a path has changed by `slots`.
  void note_use(Path& path, std::int64_t slots, Now& now) const {
    if (has_rivals_) for_each_share(path, [&](Share& share) { share.count(slots, 0, now()); });
    if (!empty()) refresh(path.group, now);
    if (has_claims() && slots != 0) follow_guarantees(path, slots, now);
  }

  /// Call after the bounds or gates of a limit have changed.
  void note_change(Node& node, Now& now) const {
    if (node.waiting > 0) refresh(*node.group, now);
  }

  /// Starts to keep shares, for good. `paths` is all that there are.
  template <class Paths>
  void expect_rivals(Paths& paths, Now& now) {
    if (std::exchange(has_rivals_, true)) return;
    for (Path& path : paths) {
      for_each_share(path,
                     [&](Share& share) { share.count(path.used.slots, path.waiting, now()); });
      refresh(path.group, now);
    }
  }

  /// After a change, `refile` every waiter.
  Ranking ranking;

 private:
  friend class Search;

  static std::uint8_t needs_of(const Request& request) noexcept {
    const Demand& demand = request.demand;
    std::uint8_t needs = 0;
    if (demand.cost > 0 && request.path->traits.has(Trait::cost_budget)) needs = Needs::cost;
    if (demand.memory == 0) return needs;
    for (const Node* node : request.path->nodes) {
      if (is_over_budget(*node, demand.memory)) return Needs::stranded;
    }
    return needs | Needs::memory;
  }

  void count_waiting(Path& path, std::int64_t change, Now& now) {
    path.waiting += change;
    for (Node* node : path.nodes) node->waiting += change;
    if (path.lane == nullptr) without_lane_ += change;
    if (has_rivals_) for_each_share(path, [&](Share& share) { share.count(0, change, now()); });
  }

  // A lone group has every turn, so its branches matter only to claims.
  [[nodiscard]] bool uses_branches() const noexcept { return has_rivals_ || has_claims(); }

  void refresh(Node& group, Now& now) const {
    if (uses_branches()) branches_.refresh(group, ordering(now));
  }

  // A lane's guarantee ranks its waiters in every group, and so decides who holds whom there,
  // unless a group above them all has one that is unmet too.
  [[gnu::noinline]] void follow_guarantees(const Path& path, std::int64_t change, Now& now) const {
    const auto is_guaranteed = [](const Branch* branch) {
      return branch->node.lane != nullptr && branch->node.lane->guarantee.slots > 0;
    };
    const auto bears_on_holds = [&](const Node* node) {
      const auto& branches = node->group->branches;
      return node != &path.group && node->waiting > 0 &&
             node->used.slots - std::max<std::int64_t>(change, 0) < node->guarantee.slots &&
             std::any_of(branches.begin(), branches.end(), is_guaranteed);
    };
    if (std::none_of(path.nodes.begin(), path.nodes.end(), bears_on_holds)) return;
    for (const Branch& line : lines()) refresh(line.head->path->group, now);
  }

  Node& total_;
  Branches branches_;
  Waiters waiters_;
  RunQueue<Queued, ByDeadline> deadlines_;
  bool has_rivals_ = false;
  std::int64_t without_lane_ = 0;
  std::int64_t widest_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t searches_ = 0;
};

}  // namespace laneway::detail
