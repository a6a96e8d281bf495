#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "laneway/detail/scheduler/admit.h"

// Loans. Each has a ticket that is charged as a running query's is, and its recall is that ticket's
// stop signal.
namespace laneway::detail {

/// Meters, leases and automatic limits have to see each query as it starts.
inline bool may_lend(Transaction& txn, const Ticket& ticket) {
  const Path& path = *ticket.path;
  const auto objects = [&txn](const Node* node) {
    return node->search || is_contested(txn, *node);
  };
  return txn.books.state == State::open && txn.books.reconfigures == 0 && !ticket.bypasses &&
         !path.traits.has(Trait::metered) && !path.traits.has(Trait::leased) &&
         std::none_of(path.nodes.begin(), path.nodes.end(), objects);
}

/// Releases `ticket`. Sets `room` first of all that other threads can see, if it makes a loan.
inline bool lend(Ticket& ticket, std::stop_source recall, Ticket*& room) {
  if (ticket.is_governed()) leave_thread(ticket);
  if (!ticket.leave()) return false;
  Transaction txn(ticket.core);
  txn.ledger.adopt_own(ticket, txn.now);
  txn.ledger.update(*ticket.path, txn.now);
  if (!may_lend(txn, ticket)) {
    finish(txn, ticket);
    return false;
  }
  room = &txn.books.tickets.take();
  room->stage = Ticket::Stage::on_loan;
  room->set_path(*ticket.path);
  room->demand = ticket.demand;
  room->priority = ticket.priority;
  room->stop = std::move(recall);
  room->has_extras = true;
  txn.books.loans.add(*room);
  // A query that finds these limits full has to come and recall it.
  for (Node* node : room->path->nodes) node->pool.withdraw_notice();
  learn_from(txn, ticket);
  close_record(txn, ticket);
  return true;
}

inline bool covers(const Ticket& room, const Query& query) {
  Core& core = room.core;
  const std::shared_ptr<const Plan> plan = borrow_plan(core);
  if (!plan || query.bypass || query.parent != nullptr || !invalid_field(query).empty()) {
    return false;
  }
  Destination to;
  plan->apply_all(query, core.clock.get(), to);
  Transaction txn(core);
  if (room.is_cancelled.load(std::memory_order_relaxed) || to.has_long_value) return false;
  std::optional<Rejection> no_path;
  Request request{.path = &resolve(txn, to, no_path), .demand = demand_of(query)};
  if (no_path || request.path != room.path) return false;
  if (query.memory == Bytes()) request.demand.memory = grant_for(txn, request, query.fingerprint);
  return charge_for(request.demand, room.path->traits) == room.demand &&
         watch_list(txn).find(query.fingerprint) == nullptr;
}

inline Ticket& start_on_loan(Transaction& txn, const Ticket& room, const Query& query,
                             Duration age) {
  Ticket& ticket = ticket_for(txn, query);
  const Request request{.path = room.path,
                        .demand = room.demand,
                        .priority = room.priority,
                        .takes_grant = ticket.takes_grant};
  start(txn, ticket, request, {}, age);
  ticket.cost = demand_of(query).cost;
  return ticket;
}

inline void report_run(Ticket& room, const Query& query, Duration run_time, const Usage& usage,
                       bool failed) {
  Transaction txn(room.core);
  Ticket& ticket = start_on_loan(txn, room, query, run_time);
  ticket.watch.note(usage);
  ticket.has_failed.store(failed, std::memory_order_relaxed);
  learn_from(txn, ticket);
  const std::optional<Length> lane = sorted_as(txn, ticket, *room.path);
  close_record(txn, ticket);
  const Request same{.path = room.path, .demand = room.demand};
  if ((lane && lane != txn.books.tuner.learner().length_of(query.fingerprint)) ||
      (query.memory == Bytes() && grant_for(txn, same, query.fingerprint) != room.demand.memory)) {
    recall(txn, room);
  }
}

inline Slot claim(Ticket& room, const Query& query, Duration age) {
  Transaction txn(room.core);
  Ticket& ticket = start_on_loan(txn, room, query, age);
  txn.books.loans.remove(room);
  recycle(txn, room);
  begin_governing(txn, ticket);
  Slot slot;
  give_to(slot, ticket, ticket.priority);
  return slot;
}

inline void end_loan(Ticket& room) noexcept {
  Transaction txn(room.core);
  Path& path = *room.path;
  txn.books.loans.remove(room);
  give_back(txn, room);
  recycle(txn, room);
  note_departure(txn, path);
}

}  // namespace laneway::detail
