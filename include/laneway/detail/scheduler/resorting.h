#pragma once

#include "laneway/detail/scheduler/endings.h"

// Under the lock: how a waiter in one of the learned lanes comes to be in another.
namespace laneway::detail {

/// Which of the learned lanes a waiter has been sorted into, unless it has run.
inline std::optional<Length> sorted_as(const Transaction& txn, const Queued& waiter) {
  if (waiter.ticket == nullptr || waiter.ticket->has_started) return std::nullopt;
  return sorted_as(txn, *waiter.ticket, *waiter.path);
}

/// It keeps its rank and its deadline. If it would have to wait there it may be refused or, unless
/// it `belongs` there, stay where it is. Returns whether it has gone.
[[gnu::noinline]] inline bool send_to(Transaction& txn, Queued& waiter, Length lane, bool belongs) {
  Path& to = path_in_lane(txn, *waiter.path, txn.ledger.tree.specs().lane_for(lane)->name);
  if (find_oversize(to, waiter.demand) || to.traits.has(Trait::leased)) return false;
  const Request there{.path = &to, .demand = waiter.demand, .rank = waiter.rank};
  secure(txn, there);
  if (const Obstacle obstacle = txn.ledger.queue.obstacle_for(there, txn.now, true)) {
    if (!belongs) return false;
    for (Node* node : to.nodes) {
      const bool rejects = node == obstacle.node && node->rejects;
      if (node->lane == nullptr ||
          (!rejects && (node->waiting < node->queue_capacity || Tuner::stretches_queue(*node)))) {
        continue;
      }
      const Rejection no_place(Reason::queue_full, node->kind, node->short_name,
                               {Resource::queue, node->waiting, node->queue_capacity});
      turn_away(txn, waiter, rejects ? obstacle.explain(txn.now) : no_place);
      return true;
    }
  }
  Queue& queue = txn.ledger.queue;
  queue.remove(waiter, txn.now);
  Tuner::on_dequeue(waiter);
  waiter.path = &to;
  waiter.ticket->forecast = txn.books.tuner.classify(waiter, waiter.ticket->fingerprint).mean;
  txn.books.tuner.on_entry(to, waiter.ticket->fingerprint, txn.now);
  queue.add(waiter, {}, txn.now);
  queue.refile(waiter, txn.now);
  txn.books.tuner.on_enqueue(waiter, {to.lane});
  return true;
}

/// Call when a waiter's turn has come. Returns whether its shape has proved long meanwhile.
inline bool review_lane(Transaction& txn, Queued& waiter) {
  return sorted_as(txn, waiter).value_or(Length::lengthy) != Length::lengthy &&
         txn.books.tuner.learner().length_of(waiter.ticket->fingerprint) == Length::lengthy &&
         send_to(txn, waiter, Length::lengthy, true);
}

/// Finds a waiter whose lane is full another, and returns whether it has.
inline bool find_room(Transaction& txn, Queued& waiter, Length lane) {
  const Learner& learner = txn.books.tuner.learner();
  const std::uint64_t fingerprint = waiter.ticket->fingerprint;
  const Shape* shape = learner.shapes.find(fingerprint);
  // One quick run must not let a whole queue of heavy queries out.
  if (lane == Length::lengthy && (shape == nullptr || !shape->is_trusted())) return false;
  const Length due = learner.length_of(fingerprint);
  if (due != lane && send_to(txn, waiter, due, true)) return true;
  if (lane == Length::lengthy) return false;

  // Strangers pass only as they arrive, or a burst of them would leave no way in for the next.
  if (shape != nullptr && due == lane) {
    const std::optional<Length> other = other_lane(txn, lane, fingerprint, waiter.demand.slots);
    if (other && send_to(txn, waiter, *other, false)) return true;
  }
  // An automatic limit can then find out that there is room for more.
  const LimitSpec& for_long = *txn.ledger.tree.specs().lane_for(Length::lengthy);
  return for_long.limit.max_concurrency.automatic() &&
         has_spare(txn, for_long, waiter.demand.slots) &&
         send_to(txn, waiter, Length::lengthy, false);
}

/// Call when no waiter can start. Returns whether one has changed lanes.
[[gnu::noinline]] inline bool spill(Transaction& txn) {
  for (const Length length : {Length::lengthy, Length::unknown, Length::brief}) {
    const Node& lane = txn.ledger.tree.lane(*txn.ledger.tree.specs().lane_for(length));
    Queued* first = txn.ledger.queue.first_in(lane);
    if (first == nullptr || !is_full_for(lane, 1, first)) continue;
    if (sorted_as(txn, *first) && find_room(txn, *first, length)) return true;
  }
  return false;
}

}  // namespace laneway::detail
