// A tenant's step: how much of its holdings the scheduler may use.

#include <algorithm>
#include <utility>

#include "cluster/tenant.h"

namespace laneway::cluster {
namespace {

bool may_refuse(const LimitUsage& usage, MemberId self, const std::optional<StoredPool>& read,
                QueueSize size) {
  if (usage.waiting == 0 || !read) return false;
  return usage.rejects || usage.waiting > read->pool.places_for(self, size).value_or(usage.waiting);
}

// Whether the free slots would leave any of the members that declare the limit below its share.
bool is_anyone_below(std::int64_t share, std::int64_t members, const Pool& pool,
                     std::int64_t limit) {
  std::int64_t lacking = share * members;
  for (const auto& [member, holding] : pool.holdings) lacking -= std::min(holding.slots, share);
  return lacking > pool.free_slots(limit);
}

}  // namespace

std::vector<Proposal> Tenant::step(const Outlook& outlook, TimePoint now) {
  // Leases that have lapsed are gone, and have to be given again.
  if (now >= std::exchange(valid_until_, outlook.valid_until)) review_all();
  next_step_ = to_review_.empty() ? never : now;

  Stances stances;
  for (const LimitId& id : due_) stances.emplace(id, stance_at(id, outlook, now));
  const Allotments before = allot_before_leasing(stances, outlook.self, now);
  Leases leases{.valid_until = outlook.valid_until, .stops_queries_at = outlook.stops_queries_at};
  for (const auto& [id, allotment] : before) {
    leases.limits.emplace(id, lease_of(id, stances, allotment, outlook, now));
  }
  take_usage(holder_.lease(leases), leases);
  const Allotments after = allot_after_leasing(stances, before, outlook.self, now);

  std::vector<Proposal> proposals;
  is_settled_ = to_review_.empty();
  for (const auto& [id, stance] : stances) {
    Tenancy& tenancy = *stance.tenancy;
    if (tenancy.read) {
      Proposal proposal = propose(id, stance, after.at(id), outlook, now);
      if (tenancy.is_unproven || proposal.next.pool != tenancy.read->pool) {
        is_settled_ = false;
        if (may_send(tenancy, now)) proposals.push_back(std::move(proposal));
        continue;
      }
    }
    rest(id, leases.limits.at(id), after.at(id), outlook.self);
  }
  return proposals;
}

Tenant::Stance Tenant::stance_at(const LimitId& id, const Outlook& outlook, TimePoint now) {
  Tenancy& tenancy = tenancies_.at(id);
  if (const std::optional<SharedBounds> stored = outlook.board.bounds_of(id)) {
    tenancy.stored = stored;
  }
  const std::int64_t limit = tenancy.bounds().max_concurrency;
  tenancy.share = is_declared(id) && has_slots(id)
                      ? limit / std::max<std::int64_t>(outlook.board.declarers_of(id), 1)
                      : 0;
  Stance stance{&tenancy};
  if (!tenancy.read) return stance;

  const Pool& pool = tenancy.read->pool;
  const Holding holding = pool.holding_of(outlook.self);
  const Ask* ask = pool.ask_of(outlook.self);
  tenancy.is_unproven &= holding.slots > 0 || ask != nullptr;
  tenancy.asked_at = ask != nullptr ? std::min(tenancy.asked_at, now) : never;
  if (tenancy.is_unproven) return stance;

  stance.held = holding.slots;
  stance.is_overdrawn = pool.free_slots(limit) < 0;
  stance.is_new_grant =
      std::exchange(tenancy.grants, holding.grants) != holding.grants && holding.grants > 0;
  if (stance.is_new_grant) tenancy.granted_at = tenancy.ready_since = now;

  if (!pool.line.empty()) {
    Pool settled = pool;
    if (outlook.alive) settled.keep_only(*outlook.alive);
    settled.settle(limit);
    stance.rival = settled.first_rival(outlook.self, limit);
    if (stance.rival) tenancy.contested_at = now;
    // A waiter may only be waiting for an idle slot to come from another node.
    if (ask != nullptr && ask->manner == Ask::Manner::needs_answer && !tenancy.is_stale &&
        settled.ask_of(outlook.self) != nullptr) {
      tenancy.patience_ends = std::min(tenancy.patience_ends, now + patience);
      stance.is_answered = pool.all_have_answered() || !is_before(now, tenancy.patience_ends);
    }
  }
  if (ask == nullptr || ask->manner != Ask::Manner::needs_answer) tenancy.patience_ends = never;

  const auto is_as_urgent = [&](const Want& want) {
    return want.priority >= *stance.rival &&
           std::find(want.limits.begin(), want.limits.end(), id) != want.limits.end();
  };
  stance.yields = stance.is_overdrawn;
  if (stance.rival && stance.is_new_grant) {
    next_step_ = now;
  } else if (stance.rival) {
    stance.yields |= !is_before(now, tenancy.granted_at + turn) ||
                     std::none_of(usage_.wants.begin(), usage_.wants.end(), is_as_urgent);
  }
  return stance;
}

Allotments Tenant::allot_before_leasing(const Stances& stances, MemberId self, TimePoint now) {
  Allotments limits;
  for (const auto& [id, stance] : stances) {
    const Tenancy& tenancy = *stance.tenancy;
    std::int64_t idle = std::max<std::int64_t>(stance.held - tenancy.use().slots_in_use, 0);
    if (stance.yields) {
      const bool keeps_ready = tenancy.ready > 0 && is_before(now, tenancy.ready_since + long_turn);
      idle = std::min(idle, tenancy.set_aside + (keeps_ready ? tenancy.ready : 0));
    }
    limits.emplace(id, stance.allotment_of(stance.is_overdrawn ? 0 : idle, self));
  }
  allot(usage_.wants, limits);
  return limits;
}

Allotment Tenant::Stance::allotment_of(std::int64_t idle, MemberId self) const {
  return {
      .idle = idle,
      .own = is_short() ? 0 : held,
      .refuses = may_refuse(tenancy->use(), self, tenancy->read, tenancy->bounds().max_queue_size)};
}

Lease Tenant::lease_of(const LimitId& id, const Stances& stances, const Allotment& allotment,
                       const Outlook& outlook, TimePoint now) const {
  const Stance& stance = stances.at(id);
  const Tenancy& tenancy = *stance.tenancy;
  Lease lease{.bounds = tenancy.stored};
  if (!tenancy.read || tenancy.is_unproven) return lease;

  const Pool& pool = tenancy.read->pool;
  lease.is_contested = stance.is_short() || pool.ask_of(outlook.self) != nullptr;
  if (stance.is_short()) {
    // What is set aside is kept from the scheduler, or another of its queries would take it.
    const std::int64_t for_ready =
        allotment.ready > 0 ? tenancy.use().slots_in_use + allotment.ready : 0;
    lease.slots = stance.yields ? for_ready : stance.held - allotment.set_aside;
    lease.idle_slots_kept = allotment.ready;
  } else {
    lease.slots = stance.held;
    if (allotment.appetite == 0)
      lease.idle_slots_kept = idle_slots_to_keep(id, tenancy, outlook, now);
  }

  lease.is_full = stance.is_answered;
  if (allotment.refuses && !tenancy.is_stale && !stance.is_new_grant &&
      std::all_of(allotment.stops.begin(), allotment.stops.end(),
                  [&](const LimitId& stop) { return stances.at(stop).is_answered; })) {
    lease.queue_places = pool.places_for(outlook.self, tenancy.bounds().max_queue_size);
  }
  return lease;
}

// When nobody asks for them, and none of its own queries wants them. Unset for all.
std::optional<std::int64_t> Tenant::idle_slots_to_keep(const LimitId& id, const Tenancy& tenancy,
                                                       const Outlook& outlook,
                                                       TimePoint now) const {
  if (!is_declared(id)) {
    const bool lingers = is_declared(declared_as(id)) && now < tenancy.granted_at + linger;
    return lingers ? std::nullopt : std::optional<std::int64_t>(0);
  }
  if (now < tenancy.granted_at + long_turn ||
      !is_anyone_below(tenancy.share, outlook.board.declarers_of(id), tenancy.read->pool,
                       tenancy.bounds().max_concurrency)) {
    return std::nullopt;
  }
  return std::max<std::int64_t>(tenancy.share - tenancy.use().slots_in_use, 0);
}

// Lowers each `held` to what the scheduler can still use, and what has been kept from it.
Allotments Tenant::allot_after_leasing(Stances& stances, const Allotments& before, MemberId self,
                                       TimePoint now) {
  Allotments limits;
  for (const LimitId& id : due_) limits.try_emplace(id);
  for (auto& [id, stance] : stances) {
    const LimitUsage use = stance.tenancy->use();
    const std::int64_t withheld = stance.is_short() ? before.at(id).set_aside : 0;
    stance.held = std::min(stance.held, std::max(use.slots_leased, use.slots_in_use) + withheld);
    limits[id] =
        stance.allotment_of(std::max<std::int64_t>(stance.held - use.slots_in_use, 0), self);
  }
  allot(usage_.wants, limits);

  for (const auto& [id, stance] : stances) {
    Tenancy& tenancy = *stance.tenancy;
    const Allotment& allotment = limits.at(id);
    tenancy.ready = allotment.ready;
    tenancy.set_aside = allotment.set_aside;
    tenancy.ready_since = allotment.ready > 0 ? std::min(tenancy.ready_since, now) : never;
    const bool has_moved =
        allotment.ready != before.at(id).ready || allotment.set_aside != before.at(id).set_aside;
    const bool is_unjudged = allotment.refuses && (stance.is_new_grant || !before.at(id).refuses);
    if ((has_moved && stance.is_short()) || is_unjudged) next_step_ = now;
    // Its misses are forgotten by then, and slots that are ready have had their time.
    if (allotment.appetite > 0) is_before(now, now + long_turn);
  }
  return limits;
}

bool Tenant::may_send(Tenancy& tenancy, TimePoint now) {
  tenancy.follows = false;
  if (is_before(now, tenancy.writes_from)) return false;
  next_step_ = now;
  tenancy.is_to_be_read = tenancy.is_stale;
  return !tenancy.is_stale;
}

// For a limit that has nothing to store.
void Tenant::rest(const LimitId& id, const Lease& lease, const Allotment& allotment,
                  MemberId self) {
  Tenancy& tenancy = tenancies_.at(id);
  const bool is_quiet =
      !lease.is_contested && allotment.appetite == 0 && tenancy.use().waiting == 0;
  bool has_stake = false;
  tenancy.follows = false;
  if (tenancy.read) {
    const Pool& pool = tenancy.read->pool;
    const Ask* ask = pool.ask_of(self);
    has_stake = pool.holding_of(self).slots > 0;
    const bool awaits_slots =
        ask != nullptr ? ask->manner != Ask::Manner::dozes : tenancy.share > 0 && pool.line.empty();
    tenancy.follows = has_stake || awaits_slots || allotment.refuses;
  }
  if (tenancy.follows && tenancy.is_stale) {
    tenancy.is_to_be_read = true;
    next_step_ = TimePoint::min();
  } else if (is_quiet) {
    due_.erase(id);
    if (!has_stake && !is_declared(id) && tenancy.use().running == 0) tenancies_.erase(id);
  }
}

bool Tenant::is_before(TimePoint now, TimePoint time) {
  if (now < time) next_step_ = std::min(next_step_, time);
  return now < time;
}

}  // namespace laneway::cluster
