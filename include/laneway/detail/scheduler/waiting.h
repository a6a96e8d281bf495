#pragma once

#include <algorithm>
#include <stop_token>
#include <vector>

#include "laneway/detail/base/linkage.h"
#include "laneway/detail/scheduler/resorting.h"

// What ends waits: freed room, time and cancelling; and how a thread waits for that.
namespace laneway::detail {

[[gnu::noinline]] LANEWAY_FLATTEN inline void start_waiters(Transaction& txn) {
  Ledger& ledger = txn.ledger;
  std::vector<Node*>& to_shut = txn.books.to_shut;
  ledger.review_meters(txn.now);
  for (;;) {
    Queued* waiter = Search(ledger.queue, txn.now).next(to_shut);
    // Whatever changes the counts may change who is next.
    if (!to_shut.empty()) {
      for (Node* node : to_shut) ledger.shut(*node, txn.now);
      to_shut.clear();
    } else if (waiter == nullptr) {
      if (ledger.tree.specs().lane_for(Length::lengthy) == nullptr || !spill(txn)) break;
    } else if (!ledger.update(*waiter->path, txn.now) && !review_lane(txn, *waiter) &&
               !review_grant(txn, *waiter) && !review_size(txn, *waiter) && !secure(txn, *waiter)) {
      ledger.queue.note_turn(*waiter->path, txn.now);
      charge(txn, *waiter, waiter->ticket);
      grant(txn, *waiter);
    }
  }
  if (ledger.tree.metering().has_reviews()) {
    txn.books.parking.keep_time(ledger.next_opening(), txn.outbox);
  }
}

/// Call when an adopted query has ended, while its room is still charged.
inline void learn_from(Transaction& txn, Ticket& ticket) {
  Tuner& tuner = txn.books.tuner;
  if (tuner.is_on() && teaches(ticket)) {
    if (ticket.home != nullptr) {
      const ShardLock shard(*ticket.home);
      tuner.catch_up(ticket.home->samples);
    }
    tuner.on_finish(ticket, txn.now);
  }
  if (ticket.is_governed()) end_governing(txn, ticket);
}

/// Ends a query that runs. Its room goes straight to the next waiter if that asks for the same, in
/// which case no count changes.
inline void finish(Transaction& txn, Ticket& ticket) {
  txn.ledger.adopt_own(ticket, txn.now);
  learn_from(txn, ticket);
  Path& path = *ticket.path;
  Queued* heir = ticket.bypasses ? nullptr : txn.ledger.heir_to(path, ticket.demand);
  if (heir == nullptr) give_back(txn, ticket);
  close_record(txn, ticket);
  if (heir == nullptr) return note_departure(txn, path);
  txn.ledger.queue.note_turn(path, txn.now);
  grant(txn, *heir);
}

inline void wake_coordinator(Transaction& txn) {
  if (txn.books.leases.claim_wake()) txn.outbox.errands().coordinator = txn.core.coordinator;
}

[[gnu::noinline]] inline void tend_leases(Transaction& txn) {
  LeasedLimits& leases = txn.books.leases;
  if (leases.is_due_to_lapse(txn.steady_time())) {
    leases.keep_time(txn.steady_time(), txn.now);
    wake_coordinator(txn);
  }
  if (leases.claim_stop(txn.steady_time())) {
    const auto stop = [&txn](Ticket& ticket) {
      if (ticket.stage == Ticket::Stage::running && !ticket.bypasses &&
          ticket.path->traits.has(Trait::leased)) {
        signal(txn, ticket, {Reason::cluster_outage, LimitKind::total, ""});
      }
    };
    for_each_ticket(txn, Among::all, stop, [](std::size_t /*pieces*/) {});
  }
  if (leases.is_watched() || txn.books.state == State::closed) wake_coordinator(txn);
}

inline void dispatch(Transaction& txn) {
  if (!txn.books.leases.empty()) tend_leases(txn);
  if (!txn.ledger.queue.empty() &&
      (!is_saturated(txn.ledger.total()) || txn.ledger.tree.metering().has_reviews())) {
    start_waiters(txn);
  }
  if (!txn.books.loans.empty()) {
    recall_loans(txn, [&txn](const Node& limit) { return is_contested(txn, limit); });
  }
  txn.ledger.is_unsettled = false;
  change(txn.core.has_waiters, !txn.ledger.queue.empty());
}

/// What holds a waiter.
inline Obstacle obstacle_for(Transaction& txn, const Queued& waiter) {
  const Obstacle obstacle = txn.ledger.queue.obstacle_for(waiter, txn.now);
  return obstacle ? obstacle : Obstacle{&txn.ledger.total(), Resource::slots, true};
}

inline std::optional<Duration> expected_wait(Transaction& txn, const Request& request,
                                             Seconds forecast, const Obstacle& obstacle) {
  return obstacle.is_gate() ? obstacle.time_to_opening(txn.now)
                            : txn.books.tuner.expected_wait(request, forecast, obstacle);
}

/// Dispatching between timeouts lets a waiter start if it was held only by one that has just left.
inline void expire(Transaction& txn) {
  for (dispatch(txn);; dispatch(txn)) {
    Queued* waiter = txn.ledger.queue.most_urgent();
    if (waiter == nullptr || waiter->deadline > txn.now()) return;
    const Obstacle obstacle = obstacle_for(txn, *waiter);
    const auto wait = expected_wait(txn, *waiter, forecast_of(*waiter), obstacle);
    turn_away(txn, *waiter, with_retry_after(obstacle.explain_timeout(), wait));
    txn.pace(1);
  }
}

inline void ring(Core& core, const Alarm& alarm) noexcept {
  Transaction txn(core);
  Parking& parking = txn.books.parking;
  parking.note_rung(alarm, txn.now());
  patrol(txn);
  expire(txn);
  parking.nudge_drainers();
  if (parking.needs_alarms()) parking.set_alarm(txn.ledger.next_deadline(), txn.outbox);
}

/// Returns whether the wait was still going on.
inline bool cancel_wait(Core& core, Wait& wait) noexcept {
  Transaction txn(core);
  Queued* waiter = queued_stage_of(wait);
  if (waiter != nullptr) turn_away(txn, *waiter, cancellation());
  return waiter != nullptr;
}

inline bool force_wait(Core& core, Wait& wait) noexcept {
  Transaction txn(core);
  Queued* waiter = queued_stage_of(wait);
  if (waiter == nullptr) return false;
  waiter->is_forced = true;
  grant_regardless(txn, *waiter);
  return true;
}

/// Cancels a wait, with no callback.
inline void withdraw_wait(Core& core, Wait& wait) noexcept {
  Transaction txn(core);
  Queued* waiter = queued_stage_of(wait);
  if (waiter == nullptr) return;
  leave_queue(txn, *waiter, cancellation());
  wait.state.store(Wait::is_idle, std::memory_order_relaxed);
}

inline bool sleep_until_due(const Core& core, Sleeper& sleeper) {
  Deliveries::catch_up(core.current_deliveries());
  if (sleeper.wake_at == never) return sleeper.sleep(Duration::max());
  return sleeper.sleep(std::max(sleeper.wake_at - core.now(), Duration()));
}

/// The `QueryScheduler` may be destroyed at any point in here. The sleeper keeps the core alive.
inline Slot block(Core& core, Sleeper& sleeper, const std::stop_token* stop) {
  if (!sleeper.linger(core.yielding)) {
    const auto on_stop = [&] { cancel_wait(core, sleeper); };
    const std::stop_callback registration(stop != nullptr ? *stop : std::stop_token(), on_stop);
    while (!sleep_until_due(core, sleeper)) {
      Transaction txn(core);
      expire(txn);
      sleeper.wake_at = queued_stage_of(sleeper) != nullptr
                            ? txn.books.parking.wake_time(sleeper, txn.ledger.next_opening())
                            : never;
    }
  }
  return slot_of(sleeper.decided);
}

}  // namespace laneway::detail
