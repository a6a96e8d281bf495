#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>

#include "laneway/detail/learning/trial.h"
#include "laneway/detail/limits/grants.h"
#include "laneway/detail/rules/judge.h"
#include "laneway/detail/scheduler/records.h"
#include "laneway/query_scheduler.h"

// The first way in: on one shard's credit, without the scheduler's lock.
namespace laneway::detail {

/// Lets go of the shard, after which the scheduler may be gone, and tells the observer.
inline void tell_observer(Shard& shard, const Event& event) {
  const std::shared_ptr<const Observer> observer = shard.observer;
  shard.unlock();
  if (observer) (*observer)(event);
}

/// The cost from which the next plain query could not take this one's seat, or zero for no seat.
inline std::uint64_t seat_terms(const Shard& shard, const Route& route,
                                const Query& query) noexcept {
  if (!route.may_offer_seats) [[likely]]
    return 0;
  if (shard.suspects.any() || !is_plain(query) || query.cost >= shard.plan->heavy_cost) return 0;
  for (const Account* account : route.accounts) {
    if (!account->keeps) return 0;
  }
  constexpr std::uint64_t past_infinity =
      Seat::bits_of(std::numeric_limits<double>::infinity()) + 1;
  return std::min(Seat::bits_of(shard.plan->heavy_cost), past_infinity);
}

/// Returns whether the limit has posted one. Inline, GCC takes this for rare, and makes it slow.
[[gnu::noinline]] inline bool refuse_by_notice(const Core& core, ShardLock& lock, Route& route,
                                               const Account& account, const Query& query,
                                               int priority, Now now, Slot& answer) {
  const std::optional<Fullness> full = account.pool.notice();
  if (!full) return false;
  SlotAccess::refuse(answer, route.shard.refusal_by(account.node, *full));
  ++route.refused;
  if (core.is_observed) [[unlikely]] {
    tell_observer(*lock.release(), refusal_of({.path = &route.path, .priority = priority}, query,
                                              now(), {}, answer.rejection()));
  }
  return true;
}

/// Sets a grant in `demand`. False if something on the route calls for the lock.
inline bool meet_traits(const Core& core, const Route& route, const Query& query, Demand& demand,
                        Now& now) {
  const Learner* learner = route.shard.plan->learner.get();
  const Duration allowed =
      std::min(route.first_alerts.run_time,
               is_sorted_into(query, route.length) ? learner->scale.patience() : Duration::max());
  if (allowed != Duration::max() &&
      saturating_add(now(), allowed) < core.next_round.load(std::memory_order_relaxed)) {
    return false;
  }
  if (route.granter && demand.memory == 0) {
    const Limit& limit = route.granter->limit;
    if (limit.max_concurrency.automatic()) return false;
    demand.memory = booked_grant(limit, limit.max_concurrency.amount().value_or(0), demand.slots);
  } else if (learner != nullptr && demand.memory == 0) {
    demand.memory = std::min(learner->memory_of(query.fingerprint), route.most.memory);
  }
  return !route.traits.has(Trait::leased) ||
         route.shard.ticker.now() < core.leases_end.load(std::memory_order_relaxed);
}

/// Returns whether it has an answer. If so, it may have let go of the shard.
inline bool admit_at_once(const Core& core, ShardLock& lock, Route& route, const Query& query,
                          int priority, bool may_wait, Now now, Slot& answer) {
  Shard& shard = *lock.mutex();
  Demand demand = demand_of(query);
  if (shard.suspects.may_have(query.fingerprint)) [[unlikely]]
    return false;
  if (route.traits.any()) [[unlikely]] {
    if (!meet_traits(core, route, query, demand, now)) return false;
  }
  if (const Account* account =
          route.draw(shard.cost_scale.credit_for(charge_for(demand, route.traits)))) [[unlikely]] {
    return route.may_use_notices && (!may_wait || account->rejects) &&
           demand.slots <= route.most.slots && demand.memory <= route.most.memory &&
           refuse_by_notice(core, lock, route, *account, query, priority, now, answer);
  }

  const std::uint64_t terms = seat_terms(shard, route, query);
  Ticket* seat = terms != 0 ? shard.spare_seat(priority < 0) : nullptr;
  Ticket& ticket = seat != nullptr ? *seat : shard.tickets.take();
  ticket.describe(query, core.is_observed);
  if (!query.id.empty()) [[likely]]
    shard.tickets.note_id(ticket, query.id);
  note_start(ticket, route.path, route.traits, demand, priority, route.is_timed, now);
  if (route.traits.has(Trait::governed)) [[unlikely]] {
    Alerts alerts = route.first_alerts;
    if (is_sorted_into(query, route.length)) {
      add_trial(alerts, *route.length, false, shard.plan->learner->scale, *shard.plan->limits);
    }
    if (shard.plan->config.shadow) alerts.duties.set(Duty::give_way, false);
    ticket.watch.set_alerts(alerts);
    ticket.become_governed(now);
  }
  ticket.route.store(&route, std::memory_order_relaxed);
  route.running.push_back(ticket);
  ++route.admitted;
  if (seat != nullptr) [[unlikely]] {
    // Queries of any shape will take it.
    ticket.fingerprint = 0;
    shard.offer(ticket, terms);
  }
  give_to(answer, ticket, priority);
  if (core.is_observed) [[unlikely]] {
    tell_observer(*lock.release(),
                  event_of(Event::Kind::admitted, route.path, priority, query, now()));
  }
  return true;
}

/// False if the ticket has been adopted, or its release needs the lock for another reason.
inline bool release_at_once(Ticket& ticket) noexcept {
  if (ticket.route.load(std::memory_order_relaxed) == nullptr) [[unlikely]]
    return false;
  const Core& core = ticket.core;
  const TimePoint time = core.host_time();
  Shard& shard = *ticket.home;
  ShardLock lock = Shards::try_hold(shard);
  Route* route = lock ? ticket.route.load(std::memory_order_relaxed) : nullptr;
  if (route == nullptr || !shard.plan) [[unlikely]]
    return false;

  Now now(shard.ticker, time);
  if (route->is_timed) [[likely]] {
    if (const Learner* learner = shard.plan->learner.get(); learner && teaches(ticket))
        [[unlikely]] {
      const Sample sample = sample_of(ticket, route->length, now());
      if (learner->is_news(sample, shard.samples.comes_quickly(sample)) ||
          !shard.samples.try_add(sample))
        return false;
    }
    if (core.records_timings) [[likely]] {
      const Duration ran = ticket.run_time(now());
      ++route->run_times[Histogram::bucket_of(ran)];
      route->time_run += ran;
    }
  }
  Shard::take_back_own(ticket);
  shard.refund(ticket, *route);
  if (core.is_observed) [[unlikely]] {
    Tidings tidings(event_of(Event::Kind::released, ticket, now()));
    shard.recycle(ticket);
    tell_observer(*lock.release(), tidings.event());
  } else {
    shard.recycle(ticket);
  }
  return true;
}

/// Under the scheduler's lock: makes a held shard's route along `path`, or brings it up to date.
inline Route& route_along(Path& path, Shard& shard, const Core& core) {
  const auto is_here = [&shard](const auto& owned) { return &owned->shard == &shard; };
  auto known = std::find_if(path.routes.begin(), path.routes.end(), is_here);
  if (known == path.routes.end())
    known = path.routes.insert(known, shard.arena.make<Route>(path, shard));
  Route& route = **known;
  const Plan& plan = *shard.plan;
  if (std::exchange(route.plan_version, plan.version) == plan.version) return route;

  route.accounts.clear();
  route.most = {no_bound, no_bound};
  for (Node* node : path.nodes) {
    if (!node->spec->has_bounds) continue;
    auto account = std::find_if(node->accounts.begin(), node->accounts.end(), is_here);
    if (account == node->accounts.end()) {
      account = node->accounts.insert(account, shard.arena.make<Account>(node->pool, *node, shard));
    }
    (*account)->rejects = node->rejects;
    route.accounts.push_back(account->get());
    Demand& most = route.most;
    most.slots = std::min(most.slots, widest_at(*node, path));
    most.memory = std::min(most.memory, node->capacity.memory);
  }
  // Each of these has more to do or to say when it refuses.
  route.may_use_notices = !plan.config.shadow && !plan.learner && !path.traits.has(Trait::leased) &&
                          !path.traits.has(Trait::metered);
  route.traits = path.traits;
  route.granter = path.traits.has(Trait::memory_grant) ? path.granter->spec : nullptr;
  route.is_timed = times_all(core, plan.learner != nullptr) || path.traits.has(Trait::governed);
  route.first_alerts = judge(path, {}, {}, {}).alerts;
  route.length = path.length();
  route.may_offer_seats = plan.is_self_contained && plan.selectors.empty() && !route.is_timed &&
                          !route.granter && !path.traits.has(Trait::cost_budget) &&
                          !path.traits.has(Trait::leased);
  shard.stock_up(route.may_offer_seats);
  return route;
}

}  // namespace laneway::detail
