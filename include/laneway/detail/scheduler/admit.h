#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "laneway/detail/base/linkage.h"
#include "laneway/detail/scheduler/at_once.h"
#include "laneway/detail/scheduler/checkpoint.h"

namespace laneway::detail {

/// The path that a plan sent a query to, or as much of it as exists and why that is not all.
inline Path& resolve(Transaction& txn, const Destination& to, std::optional<Rejection>& no_path) {
  Tree& tree = txn.ledger.tree;
  const LimitSpec* lane = txn.books.plan->lane(to.lane);
  Node* group = nullptr;
  if (to.group != nullptr && to.group->is_template) {
    const auto retire = [&txn](Path& path) { return txn.ledger.retire(path, txn.now); };
    group = tree.instance(*to.group, to.group_name, retire, txn.now);
  } else if (to.group != nullptr) {
    group = &tree.group(*to.group);
  }
  no_path = to.fault();
  if (!no_path && group == nullptr) {
    no_path.emplace(Reason::too_many_groups, LimitKind::group, to.group_name);
  }
  Path& path = tree.path(lane != nullptr ? &tree.lane(*lane) : nullptr,
                         group != nullptr ? *group : tree.total());
  txn.ledger.update(path, txn.now);
  return path;
}

/// The current plan, kept alive while this thread runs host code from it.
inline std::shared_ptr<const Plan> borrow_plan(Core& core) {
  if (const ShardLock shard = core.shards.try_here(); shard && shard.mutex()->plan) {
    return shard.mutex()->latest_plan;
  }
  const Transaction txn(core, Transaction::Kind::only_looks);
  return txn.books.plan;
}

/// Takes one query to its path and then in, by one way or the other.
///
/// The shard of this processor usually remembers the path, and has the credit. Each thing that it
/// lacks costs one more step: the strategies, the selectors, and then the lock.
class Admit {
 public:
  /// `answer` stays empty if the query is queued.
  Admit(Core& core, const Query& query, const Terms& terms, Slot& answer) noexcept
      : core_(core), query_(query), terms_(terms), answer_(answer) {}

  void run(bool is_cancelled) {
    if (is_cancelled || !invalid_field(query_).empty() || query_.parent != nullptr) [[unlikely]] {
      if (answer_early(is_cancelled)) return;
    }
    const auto find = [this](Shard& shard, const Plan& plan) -> Route* {
      if (!plan.is_self_contained) [[unlikely]]
        return nullptr;
      const LaneNumber lane = plan.lane_for(query_.lane, query_, query_.priority);
      return shard.directory.find(key_of(plan, lane), plan);
    };
    if (try_shard(query_.priority, find)) [[likely]]
      return;
    while (!classify_and_admit()) {
    }
  }

 private:
  [[gnu::noinline]] bool answer_early(bool is_cancelled) {
    const std::string_view field = invalid_field(query_);
    if (!field.empty()) return refuse_early({Reason::invalid_query, LimitKind::total, field});
    if (is_cancelled) return refuse_early(cancellation());
    Ticket* parent = *query_.parent ? &ticket_of(*query_.parent) : nullptr;
    if (parent == nullptr || &parent->core != &core_) return false;
    parent->seat->end_offer();
    parent->subqueries.fetch_add(1, std::memory_order_relaxed);
    give_to(answer_, *parent, query_.parent->priority());
    return true;
  }

  // One that is yielding has been counted already, and its slot ends its record.
  bool refuse_early(const Rejection& rejection) {
    SlotAccess::refuse(answer_, rejection);
    if (terms_.yielded != nullptr) return true;
    Transaction txn(core_);
    Path& nowhere = txn.ledger.tree.path(nullptr, txn.ledger.total());
    note_refusal(txn, {.path = &nowhere, .priority = query_.priority}, nullptr, query_, {},
                 rejection);
    return true;
  }

  [[nodiscard]] RouteKey key_of(const Plan& plan, LaneNumber lane) const noexcept {
    if (!query_.group.empty() || plan.selectors.empty()) {
      return {RouteKey::Kind::group, lane, query_.group};
    }
    return {RouteKey::Kind::selection, lane, plan.selectors.user_of(query_),
            plan.selectors.source_of(query_)};
  }

  // Returns whether the query has been answered or queued, as it is if the shard knows its path.
  template <class Find>
  bool try_shard(int priority, Find find) {
    if (terms_.yielded != nullptr) [[unlikely]]
      return false;
    const TimePoint time = core_.host_time();
    ShardLock lock = core_.shards.try_here();
    if (!lock || !lock.mutex()->plan) [[unlikely]]
      return false;
    Shard& shard = *lock.mutex();
    Now now(shard.ticker, time);
    // Read here, the clock overlaps with the look-up.
    if (core_.records_timings) [[likely]]
      now();
    Route* route = find(shard, *shard.plan);
    if (route == nullptr) [[unlikely]]
      return false;
    if (!query_.bypass && !terms_.forced_at_age &&
        admit_at_once(core_, lock, *route, query_, priority, terms_.may_wait(), now, answer_))
        [[likely]] {
      return true;
    }
    Path& path = route->path;
    const std::uint64_t generation = shard.generation;
    lock.unlock();
    return try_queue(path, priority, shard, generation);
  }

  [[gnu::noinline]] LANEWAY_FLATTEN bool try_queue(Path& path, int priority, const Shard& shard,
                                                   std::uint64_t generation) {
    Transaction txn(core_);
    if (shard.generation != generation) return txn.give_up();
    catch_up(txn);
    txn.ledger.update(path, txn.now);
    return arrive(txn, path, priority, nullptr);
  }

  // Borrowers can take new loans between its attempts, so after a few it queues or is refused.
  bool arrive(Transaction& txn, Path& path, int priority, const Rejection* no_path) {
    constexpr int most_recalls = 8;
    const bool may_come_again = !terms_.has_run() && recalls_ < most_recalls;
    if (Arrival(txn, query_, terms_, answer_).decide(path, priority, no_path, may_come_again))
      return true;
    ++recalls_;
    alive_ = core_.shared_from_this();
    return false;
  }

  // False if it has to start again.
  [[gnu::noinline]] bool classify_and_admit() {
    const std::shared_ptr<const Plan> plan = borrow_plan(core_);
    if (!plan) {
      SlotAccess::refuse(answer_, {Reason::closed, LimitKind::total, ""});
      return true;
    }
    Destination to;
    plan->apply_strategies(query_, core_.clock.get(), to);
    RouteKey key = key_of(*plan, to.lane);
    NameBuffer inputs;
    if (key.kind == RouteKey::Kind::selection && plan->selectors.reads_more()) {
      plan->selectors.write_inputs(query_, inputs);
      key = {key.kind, key.lane, {inputs.data(), inputs.size()}};
    }
    const auto find_by_key = [&](Shard& shard, const Plan& current) {
      return &current == plan.get() ? shard.directory.find(key, current) : nullptr;
    };
    if (!plan->is_self_contained && try_shard(to.priority, find_by_key)) return true;

    plan->apply_selectors(query_, to);
    if (to.has_long_value) {
      return refuse_early({Reason::invalid_query, LimitKind::total, "user or source"});
    }
    const RouteKey name =
        to.group != nullptr && to.group->is_template
            ? RouteKey{RouteKey::Kind::instance, to.lane, to.group_name, to.group->name}
            : RouteKey{RouteKey::Kind::group, to.lane, to.group_name};
    const auto find_by_name = [&](Shard& shard, const Plan& current) {
      Route* route = &current == plan.get() ? shard.directory.find(name, current) : nullptr;
      if (route != nullptr) shard.directory.add(key, *route);
      return route;
    };
    if (to.group != nullptr && try_shard(to.priority, find_by_name)) return true;

    Transaction txn(core_);
    if (txn.books.plan != plan) return txn.give_up();
    catch_up(txn);
    std::optional<Rejection> no_path;
    Path* path = &resolve(txn, to, no_path);
    if (no_path && terms_.yielded != nullptr) {
      // Its lane or group has gone, so it finishes where it began.
      path = ticket_of(*terms_.yielded).path;
      txn.ledger.update(*path, txn.now);
      no_path.reset();
    } else if (const ShardLock lock = core_.shards.try_here();
               !no_path && lock && lock.mutex()->plan) {
      Route& route = route_along(*path, *lock.mutex(), core_);
      for (const RouteKey& known : {name, key}) lock.mutex()->directory.add(known, route);
    }
    return arrive(txn, *path, to.priority, no_path ? &*no_path : nullptr);
  }

  // What time has freed goes to the waiters first.
  static void catch_up(Transaction& txn) {
    const LeasedLimits& leases = txn.books.leases;
    if (txn.ledger.review_meters(txn.now) ||
        (!leases.empty() && leases.is_due_to_lapse(txn.steady_time()))) {
      dispatch(txn);
    }
  }

  Core& core_;
  const Query& query_;
  const Terms& terms_;
  Slot& answer_;
  int recalls_ = 0;
  /// Host code runs before it comes again, and may destroy the `QueryScheduler`.
  std::shared_ptr<Core> alive_;
};

/// For a query that the inline code got no seat for, or that it cannot look for one for.
inline bool take_seat(Core& core, const Query& query, Slot& answer) noexcept {
  if (!is_plain(query)) [[likely]]
    return false;
  const auto cpu = static_cast<std::uint32_t>(core.shards.index_here());
  Seat* seat = core.shards.rows()[cpu][query.priority < 0 ? 1 : 0].find_vacant();
  const bool has_it = seat != nullptr && ((core.shards.is_tuned() && seat->take(cpu, query.cost)) ||
                                          seat->take_portably(query.cost));
  if (has_it) SlotAccess::admit(answer, *seat, query.priority);
  return has_it;
}

/// `answer` stays empty if the query is queued.
///
/// This, `release` and their halves under the lock are each compiled as one function, less what is
/// marked `noinline` for its bulk. That takes a quarter to a third off their cost.
LANEWAY_FLATTEN inline void admit(Core& core, const Query& query, const Terms& terms,
                                  bool is_cancelled, Slot& answer) {
  if (is_cancelled || terms.yielded != nullptr || terms.forced_at_age ||
      !take_seat(core, query, answer)) {
    Admit(core, query, terms, answer).run(is_cancelled);
    begin_measuring(answer, terms.yielded != nullptr || query.parent != nullptr);
  }
}

[[gnu::noinline]] LANEWAY_FLATTEN inline void release_under_lock(Ticket& ticket) noexcept {
  Transaction txn(ticket.core);
  finish(txn, ticket);
}

[[gnu::noinline]] LANEWAY_FLATTEN inline void release(Seat& seat) noexcept {
  Ticket& ticket = ticket_of(&seat);
  if (ticket.is_governed()) [[unlikely]]
    leave_thread(ticket);
  if (seat.put_back_portably() || !ticket.leave() || release_at_once(ticket)) [[likely]]
    return;
  release_under_lock(ticket);
}

}  // namespace laneway::detail
