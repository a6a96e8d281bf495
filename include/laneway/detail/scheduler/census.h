#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <queue>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "laneway/detail/scheduler/waiting.h"

namespace laneway::detail {

/// Takes a `Snapshot`. It copies figures a few at a time, and arranges them outside the lock.
class Census {
 public:
  Census(Core& core, SnapshotOptions options) noexcept : core_(core), options_(options) {}

  Snapshot take() && {
    std::shared_ptr<const Plan> plan;
    {
      Transaction txn(core_, Transaction::Kind::only_looks);
      const Books& books = txn.books;
      if (const std::size_t nodes = txn.ledger.tree.nodes().size(); nodes > 256) {
        txn.breathe([&] { gauges_.reserve(nodes); });
      }
      plan = books.plan;
      snapshot_.state = books.state;
      snapshot_.memory_pressure = books.pressure;
      snapshot_.shadow = books.shadow;
      snapshot_.times_locked = books.transactions;
      if (core_.coordinator) snapshot_.lease_state = books.leases.state();
      count_paths(txn);
      txn.walk(txn.ledger.tree.nodes(), 4, [&](Node& node) { copy(txn, node); });
    }
    arrange(*plan->limits);
    return std::move(snapshot_);
  }

 private:
  using Origin = LimitSnapshot::Origin;

  struct Gauges {
    void add(const Gauges& more) noexcept {
      running += more.running;
      waiting += more.waiting;
      bypassing += more.bypassing;
      used.slots += more.used.slots;
      used.memory += std::min(more.used.memory, no_bound - used.memory);
      used.cost += more.used.cost;
    }

    std::int64_t running = 0;
    std::int64_t waiting = 0;
    std::int64_t bypassing = 0;
    Demand used{};
  };

  struct Row {
    LimitKind kind;
    /// Of the group that it is or is in.
    std::uint64_t group_serial;
    std::shared_ptr<const LimitSpec> spec;
    LimitSnapshot figures;
    std::uint64_t serial;
  };

  /// What is sorted in place of a lane's or a group's figures, which are large.
  struct Place {
    std::string_view name;
    Origin origin;
    const std::shared_ptr<const LimitSpec>* spec;
    Row* row = nullptr;
  };

  // All the shards are held at once, so that a slot which moves between two is not counted twice.
  void count_paths(Transaction& txn) {
    Roster<Path, InTree>::Walk walk(txn.ledger.tree.paths());
    for (;; txn.breathe()) {
      const HeldShards held(core_.shards);
      for (std::size_t pieces = 0; !txn.is_out_of_breath(pieces);) {
        Path* path = walk.step();
        if (path == nullptr) return;
        pieces = 4 + 2 * path->routes.size();
        count(*path);
      }
    }
  }

  void count(Path& path) {
    Gauges gauges{path.used.queries,
                  path.waiting,
                  path.bypassing,
                  {path.used.slots, path.used.memory, path.used.cost()}};
    for (const auto& route : path.routes) {
      for (Ticket& ticket : route->running) {
        if (!ticket.is_offered ||
            Shard::count_turns(ticket, ticket.seat->turns.load(std::memory_order_relaxed))) {
          gauges.add({.running = 1, .used = ticket.demand});
        }
      }
      Ledger::gather(*route);
    }
    Tree::gather(path);
    if (gauges.running + gauges.waiting + gauges.bypassing == 0) return;
    for (const Node* node : path.nodes) {
      gauges_[node->serial].add(gauges);
      if (node->blueprint != nullptr) gauges_[node->blueprint->serial].add(gauges);
    }
  }

  // A node that a reconfigure has yet to reach is shown as it was.
  void copy(Transaction& txn, Node& node) {
    if (node.version == 0) txn.ledger.update(node, txn.now);
    if (node.lease && node.blueprint) leased_from_[node.blueprint->name] += node.capacity.slots;
    const auto found = gauges_.find(node.serial);
    const bool is_busy = found != gauges_.end();
    const Gauges gauges = is_busy ? found->second : Gauges();
    const Reason blocked_by = blockage_of(node, gauges.used, txn.now);
    if (node.blueprint && blocked_by != Reason::none) {
      ++blocked_groups_[node.blueprint->serial][blocked_by];
    }
    const bool is_declared =
        node.origin == Origin::declared || node.origin == Origin::group_template;
    const bool is_part = node.kind == LimitKind::lane_in_group;
    if (node.blueprint && !is_part) consider_singling_out(node);
    const bool is_listed = is_busy || is_declared || candidates_.contains(node.group->serial);
    if (!is_listed || (is_part && node.spec->name.empty())) return;

    Row& row = rows_.emplace_back(Row{node.kind, node.group->serial, node.spec, {}, node.serial});
    // Even once its template is dropped, so that metrics can still leave it out.
    const Origin origin = node.blueprint != nullptr ? Origin::from_template : node.origin;
    LimitSnapshot& figures = row.figures = row_of(*node.spec, origin);
    if (node.kind == LimitKind::group) figures.name = node.name;
    if (is_leased(node) || (node.search && origin != Origin::group_template)) {
      figures.limit.max_concurrency = node.search ? node.capacity.slots : node.most_slots;
      figures.limit.max_queue_size = node.queue_size;
    }
    if (is_leased(node)) {
      figures.slots_leased = node.capacity.slots;
      figures.is_overridden =
          bounds_of(*node.spec) != SharedBounds{node.most_slots, node.queue_size};
    }
    figures.limit.guarantee = node.guarantee;
    if (node.meters && node.limit().quota) {
      const Meters& meters = *node.meters;
      const TimePoint now = txn.now();
      figures.quota_used = Seconds(std::max({meters.queries.debt(now), meters.cpu.debt(now),
                                             meters.bytes.debt(now)})) /
                           node.limit().quota->period.duration();
    }
    figures.running = gauges.running;
    figures.waiting = gauges.waiting;
    figures.bypassing = gauges.bypassing;
    figures.slots_in_use = gauges.used.slots;
    figures.memory_in_use = Bytes(gauges.used.memory);
    figures.cost_in_use = gauges.used.cost;
    figures.outcomes = node.tally.outcomes;
    if (figures.timings) figures.timings = node.tally.timings;
    if (blocked_by != Reason::none && origin != Origin::group_template) {
      figures.blocked[blocked_by] = 1;
    }
  }

  // A rate's gate stays shut past its time until the next change looks at it.
  static Reason blockage_of(Node& node, const Demand& used, Now& now) {
    const Obstacle obstacle{.node = &node};
    if (obstacle.is_gate()) {
      const Reason reason = obstacle.explain(now).reason();
      const bool is_metered = reason == Reason::rate_limited || reason == Reason::over_quota;
      if (!is_metered || obstacle.time_to_opening(now) > Duration()) return reason;
    }
    const bool has_slots = used.slots < node.capacity.slots ||
                           (used.slots < node.most_slots && obstacle.may_have_room_elsewhere());
    const bool has_budget = used.memory < node.capacity.memory &&
                            used.cost < node.limit().max_cost.amount().value_or(HUGE_VAL);
    return has_slots && has_budget ? Reason::none : Reason::full;
  }

  static std::uint64_t queries_of(const Outcomes& outcomes) {
    return outcomes.admitted + outcomes.bypassed + outcomes.refused.total();
  }

  // Only a group that is among the busiest so far is worth copying.
  void consider_singling_out(const Node& group) {
    if (options_.template_groups == 0) return;
    const std::uint64_t queries = queries_of(group.tally.outcomes);
    if (most_queries_.size() == options_.template_groups) {
      if (queries <= most_queries_.top()) return;
      most_queries_.pop();
    }
    most_queries_.push(queries);
    candidates_.insert(group.serial);
  }

  // The older of equals wins, so that the choice is steady. Two templates can make one name.
  void single_out() {
    std::vector<LimitSnapshot*> groups;
    for (Row& row : rows_) {
      if (candidates_.contains(row.serial)) groups.push_back(&row.figures);
    }
    std::stable_sort(groups.begin(), groups.end(), [](const auto* a, const auto* b) {
      return queries_of(a->outcomes) > queries_of(b->outcomes);
    });
    absl::flat_hash_set<std::string> names;
    for (LimitSnapshot* group : groups) {
      group->is_singled_out =
          names.size() < options_.template_groups && names.insert(group->name).second;
    }
  }

  [[nodiscard]] LimitSnapshot row_of(const LimitSpec& spec, Origin origin) const {
    LimitSnapshot row{.name = spec.name, .origin = origin, .limit = spec.limit};
    if (core_.records_timings) row.timings.emplace();
    return row;
  }

  [[nodiscard]] LimitSnapshot unused_row_of(const LimitSpec& spec, Origin origin) const {
    LimitSnapshot row = row_of(spec, origin);
    const Limit& limit = spec.limit;
    const bool is_paused = limit.max_concurrency.amount() == 0 ||
                           limit.max_memory.amount() == Bytes() || limit.max_cost.amount() == 0;
    if (is_paused && origin != Origin::group_template) row.blocked[Reason::paused] = 1;
    return row;
  }

  // A limit that no query has used has no node.
  [[nodiscard]] LimitSnapshot figures_of(LimitKind kind, const Place& place,
                                         std::int64_t processors) const {
    if (place.row != nullptr) return std::move(place.row->figures);
    const LimitSpec& spec = **place.spec;
    LimitSnapshot figures = unused_row_of(spec, place.origin);
    if (spec.is_template || !spec.limit.max_concurrency.automatic()) return figures;
    Node fresh(kind, "", nullptr, nullptr);
    fresh.spec = *place.spec;
    size_by_spec(fresh, false, processors);
    figures.limit.max_concurrency = fresh.capacity.slots;
    figures.limit.max_queue_size = fresh.queue_size;
    return figures;
  }

  std::vector<Place> places_of(LimitKind kind, const LimitSpecs::ByName& specs) {
    std::vector<Place> places;
    absl::flat_hash_set<std::string_view, NameHash, SameName> used;
    for (Row& row : rows_) {
      const LimitSnapshot& figures = row.figures;
      const bool is_idle_loser = candidates_.contains(row.serial) && !figures.is_singled_out &&
                                 !gauges_.contains(row.serial);
      if (row.kind != kind || is_idle_loser) continue;
      places.push_back({figures.name, figures.origin, &row.spec, &row});
      if (figures.origin != Origin::from_template) used.insert(figures.name);
    }
    for (const auto& [name, spec] : specs) {
      const Origin origin = spec->is_template ? Origin::group_template : Origin::declared;
      if (!used.contains(name)) places.push_back({name, origin, &spec});
    }
    std::sort(places.begin(), places.end(), [](const Place& a, const Place& b) {
      return std::tie(a.name, a.origin) < std::tie(b.name, b.origin);
    });
    return places;
  }

  std::vector<LimitSnapshot> list(LimitKind kind, const LimitSpecs& specs) {
    const std::vector<Place> places =
        places_of(kind, kind == LimitKind::lane ? specs.lanes : specs.groups);
    std::vector<LimitSnapshot> listed;
    listed.reserve(places.size());
    for (const Place& place : places) {
      LimitSnapshot& figures = listed.emplace_back(figures_of(kind, place, specs.processors));
      if (const auto sum = leased_from_.find(figures.name);
          sum != leased_from_.end() && place.origin == Origin::group_template) {
        figures.slots_leased = sum->second;
      }
      for (const auto& [lane, spec] : (*place.spec)->lanes) {
        const auto found = parts_.find({place.row != nullptr ? place.row->group_serial : 0, lane});
        figures.lanes.push_back(found != parts_.end() ? found->second->figures
                                                      : unused_row_of(*spec, place.origin));
      }
    }
    return listed;
  }

  void arrange(const LimitSpecs& specs) {
    single_out();
    for (Row& row : rows_) {
      if (row.kind == LimitKind::lane_in_group) parts_[{row.group_serial, row.spec->name}] = &row;
      if (const auto sum = blocked_groups_.find(row.serial); sum != blocked_groups_.end()) {
        row.figures.blocked = sum->second;
      }
      if (row.kind == LimitKind::total) snapshot_.total = std::move(row.figures);
    }
    snapshot_.lanes = list(LimitKind::lane, specs);
    snapshot_.groups = list(LimitKind::group, specs);
  }

  Core& core_;
  const SnapshotOptions options_;
  Snapshot snapshot_;
  /// By `Node::serial`, for those that are not idle.
  absl::flat_hash_map<std::uint64_t, Gauges> gauges_;
  /// By a template's name, the slots that are leased to its groups.
  absl::flat_hash_map<std::string, std::int64_t> leased_from_;
  /// By a template's serial, how many of its groups are blocked.
  absl::flat_hash_map<std::uint64_t, RefusalCounts> blocked_groups_;
  /// The serials of the groups that may be singled out, and the highest counts among them.
  absl::flat_hash_set<std::uint64_t> candidates_;
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> most_queries_;
  std::deque<Row> rows_;
  /// The lanes within groups, by `group_serial` and name.
  absl::flat_hash_map<std::pair<std::uint64_t, std::string_view>, Row*> parts_;
};

}  // namespace laneway::detail
