#pragma once

#include <algorithm>
#include <cstdint>
#include <new>

#include "laneway/detail/limits/grants.h"
#include "laneway/detail/scheduler/governing.h"

// Under the lock: how a wait ends, in a refusal or in a start.
namespace laneway::detail {

inline Rejection cancellation() noexcept { return {Reason::cancelled, LimitKind::total, ""}; }

inline Queued* queued_stage_of(Wait& wait) noexcept {
  return wait.state.load(std::memory_order_relaxed) == Wait::is_queued ? &wait.queued : nullptr;
}

inline void dequeue(Transaction& txn, Queued& waiter) {
  txn.ledger.queue.remove(waiter, txn.now);
  Tuner::on_dequeue(waiter);
  txn.books.parking.unpark(*waiter.wait);
  if (!txn.core.is_observed) return;
  Ticket& ticket = *waiter.ticket;
  ticket.waited += txn.now() - waiter.arrived;
  if (!ticket.has_started) ticket.waited_to_start = ticket.waited;
}

/// Ends the life of `waiter`, whose memory the result takes over.
inline Decided& conclude(Transaction& txn, Queued& waiter) {
  Wait& wait = *waiter.wait;
  const bool blocks_thread = waiter.blocks_thread;
  new (&wait.decided) Decided(wait);
  wait.state.store(platform::this_thread_id(), std::memory_order_relaxed);
  txn.outbox.add(wait.decided, blocks_thread);
  return wait.decided;
}

/// Counts a refusal, unless it only ends a query that has yielded. Frees the ticket, if any.
inline void note_refusal(Transaction& txn, const Request& request, Ticket* ticket,
                         const Query& query, Duration waited, const Rejection& rejection) {
  Path& path = *request.path;
  if (ticket != nullptr && ticket->watch.is_waiting_turn.load(std::memory_order_relaxed) == 1) {
    // Its holder still has its slot, so it counts until that has stopped.
    charge_past_limits(txn, *ticket, *ticket->path);
    ticket->stage = Ticket::Stage::running;
    ticket->resumed = txn.now();
    if (rejection.reason() != Reason::closed) signal(txn, *ticket, rejection);
  } else if (ticket != nullptr && ticket->has_started) {
    ticket->set_path(path);
    close_record(txn, *ticket, &rejection);
  } else {
    ++path.tally.outcomes.refused[rejection.reason()];
    if (txn.core.is_observed) report(txn, refusal_of(request, query, txn.now(), waited, rejection));
    if (ticket != nullptr) recycle(txn, *ticket);
  }
  note_departure(txn, path);
}

inline void leave_queue(Transaction& txn, Queued& waiter, const Rejection& rejection) {
  dequeue(txn, waiter);
  static constexpr Query unobserved;
  Ticket* ticket = waiter.ticket;
  const bool is_observed = txn.core.is_observed;
  note_refusal(txn, waiter, ticket, is_observed ? ticket->asked->get() : unobserved,
               is_observed ? ticket->waited : Duration(), rejection);
}

[[gnu::noinline]] inline void turn_away(Transaction& txn, Queued& waiter,
                                        const Rejection& rejection) {
  leave_queue(txn, waiter, rejection);
  conclude(txn, waiter).result = rejection;
}

/// Refuses a waiter that its limits have become too small for. Returns whether it has.
inline bool review_size(Transaction& txn, Queued& waiter) {
  if (txn.books.shadow) return false;
  const std::optional<Rejection> oversize = find_oversize(*waiter.path, waiter.demand);
  if (oversize) turn_away(txn, waiter, *oversize);
  return oversize.has_value();
}

/// Starts a waiter that has been charged.
inline void grant(Transaction& txn, Queued& waiter) {
  Books& books = txn.books;
  Ticket& ticket = waiter.ticket != nullptr ? *waiter.ticket : books.tickets.take();
  if (waiter.ticket == nullptr) ticket.describe({}, false);
  dequeue(txn, waiter);
  start(txn, ticket, waiter, txn.core.records_timings ? txn.now() - waiter.arrived : Duration());
  begin_governing(txn, ticket);
  if (books.tuner.is_on()) books.tuner.promote_overdue(waiter.path->group, txn.now);
  conclude(txn, waiter).result = &ticket;
}

/// What is booked for a query that asks for no memory: what a policy says, or else what its shape
/// has needed, as far as the budgets go.
inline std::int64_t grant_for(Transaction& txn, const Request& request, std::uint64_t fingerprint) {
  const Path& path = *request.path;
  if (path.traits.has(Trait::memory_grant)) return booked_grant(path, request.demand.slots);
  if (!txn.books.tuner.is_on()) return 0;
  std::int64_t bytes = txn.books.tuner.learner().memory_of(fingerprint);
  for (const Node* node : path.nodes) bytes = std::min(bytes, node->capacity.memory);
  return bytes;
}

/// Brings a waiter up to date with its limits. Returns whether its grant has changed.
inline bool review_grant(Transaction& txn, Queued& waiter) {
  if (!waiter.takes_grant) return false;
  // As in Drill, a waiter keeps a fixed size that it arrived to, for as long as that could fit.
  if (std::holds_alternative<PerSlotGrant>(waiter.path->granter->limit().memory_grant) &&
      waiter.demand.memory > 0 && !find_oversize(*waiter.path, waiter.demand)) {
    return false;
  }
  const std::int64_t grant =
      grant_for(txn, waiter, waiter.ticket != nullptr ? waiter.ticket->fingerprint : 0);
  if (std::exchange(waiter.demand.memory, grant) == grant) return false;
  txn.ledger.queue.refile(waiter, txn.now);
  txn.ledger.queue.note_change(waiter.path->group, txn.now);
  return true;
}

inline bool secure(Transaction& txn, const Request& request) {
  return txn.ledger.secure(*request.path, charge_for(request.demand, request.path->traits),
                           txn.now);
}

/// Starts a waiter whether or not there is room.
inline void grant_regardless(Transaction& txn, Queued& waiter) {
  txn.ledger.update(*waiter.path, txn.now);
  secure(txn, waiter);
  charge(txn, waiter, waiter.ticket);
  grant(txn, waiter);
}

}  // namespace laneway::detail
