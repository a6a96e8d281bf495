#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "laneway/detail/learning/trial.h"
#include "laneway/detail/scheduler/billing.h"

// Under the lock: how a running query changes lanes, by a rule or because it has overrun.
namespace laneway::detail {

/// The same group's path in another lane, or `from` if the config has no such lane.
inline Path& path_in_lane(Transaction& txn, Path& from, std::string_view lane) {
  Tree& tree = txn.ledger.tree;
  const auto found = tree.specs().lanes.find(lane);
  if (found == tree.specs().lanes.end()) return from;
  Path& path = tree.path(&tree.lane(*found->second), from.group);
  txn.ledger.update(path, txn.now);
  return path;
}

/// Charges a query that is running already, whether or not there is room.
inline void charge_past_limits(Transaction& txn, Ticket& ticket, Path& path) {
  ticket.demand.cost = ticket.cost;
  ticket.demand = charge_for(ticket.demand, path.traits);
  ticket.demand.memory = std::min(ticket.demand.memory, no_bound - txn.ledger.total().used.memory);
  txn.ledger.secure(path, ticket.demand, txn.now);
  txn.ledger.charge(path, ticket.demand, txn.now);
  ticket.set_path(path);
}

/// Keeps a query's path after it has left, for its holder may still be using the names.
inline void pin_path(Ticket& ticket) {
  ++ticket.path->pins;
  ticket.watch.left.push_back(ticket.path);
}

/// Returns whether that is another lane than it was in.
inline bool charge_to_lane(Transaction& txn, Ticket& ticket, std::string_view lane) {
  Path& to = path_in_lane(txn, *ticket.path, lane);
  if (&to == ticket.path) return false;
  bill(txn, ticket);
  pin_path(ticket);
  txn.ledger.refund(*ticket.path, ticket.demand, txn.now);
  charge_past_limits(txn, ticket, to);
  return true;
}

/// Whether a lane has slots that nobody waits for.
inline bool has_spare(Transaction& txn, const LimitSpec& spec, std::int64_t slots) {
  Node& lane = txn.ledger.tree.lane(spec);
  txn.ledger.update(lane, txn.now);
  txn.ledger.shut(lane, txn.now);
  return !lane.gates.any() && lane.waiting == 0 && slots <= lane.capacity.slots - lane.used.slots;
}

/// Which of the learned lanes a query is in, if it was the laning that put it there.
inline std::optional<Length> sorted_as(const Transaction& txn, const Ticket& ticket,
                                       const Path& path) {
  const bool is_sorted = txn.ledger.tree.specs().lane_for(Length::lengthy) != nullptr &&
                         !ticket.names_lane && !ticket.bypasses;
  return is_sorted ? path.length() : std::nullopt;
}

/// The lane whose terms a running query is on. One that is known to be quick may have spilled into
/// the lane for strangers, whose trial could be too short for it.
inline std::optional<Length> tried_as(const Transaction& txn, const Ticket& ticket) {
  const std::optional<Length> lane = sorted_as(txn, ticket, *ticket.path);
  const bool has_spilled = lane == Length::unknown &&
                           txn.books.tuner.learner().length_of(ticket.fingerprint) == Length::brief;
  return has_spilled ? Length::brief : lane;
}

/// The lane outside the long one that a query may try instead of its own, which is full. That one
/// may be held up for long by heavy queries, and only a run can show that this is not another.
inline std::optional<Length> other_lane(Transaction& txn, Length own, std::uint64_t fingerprint,
                                        std::int64_t slots) {
  Learner& learner = txn.books.tuner.learner();
  const Shape* shape = learner.shapes.find(fingerprint);
  if (shape != nullptr && shape->passes == 0) return std::nullopt;
  const LimitSpecs& specs = txn.ledger.tree.specs();
  const LimitSpec& for_short = *specs.lane_for(Length::brief);
  const bool tries_new =
      own != Length::unknown && has_spare(txn, *specs.lane_for(Length::unknown), slots);
  if (!tries_new) {
    // The short lane keeps a slot for its own, and takes few strangers however large it is.
    if (own == Length::brief || !has_spare(txn, for_short, slots + 1)) return std::nullopt;
    const std::int64_t in_use = txn.ledger.tree.lane(for_short).used.slots;
    if (shape == nullptr && in_use + slots > 2 * specs.processors) return std::nullopt;
  }
  learner.take_pass(fingerprint);
  return tries_new ? Length::unknown : Length::brief;
}

/// Its `first` waiter, if that is wide, holds what is free.
inline bool is_full_for(const Node& lane, std::int64_t slots, const Queued* first) noexcept {
  const std::int64_t needed = std::max(slots, first != nullptr ? first->demand.slots : 0);
  return needed > lane.capacity.slots - lane.used.slots;
}

/// Where a newcomer goes that the learned laning has sent to `path`.
[[gnu::noinline]] inline Path& second_thoughts(Transaction& txn, Path& path, const Query& query,
                                               int priority) {
  std::optional<Length> lane;
  txn.ledger.secure(path, {.slots = query.slots}, txn.now);
  if (query.slots > path.lane->most_slots && path.lane->most_slots > 0) {
    lane = Length::lengthy;
  } else if (const Queued* first = txn.ledger.queue.first_in(*path.lane);
             is_full_for(*path.lane, query.slots, first) &&
             (first == nullptr || first->priority <= priority)) {
    lane = other_lane(txn, *path.length(), query.fingerprint, query.slots);
  }
  return lane ? path_in_lane(txn, path, txn.ledger.tree.specs().lane_for(*lane)->name) : path;
}

inline void learn_from_shards(Transaction& txn) {
  for (const std::unique_ptr<Shard>& shard : txn.core.shards) {
    const ShardLock lock(*shard);
    txn.books.tuner.catch_up(shard->samples);
  }
}

/// Learns from a sorted query that runs on and on, and ends its trial. It keeps a slot outside the
/// long lane for as long as it goes on without one there, so those lanes bound all such queries.
inline void review_trial(Transaction& txn, Ticket& ticket, Length lane, Duration run_time) {
  Watch& watch = ticket.watch;
  Scale& scale = txn.books.tuner.learner().scale;
  const bool is_on_trial = lane != Length::lengthy && !watch.has_overrun;
  const bool is_spent = is_on_trial && Duration(watch.use().cpu) > scale.allowance_in(lane);
  if (!is_spent && run_time < std::max(watch.next_overrun, scale.patience())) return;
  // Quick runs that are still in a shard would later pass for newer than this one.
  const Shape* shape = txn.books.tuner.learner().shapes.find(ticket.fingerprint);
  if (is_on_trial && shape != nullptr && shape->is_trusted()) learn_from_shards(txn);
  txn.books.tuner.on_overrun(ticket, txn.now);
  watch.has_overrun = true;
  watch.next_overrun = 2 * std::min(run_time, Duration::max() / 2);
  if (txn.books.shadow) return;
  watch.moved_to = txn.ledger.tree.specs().lane_for(Length::lengthy)->name;
  if (!is_on_trial) return;

  const auto move_if_spare = [&](Length length) {
    const LimitSpec& spec = *txn.ledger.tree.specs().lane_for(length);
    return has_spare(txn, spec, ticket.demand.slots) && charge_to_lane(txn, ticket, spec.name);
  };
  if (move_if_spare(Length::lengthy)) return;
  watch.turn = Watch::Turn::moved;
  if (is_spent) scale.note_wasted_trial();
  // With no checkpoints it will not stop, and would keep out those that are known to be quick.
  if (lane == Length::brief) move_if_spare(Length::unknown);
}

}  // namespace laneway::detail
