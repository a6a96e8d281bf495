#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "laneway/detail/rules/judge.h"
#include "laneway/detail/scheduler/moving.h"
#include "laneway/detail/scheduler/recalls.h"

// Under the lock: what rules and the watch list do to queries.
namespace laneway::detail {

inline int lowered(int priority, std::int64_t adjustment) noexcept {
  return static_cast<int>(
      std::max<std::int64_t>(priority - adjustment, std::numeric_limits<int>::min()));
}

/// Call after the watch list has changed. A seat or a loan would let a suspect past it.
inline void post_suspects(Transaction& txn) {
  const Suspects suspects = txn.books.watch_list.suspects();
  HeldShards held(txn.core.shards);
  for (Shard* shard : held) shard->suspects = suspects;
  held.recall_seats([&](const Ticket& /*seat*/) { return suspects.any(); });
  if (suspects.any()) recall_loans(txn);
}

/// The watch list as it stands now.
inline const WatchList& watch_list(Transaction& txn) {
  if (txn.books.watch_list.lift_expired(txn.now())) post_suspects(txn);
  return txn.books.watch_list;
}

inline void fire(Transaction& txn, Ticket& ticket, const Rule& rule, const Node& limit) {
  ++ticket.path->tally.outcomes.rules_fired;
  if (txn.core.is_observed) {
    Event event = event_of(Event::Kind::rule_fired, ticket, txn.now());
    event.rule = ShortName(rule.name);
    event.action = rule.action;
    report(txn, event);
  }
  if (txn.books.shadow || rule.action == RuleAction::report) return;

  if (rule.quarantine && ticket.fingerprint != 0) {
    txn.books.watch_list.add({ticket.fingerprint,
                              saturating_add(txn.now(), rule.quarantine->duration()), rule.action,
                              rule.adjustment, rule.lane, rule.name});
    post_suspects(txn);
  }
  if (rule.action == RuleAction::cancel) {
    signal(txn, ticket, {Reason::runaway, limit.kind, rule.name});
  } else if (rule.action == RuleAction::move) {
    if (!charge_to_lane(txn, ticket, rule.lane)) return;
    ticket.watch.moved_to = rule.lane;
    ticket.watch.turn = Watch::Turn::moved;
  } else {
    ticket.priority = lowered(ticket.priority, rule.adjustment);
    ticket.watch.lowered_by += rule.adjustment;
    ticket.watch.lowered_since_answer += rule.adjustment;
    ticket.watch.turn = std::max(ticket.watch.turn, Watch::Turn::lowered);
  }
}

/// Fires the rules that an adopted, running query has broken, and sets its next alerts.
[[gnu::noinline]] inline void govern(Transaction& txn, Ticket& ticket) {
  Watch& watch = ticket.watch;
  ticket.become_governed(txn.now);
  txn.books.patrol.dismiss(ticket);
  txn.ledger.update(*ticket.path, txn.now);
  const Duration run_time = ticket.run_time(txn.now());
  if (const auto lane = tried_as(txn, ticket)) review_trial(txn, ticket, *lane, run_time);
  Judgement judgement;
  while (!ticket.bypasses &&
         (judgement = judge(*ticket.path, watch.use(), run_time, watch.fired)).broken != nullptr) {
    watch.fired.emplace_back(judgement.limit->serial, judgement.key);
    // A move may bring its limit up to date, and so replace its spec.
    const std::shared_ptr<const LimitSpec> spec = judgement.limit->spec;
    fire(txn, ticket, *judgement.broken, *judgement.limit);
  }
  Alerts& alerts = judgement.alerts;
  if (const auto lane = tried_as(txn, ticket)) {
    const Scale& scale = txn.books.tuner.learner().scale;
    add_trial(alerts, *lane, watch.has_overrun, scale, txn.ledger.tree.specs());
    alerts.run_time = std::min(alerts.run_time, std::max(watch.next_overrun, scale.patience()));
  }
  if (txn.books.shadow) alerts.duties.set(Duty::give_way, false);
  alerts.duties.set(Duty::wait_turn, watch.turn != Watch::Turn::none);
  watch.is_metered = ticket.path->traits.has(Trait::metered);
  alerts.duties.set(Duty::pause, review_pause(txn, ticket));
  watch.set_alerts(alerts);
  if (watch.deadline <= txn.now()) {
    watch.deadline = never;
    signal(txn, ticket, {Reason::runaway, LimitKind::total, "timeout"});
  }
  const TimePoint next_rule = alerts.run_time == Duration::max()
                                  ? never
                                  : saturating_add(txn.now(), alerts.run_time - run_time);
  txn.books.patrol.expect(ticket, std::min(next_rule, watch.deadline));
  if (watch.due != never) txn.books.parking.set_alarm(watch.due, txn.outbox);
}

/// Call when a query has started through the queue, or been given a deadline.
inline void begin_governing(Transaction& txn, Ticket& ticket) {
  if (!ticket.is_governed() && (ticket.bypasses || !ticket.path->traits.has(Trait::governed))) {
    return;
  }
  govern(txn, ticket);
  // Those that start at once from now on will be due no sooner, so they need no alarm of their own.
  Atomic<TimePoint>& next_round = txn.core.next_round;
  change(next_round, std::min(next_round.load(std::memory_order_relaxed), ticket.watch.due));
}

/// Call before a query's room is given back.
[[gnu::noinline]] inline void end_governing(Transaction& txn, Ticket& ticket) {
  bill(txn, ticket);
  txn.books.patrol.dismiss(ticket);
}

/// Governs the running queries that `is_meant`, which first have to be adopted.
template <class IsMeant>
void govern_all(Transaction& txn, Among among, IsMeant is_meant) {
  std::vector<Ticket*> found;
  const auto visit = [&](Ticket& ticket) {
    if (ticket.stage != Ticket::Stage::running || ticket.bypasses || ticket.is_offered ||
        !is_meant(ticket)) {
      return;
    }
    if (ticket.route.load(std::memory_order_relaxed) != nullptr) txn.ledger.adopt(ticket, txn.now);
    found.push_back(&ticket);
  };
  for_each_ticket(txn, among, visit, [&](std::size_t pieces) {
    for (Ticket* ticket : found) govern(txn, *ticket);
    pieces += 2 * found.size();
    found.clear();
    txn.pace(pieces);
  });
}

/// Fires the rules on time that are due, and sets the alarm for the next.
inline void patrol(Transaction& txn) {
  Atomic<TimePoint>& next_round = txn.core.next_round;
  if (txn.now() >= next_round.load(std::memory_order_relaxed)) {
    next_round.store(never, std::memory_order_relaxed);
    govern_all(txn, Among::shards, [](const Ticket& ticket) {
      return ticket.is_governed() && ticket.watch.due == never;
    });
  }
  Patrol& due = txn.books.patrol;
  while (due.next() != never && due.next() <= txn.now()) {
    govern(txn, due.first());
    txn.pace(4);
  }
  txn.books.parking.set_alarm(std::min(due.next(), next_round.load(std::memory_order_relaxed)),
                              txn.outbox);
}

}  // namespace laneway::detail
