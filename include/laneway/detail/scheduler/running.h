#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>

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

/// Notes the start of a query that has been charged, or that bypasses.
inline void start(Transaction& txn, Ticket& ticket, const Request& request, Duration waited) {
  Path& path = *request.path;
  const bool is_first = !ticket.has_started;
  note_start(ticket, path, path.traits, request.demand, request.priority,
             times_all(txn.core, txn.books.tuner.is_on()), txn.now);
  ticket.takes_grant = request.takes_grant;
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

inline void recall(Transaction& txn, Ticket& room) {
  txn.books.loans.remove(room);
  signal(txn, room, {});
}

/// Recalls the loans at the limits that `is_meant`. Returns whether there were any.
template <class IsMeant>
[[gnu::noinline]] bool recall_loans(Transaction& txn, IsMeant is_meant) {
  if (!txn.books.loans.any_limit(is_meant)) return false;
  for (Ticket& room : txn.books.loans.tickets()) {
    const auto& nodes = room.path->nodes;
    if (std::any_of(nodes.begin(), nodes.end(), [&](Node* node) { return is_meant(*node); })) {
      recall(txn, room);
    }
  }
  return true;
}

inline void recall_loans(Transaction& txn) {
  recall_loans(txn, [](const Node& /*limit*/) { return true; });
}

/// Whether a query on a loan would take a limit past its value, or could be in a waiter's way
/// there.
inline bool is_contested(const Transaction& txn, const Node& node) noexcept {
  const Demand& most = node.capacity;
  const std::int64_t spare = most.slots - node.used.slots - node.withheld;
  if (node.gates.any() || spare < 0 || node.used.memory > most.memory ||
      node.used.cost() > most.cost) {
    return true;
  }
  if (node.waiting == 0) return false;
  const auto& branches = node.group->branches;
  const auto needs_budget = [](const Branch* branch) { return branch->needs != 0; };
  return spare < txn.ledger.queue.widest() ||
         ((most.memory != no_bound || std::isfinite(most.cost)) &&
          std::any_of(branches.begin(), branches.end(), needs_budget));
}

/// Which tickets `for_each_ticket` visits.
enum class Among : std::uint8_t { shards, all };

/// Calls `visit` for each ticket that is in use, with its shard held if it has one. After every few
/// it calls `between`, with none held, and with how many pieces of work they were.
template <class Visit, class Between>
void for_each_ticket(Transaction& txn, Among among, Visit visit, Between between) {
  const auto visit_pool = [&](TicketPool& pool, Shard* shard) {
    constexpr std::size_t batch = 128;
    for (std::size_t next = 0, visited = batch; visited == batch; next += visited) {
      {
        const ShardLock lock = shard != nullptr ? ShardLock(*shard) : ShardLock();
        visited = std::min(batch, pool.all().size() - next);
        for (std::size_t index = next; index < next + visited; ++index) {
          if (Ticket& ticket = pool.all()[index]; ticket.stage != Ticket::Stage::spare)
            visit(ticket);
        }
      }
      between(visited);
    }
  };
  if (among == Among::all) visit_pool(txn.books.tickets, nullptr);
  for (const std::unique_ptr<Shard>& shard : txn.core.shards) visit_pool(shard->tickets, &*shard);
}

}  // namespace laneway::detail
