// What a tenant hears from its scheduler and the cluster, and what it does in an outage.

#include "cluster/tenant.h"

#include <algorithm>
#include <utility>

#include "laneway/detail/paths/name_template.h"

namespace laneway::cluster {
namespace {

// So that a review of many limits holds the scheduler's lock no longer than one of a few.
constexpr int reviews_per_step = 128;

}  // namespace

Tenant::Tenant(LeaseHolder holder) : holder_(std::move(holder)) {}

bool Tenant::has_slots(const LimitId& id) {
  return !id.made_from.empty() || !detail::is_template(id.name);
}

// Hearing from the scheduler and the cluster

std::vector<LimitId> Tenant::observe() {
  if (has_outage_share_) improvise(LeaseState::held, never);
  take_usage(holder_.usage(), {});
  continue_review();
  std::vector<LimitId> unread;
  for (const LimitId& id : due_) {
    Tenancy& tenancy = tenancies_.at(id);
    if (std::exchange(tenancy.is_to_be_read, false) && tenancy.is_stale) unread.push_back(id);
  }
  return unread;
}

void Tenant::take_usage(NodeUsage usage, const Leases& given) {
  const bool is_news = usage.declared != usage_.declared || usage.is_finished != usage_.is_finished;
  usage_ = std::move(usage);
  if (is_news) review_all();
  for (const auto& [id, lease] : given.limits) tenancies_.at(id).usage.reset();
  for (const auto& [id, limit] : usage_.limits) {
    Tenancy& tenancy = tenancies_[id];
    tenancy.usage = limit;
    tenancy.configured = limit.configured;
    if (!due_.insert(id).second) continue;
    tenancy.is_to_be_read = true;
    next_step_ = TimePoint::min();
  }
}

void Tenant::review_all() {
  if (usage_.declared) {
    for (const auto& [id, bounds] : *usage_.declared) tenancies_[id].configured = bounds;
  }
  for (const auto& [id, tenancy] : tenancies_) to_review_.insert(to_review_.end(), id);
  next_step_ = TimePoint::min();
}

void Tenant::visit(const LimitId& id) {
  tenancies_.try_emplace(id);
  to_review_.insert(id);
  next_step_ = TimePoint::min();
}

// A pool is read only if this node has, or should have, something in it.
void Tenant::continue_review() {
  for (int left = reviews_per_step; left > 0 && !to_review_.empty(); --left) {
    const auto found = tenancies_.find(to_review_.extract(to_review_.begin()).value());
    if (found == tenancies_.end()) continue;
    auto& [id, tenancy] = *found;
    tenancy.is_to_be_read |= !tenancy.read || tenancy.share > 0 || !is_declared(id);
    tenancy.is_to_be_read |= !due_.insert(id).second;
  }
}

bool Tenant::is_declared(const LimitId& id) const {
  return usage_.declared && !usage_.is_finished && usage_.declared->contains(id);
}

void Tenant::learn(const LimitId& id, std::optional<StoredPool> pool) {
  Tenancy& tenancy = tenancies_.at(id);
  tenancy.is_stale = !pool;
  tenancy.read = std::move(pool);
}

bool Tenant::note_change(const LimitId& id) {
  const auto found = tenancies_.find(id);
  if (found == tenancies_.end()) return false;
  Tenancy& tenancy = found->second;
  tenancy.is_stale = true;
  if (!tenancy.follows) return false;
  tenancy.is_to_be_read = true;
  due_.insert(id);
  return true;
}

void Tenant::wake_up() {
  for (const LimitId& id : due_) tenancies_.at(id).is_to_be_read = true;
}

void Tenant::rejoin() {
  for (auto& [id, tenancy] : tenancies_) {
    tenancy.read.reset();
    tenancy.is_stale = tenancy.is_to_be_read = tenancy.is_unproven = true;
    tenancy.grants = tenancy.ready = tenancy.set_aside = 0;
  }
  review_all();
}

void Tenant::confirm(const Proposal& proposal) {
  Tenancy& tenancy = tenancies_.at(proposal.limit);
  tenancy.conflicts = 0;
  tenancy.is_unproven = false;
}

// Rivals that keep colliding spread out, over more and more of their own attempts' length. Those
// that have slots to hand over go first.
void Tenant::back_off(const Proposal& proposal, Duration attempt, TimePoint now) {
  Tenancy& tenancy = tenancies_.at(proposal.limit);
  const int attempts = 1 << std::min(tenancy.conflicts++, proposal.to_wake.empty() ? 8 : 1);
  const Duration spread = std::min<Duration>(attempt * (attempts - 1), long_turn);
  random_.seed(random_() ^ static_cast<std::uint32_t>(now.time_since_epoch().count()));
  tenancy.writes_from = now + spread * static_cast<int>(random_() % 100) / 100;
}

// Outages

void Tenant::improvise(LeaseState state, TimePoint stops_queries_at, std::optional<Percent> share) {
  if (share && !has_outage_share_) review_all();
  has_outage_share_ = share.has_value();
  valid_until_ = TimePoint::min();
  do {
    take_usage(holder_.usage(), {});
    continue_review();
    Leases leases{.valid_until = share ? never : TimePoint::min(),
                  .stops_queries_at = stops_queries_at,
                  .state = state};
    // While it only changes servers, its waiters are about to get a true answer.
    const bool judges_alone = state != LeaseState::held;
    for (const LimitId& id : due_) {
      const Tenancy& tenancy = tenancies_.at(id);
      const SharedBounds bounds = tenancy.bounds();
      leases.limits[id] = {
          .bounds = tenancy.stored,
          .slots = share && has_slots(id) ? share->ceil_of(bounds.max_concurrency) : 0,
          .is_full = judges_alone,
          .queue_places = judges_alone ? bounds.max_queue_size.amount() : std::nullopt};
    }
    take_usage(holder_.lease(leases), leases);
    for (const auto& [id, lease] : leases.limits) {
      due_.erase(id);
      if (const Tenancy& tenancy = tenancies_.at(id);
          !tenancy.usage && !tenancy.read && !tenancy.is_unproven) {
        tenancies_.erase(id);
      }
    }
  } while (!to_review_.empty());
}

std::map<LimitId, Heartbeat::Counts> Tenant::counts() const {
  std::map<LimitId, Heartbeat::Counts> counts;
  for (const auto& [id, tenancy] : tenancies_) {
    const LimitUsage use = tenancy.use();
    if (use.running + use.waiting > 0) counts[id] = {use.running, use.waiting};
  }
  return counts;
}

}  // namespace laneway::cluster
