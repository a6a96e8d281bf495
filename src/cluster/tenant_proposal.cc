// What a tenant takes from a pool, gives back and asks for.

#include <algorithm>
#include <cstddef>

#include "cluster/tenant.h"

namespace laneway::cluster {
namespace {

// If every node in a line read every change, the reads would grow with the square of their number.
// In a line longer than this, they wait for their bells.
constexpr std::size_t crowd = 4;

bool anyone_needs_an_answer(const Pool& pool) {
  return std::any_of(pool.line.begin(), pool.line.end(),
                     [](const Ask& ask) { return ask.manner == Ask::Manner::needs_answer; });
}

// An ask uses the priority that it has `gained` by ageing only to pass a more urgent one, so a line
// of equals costs no writes while it waits.
Ask as_posted_in(const Pool& pool, Ask ask, std::int64_t gained) {
  const Ask* posted = pool.ask_of(ask.member);
  const std::int64_t aged = ask.priority + gained;
  if (posted != nullptr && posted->priority <= aged) {
    ask.priority = std::max(ask.priority, posted->priority);
  }
  const auto is_passed = [&](const Ask& other) {
    return ask.priority < other.priority && other.priority < aged;
  };
  if (std::any_of(pool.line.begin(), pool.line.end(), is_passed)) ask.priority = aged;

  const bool is_crowded =
      pool.line.size() > crowd || (posted != nullptr && posted->manner == Ask::Manner::dozes);
  if (is_crowded && ask.manner == Ask::Manner::watches && pool.holding_of(ask.member).slots == 0) {
    ask.manner = Ask::Manner::dozes;
  }
  return ask;
}

}  // namespace

Proposal Tenant::propose(const LimitId& id, const Stance& stance, const Allotment& allotment,
                         const Outlook& outlook, TimePoint now) const {
  const Tenancy& tenancy = *stance.tenancy;
  Proposal proposal{id, *tenancy.read};
  if (tenancy.is_unproven) return proposal;
  const MemberId self = outlook.self;
  const LimitUsage use = tenancy.use();
  const SharedBounds bounds = tenancy.bounds();
  Pool& pool = proposal.next.pool;
  if (outlook.alive) pool.keep_only(*outlook.alive);

  // This can also raise a holding, by queries that started during an outage or before an eviction.
  Holding& holding = pool.holdings[self];
  holding.slots = std::max(stance.held, use.slots_in_use);
  holding.places = std::min(use.waiting, pool.places_for(self, bounds.max_queue_size).value_or(0));

  std::optional<Ask> ask = allotment.ask;
  if (tenancy.usage && !pool.first_rival(self, bounds.max_concurrency)) {
    const std::int64_t free = std::max<std::int64_t>(pool.free_slots(bounds.max_concurrency), 0);
    // Slots that it has just given up are left for the others to ask for.
    const bool is_calm = now >= tenancy.contested_at + long_turn;
    const std::int64_t taken =
        std::clamp<std::int64_t>(use.slots_in_use + allotment.appetite - holding.slots, 0, free);
    if (taken > 0 && (ask || is_calm)) {
      pool.grant(self, taken, ask ? taken / ask->slots : 0);
      ask.reset();
    }
    // Those that nobody wants are spread over the nodes, so that a first query finds one waiting.
    if (is_calm) {
      holding.slots += std::clamp<std::int64_t>(tenancy.share - holding.slots, 0, free - taken);
    }
  }
  if (ask) {
    ask->member = self;
    // In whole seconds, since each change costs the cluster a write.
    const auto waited =
        std::chrono::floor<std::chrono::seconds>(now - std::min(tenancy.asked_at, now));
    ask = as_posted_in(pool, *ask, waited / usage_.priority_ageing.duration());
  }
  pool.post(self, ask);
  // With no rival, its idle slots have been counted for its own queries.
  const bool has_heard = stance.is_short() || !pool.first_rival(self, bounds.max_concurrency);
  holding.has_answered |= has_heard && anyone_needs_an_answer(pool);

  for (const Ask& granted : pool.settle(bounds.max_concurrency)) {
    if (granted.member != self && granted.manner == Ask::Manner::dozes) {
      proposal.to_wake.insert(granted.member);
    }
  }
  pool.tidy();
  return proposal;
}

}  // namespace laneway::cluster
