#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "laneway/detail/scheduler/waiting.h"

// What an operator does to a scheduler, other than give it a config.
namespace laneway::detail {

/// Makes `copy` point to what `shared` does, with a count of its own.
template <class T>
void share_apart(Transaction& txn, std::shared_ptr<const T>& copy,
                 const std::shared_ptr<const T>& shared) {
  if (copy == shared) return;
  txn.outbox.errands().references.push_back(std::move(copy));
  if (shared) copy = {std::make_shared<std::shared_ptr<const T>>(shared), shared.get()};
}

/// Tells the shards what to admit queries by, or that they may not. Borrowers have to ask again.
inline void brief_shards(Transaction& txn) {
  const Books& books = txn.books;
  const bool may_admit = books.state == State::open && books.reconfigures == 0;
  for (const std::unique_ptr<Shard>& shard : txn.core.shards) {
    const ShardLock lock(*shard);
    share_apart(txn, shard->latest_plan, books.plan);
    share_apart(txn, shard->observer, books.observer);
    shard->plan = may_admit ? shard->latest_plan.get() : nullptr;
    if (may_admit) shard->cost_scale = books.plan->limits->cost_scale;
    ++shard->generation;
  }
  recall_loans(txn);
}

/// Brings every path, node and waiter up to date with the limits, a few at a time.
inline void revise(Transaction& txn, bool is_new_order = false) {
  Ledger& ledger = txn.ledger;
  txn.walk(ledger.tree.paths(), 4, [&](Path& path) {
    ledger.update(path, txn.now);
    if (path.leaf.origin == Node::Origin::dropped && ledger.retire(path, txn.now)) {
      ledger.tree.remove(path);
    }
  });
  txn.walk(ledger.tree.nodes(), 1, [&](Node& node) {
    ledger.update(node, txn.now);
    // It may have become cluster-wide while in use.
    if (node.used.queries + node.waiting > 0) txn.books.leases.track(node);
    ledger.tree.remove_if_dropped(node);
  });
  txn.walk(ledger.queue.waiters(), 1, [&](Queued& waiter) {
    // Nothing bounds how long it could be passed, so it keeps its place in a shortest-first order.
    if (is_new_order) waiter.size_class = 0;
    ledger.update(*waiter.path, txn.now);
    if (!review_grant(txn, waiter)) ledger.queue.refile(waiter, txn.now);
    review_size(txn, waiter);
  });
}

inline void admit_all_if_shadow(Transaction& txn) {
  const auto admits_all = [&books = txn.books] {
    return books.shadow && (books.state == State::open || books.state == State::draining);
  };
  if (!admits_all()) return;
  dispatch(txn);
  txn.walk(txn.ledger.queue.waiters(), 2, [&](Queued& waiter) {
    if (admits_all()) grant_regardless(txn, waiter);
  });
}

inline void set_state(Transaction& txn, State state) {
  Books& books = txn.books;
  if (books.state == State::closed) return;
  books.state = state;
  brief_shards(txn);
  Node& total = txn.ledger.total();
  txn.ledger.change(total, txn.now, [&] {
    total.gates.set(Gate::paused, state == State::paused || state == State::closed);
  });
  books.parking.nudge_drainers();
  if (state != State::closed) return admit_all_if_shadow(txn);
  txn.walk(txn.ledger.queue.waiters(), 1, [&](Queued& waiter) {
    turn_away(txn, waiter, {Reason::closed, LimitKind::total, ""});
  });
}

inline void change_state(Core& core, State state) {
  Transaction txn(core);
  set_state(txn, state);
}

/// For `~QueryScheduler`: closes, and lets go of the host's objects.
inline void shut_down(Core& core) {
  // The callbacks of the waiters may call back in, so they run while there is still a plan.
  change_state(core, State::closed);
  std::shared_ptr<ThreadTimer> timer;
  {
    Transaction txn(core);
    Books& books = txn.books;
    txn.outbox.errands().references.push_back(std::move(books.plan));
    txn.outbox.errands().references.push_back(std::move(books.observer));
    brief_shards(txn);
    if (!books.is_idle()) books.self = core.shared_from_this();
    timer = books.parking.own_timer();
  }
  if (timer) timer->stop();
  if (core.is_attached) core.coordinator->detach();
}

inline bool drain(Core& core, Timeout timeout) {
  Sleeper drainer;
  drainer.core = core.shared_from_this();
  drainer.wake_at = saturating_add(core.now(), std::max(timeout.duration(), Duration()));
  {
    Transaction txn(core);
    set_state(txn, State::draining);
    txn.books.parking.drainers.push_back(drainer);
  }
  for (;; sleep_until_due(core, drainer)) {
    Deliveries::catch_up(core.current_deliveries());
    Transaction txn(core);
    Books& books = txn.books;
    const bool is_called_off = books.state == State::open || books.state == State::paused;
    if (is_called_off || books.is_idle() || txn.now() >= drainer.wake_at) {
      books.parking.drainers.unlink(drainer);
      return !is_called_off && books.is_idle();
    }
    if (books.parking.has_host_timer()) books.parking.set_alarm(drainer.wake_at, txn.outbox);
  }
}

inline void set_memory_pressure(Core& core, MemoryPressure pressure) {
  Transaction txn(core);
  txn.books.pressure = pressure;
  Node& total = txn.ledger.total();
  if (const bool is_critical = pressure == MemoryPressure::critical;
      is_critical != total.gates.has(Gate::memory_pressure)) {
    txn.ledger.change(total, txn.now, [&] { total.gates.set(Gate::memory_pressure, is_critical); });
  }
  if (txn.ledger.tree.set_strained(pressure != MemoryPressure::none)) revise(txn);
}

/// Stops the queries that `is_meant`, all of which have this `id` unless it is empty. Returns to
/// how many that is news.
template <class IsMeant>
std::size_t cancel_where(Transaction& txn, std::string_view id, IsMeant is_meant) {
  std::vector<Ticket*> found = id.empty() ? std::vector<Ticket*>() : txn.books.ids.find(id);
  std::size_t count = 0;
  // A ticket that runs on credit can end as soon as its shard is let go. A wait cannot be ended
  // until then.
  const auto visit = [&](Ticket& ticket) {
    if (!is_meant(ticket)) return;
    ticket.stage == Ticket::Stage::running
        ? void(count += signal(txn, ticket, cancellation()) ? 1 : 0)
        : found.push_back(&ticket);
  };
  const auto stop_found = [&] {
    for (Ticket* ticket : std::exchange(found, {})) {
      count += !ticket->has_started || signal(txn, *ticket, cancellation()) ? 1 : 0;
      if (ticket->stage == Ticket::Stage::waiting) {
        turn_away(txn, ticket->wait->queued, cancellation());
      }
    }
  };
  stop_found();
  const auto between = [&](std::size_t pieces) {
    stop_found();
    txn.pace(pieces);
  };
  for_each_ticket(txn, id.empty() ? Among::all : Among::shards, visit, between, id);
  return count;
}

inline std::size_t cancel(Core& core, std::string_view id) {
  if (id.empty()) return 0;
  Transaction txn(core);
  return cancel_where(txn, id, [id](const Ticket& ticket) { return ticket.label.id() == id; });
}

inline std::size_t cancel_overdue(Core& core, Duration age) {
  Transaction txn(core);
  return cancel_where(txn, {}, [&](const Ticket& ticket) {
    return ticket.has_started && !ticket.label.empty() &&
           std::max(txn.now() - ticket.started, Duration()) >= age;
  });
}

/// Gives leases, unless `leases` is null, and reports the usage that results.
inline NodeUsage exchange_leases(Core& core, const Leases* leases) {
  Transaction txn(core);
  LeasedLimits& leased = txn.books.leases;
  // The report below is as good as a wake-up.
  leased.claim_wake();
  if (leases != nullptr) {
    core.leases_end.store(leases->valid_until, std::memory_order_relaxed);
    if (leased.renew(*leases, txn.steady_time(), txn.now)) {
      for (Queued& waiter : txn.ledger.queue.waiters()) review_size(txn, waiter);
    }
    dispatch(txn);
    for (const auto& [waiter, rejection] : leased.surplus(txn.now)) {
      turn_away(txn, *waiter, rejection);
    }
    dispatch(txn);
    leased.give_up_idle(txn.now);
  }
  txn.dispatch_for_the_last_time();
  NodeUsage usage = leased.report(leases != nullptr, txn.steady_time(), txn.now);
  usage.is_finished = txn.books.state == State::closed && leased.runs_nothing(txn.now);
  return usage;
}

}  // namespace laneway::detail
