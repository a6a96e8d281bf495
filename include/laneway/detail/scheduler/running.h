#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "laneway/detail/scheduler/records.h"
#include "laneway/detail/scheduler/transaction.h"

// Under the lock: a query's start, its end, and the signal to stop.
namespace laneway::detail {

[[gnu::noinline]] inline void report(Transaction& txn, const Event& event) {
  if (!txn.books.observer) return;
  Outbox::Errands& errands = txn.outbox.errands();
  if (!errands.observer) errands.observer = txn.books.observer;
  errands.events.emplace_back(event);
}

inline Ticket& ticket_for(Transaction& txn, const Query& query) {
  Ticket& ticket = txn.books.tickets.take();
  ticket.describe(query, txn.core.is_observed);
  if (!query.id.empty()) txn.books.ids.add(ticket);
  return ticket;
}

inline void recycle(Transaction& txn, Ticket& ticket) {
  if (ticket.home != nullptr) {
    const ShardLock shard(*ticket.home);
    return ticket.home->recycle(ticket);
  }
  if (!ticket.label.empty()) txn.books.ids.remove(ticket);
  ticket.clear();
  txn.books.tickets.put_back(ticket);
}

/// Notes the start of a query that has been charged, or that bypasses. It has an `age` if it has
/// been running elsewhere.
inline void start(Transaction& txn, Ticket& ticket, const Request& request, Duration waited,
                  std::optional<Duration> age = {}) {
  Path& path = *request.path;
  const bool is_first = !ticket.has_started;
  note_start(ticket, path, path.traits, request.demand, request.priority,
             times_all(txn.core, txn.books.tuner.is_on()), txn.now);
  ticket.takes_grant = request.takes_grant;
  if (age) ticket.backdate(*age, txn.now);
  if (!is_first) return;
  if (!ticket.bypasses) {
    ++path.tally.outcomes.admitted;
    if (txn.core.records_timings) path.tally.timings.wait.record(waited);
  }
  if (txn.core.is_observed) report(txn, event_of(Event::Kind::admitted, ticket, txn.now()));
}

/// Charges a request that has been secured. Only force and shadow mode charge one that does not
/// fit.
inline void charge(Transaction& txn, Request& request, const Ticket* ticket) {
  Path& path = *request.path;
  const bool is_first = ticket == nullptr || !ticket->has_started;
  const bool may_overfill = txn.books.shadow || request.is_forced;
  if (request.is_forced) ++path.tally.outcomes.forced;
  if (may_overfill) {
    request.demand.memory =
        std::min(request.demand.memory, no_bound - txn.ledger.total().used.memory);
  }
  assert((may_overfill || std::none_of(path.nodes.begin(), path.nodes.end(),
                                       [&](const Node* node) {
                                         return node->gates.any() ||
                                                shortage_at(*node, path, request.demand).any();
                                       })) &&
         "promise 1: never over");
  txn.ledger.queue.note_start(request);
  txn.ledger.spend_start(path, is_first, txn.now);
  txn.ledger.charge(path, charge_for(request.demand, path.traits), txn.now);
}

/// Call when a query has left `path` for good.
inline void note_departure(Transaction& txn, Path& path) {
  if (path.is_idle()) txn.ledger.tree.tidy(path.group);
  Books& books = txn.books;
  if (books.state == State::open || !books.is_idle()) [[likely]]
    return;
  books.parking.nudge_drainers();
  if (books.self) txn.outbox.errands().references.push_back(std::move(books.self));
}

/// Gives back the room of an adopted query, which may yet go on.
inline void give_back(Transaction& txn, Ticket& ticket) {
  if (!ticket.bypasses) return txn.ledger.refund(*ticket.path, ticket.demand, txn.now);
  --ticket.path->bypassing;
  --txn.books.bypassing;
}

/// Ends the record of a query that has run, and is not charged any more. `cut_short` is set if it
/// yielded and was not let back in.
inline void close_record(Transaction& txn, Ticket& ticket, const Rejection* cut_short = nullptr) {
  if (ticket.stage == Ticket::Stage::waiting && ticket.is_timed) ticket.resumed = txn.now();
  if (txn.core.records_timings && !ticket.bypasses) {
    ticket.path->tally.timings.run.record(ticket.run_time(txn.now()));
  }
  if (txn.core.is_observed) {
    Event event = event_of(Event::Kind::released, ticket, txn.now());
    if (cut_short != nullptr) event.rejection = *cut_short;
    report(txn, event);
  }
  if (ticket.is_governed()) {
    for (Path* left : ticket.watch.left) {
      --left->pins;
      txn.ledger.tree.tidy(left->group);
    }
    ticket.watch.left.clear();
  }
  recycle(txn, ticket);
}

/// Asks a query that has started to stop. Returns whether that is news to it.
inline bool signal(Transaction& txn, Ticket& ticket, const Rejection& reason) {
  if (ticket.is_cancelled.exchange(true, std::memory_order_relaxed)) return false;
  ticket.stop_reason = reason;
  if (ticket.stop) txn.outbox.errands().stops.push_back(*ticket.stop);
  return true;
}

/// Which tickets `for_each_ticket` visits.
enum class Among : std::uint8_t { shards, all };

/// Calls `visit` for each ticket that is in use, with its shard held if it has one. After every few
/// it calls `between`, with none held, and with how many pieces of work they were. Given an `id`,
/// it passes over most of the shards' tickets that have another.
template <class Visit, class Between>
void for_each_ticket(Transaction& txn, Among among, Visit visit, Between between,
                     std::string_view id = {}) {
  const auto visit_pool = [&](TicketPool& pool, Shard* shard) {
    constexpr std::size_t batch = 128;
    for (std::size_t next = 0, visited = batch; visited == batch; between(visited)) {
      const ShardLock lock = shard != nullptr ? ShardLock(*shard) : ShardLock();
      for (visited = 0; visited < batch && (next = pool.find(id, next)) < pool.all().size();
           ++visited) {
        if (Ticket& ticket = pool.all()[next++]; ticket.stage != Ticket::Stage::spare)
          visit(ticket);
      }
    }
  };
  if (among == Among::all) visit_pool(txn.books.tickets, nullptr);
  for (const std::unique_ptr<Shard>& shard : txn.core.shards) visit_pool(shard->tickets, &*shard);
}

}  // namespace laneway::detail
