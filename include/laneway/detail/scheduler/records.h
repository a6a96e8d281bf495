#pragma once

#include <algorithm>
#include <string_view>

#include "laneway/detail/scheduler/core.h"

// What is asked of a query and noted about it, whichever way it comes in.
namespace laneway::detail {

/// The name of a field that is out of range, if any.
inline std::string_view invalid_field(const Query& query) noexcept {
  return query.slots < 1                   ? "slots"
         : !(query.cost >= 0)              ? "cost"
         : query.memory < Bytes()          ? "memory"
         : query.id.size() > max_name_size ? "id"
                                           : "";
}

/// Its memory is still to be set if it takes a grant.
inline Demand demand_of(const Query& query) noexcept {
  // The cap keeps sums finite.
  return {query.slots, query.memory.count(), std::min(query.cost, 1e290)};
}

/// What is charged for it. Costs count only where there is a budget.
inline Demand charge_for(Demand demand, Flags<Trait> traits) noexcept {
  if (!traits.has(Trait::cost_budget)) demand.cost = 0;
  return demand;
}

/// Whether every query reads the clock, and not only those with an id.
inline bool times_all(const Core& core, bool learns) noexcept {
  return core.records_timings || core.is_observed || learns;
}

/// Its first admission, or its next after a yield.
inline void note_start(Ticket& ticket, Path& path, Flags<Trait> traits, const Demand& demand,
                       int priority, bool is_timed, Now& now) noexcept {
  ticket.stage = Ticket::Stage::running;
  ticket.set_path(path);
  ticket.demand = charge_for(demand, traits);
  ticket.cost = demand.cost;
  ticket.priority = priority;
  if (!ticket.has_started) ticket.is_timed = is_timed || !ticket.label.empty();
  if (ticket.is_timed) ticket.resumed = now();
  if (!std::exchange(ticket.has_started, true)) ticket.started = ticket.resumed;
}

/// The run of a query that failed says nothing about its shape.
inline bool teaches(const Ticket& ticket) noexcept {
  return ticket.is_timed && !ticket.bypasses && !ticket.has_failed.load(std::memory_order_relaxed);
}

[[gnu::noinline]] inline Event event_of(Event::Kind kind, const Path& path, int priority,
                                        const Query& query, TimePoint now) noexcept {
  return {.kind = kind,
          .id = ShortName(query.id),
          .lane = path.lane != nullptr ? path.lane->short_name : ShortName(),
          .group = path.group.short_name,
          .priority = priority,
          .query = &query,
          .arrived = now,
          .time = now};
}

inline Event refusal_of(const Request& request, const Query& query, TimePoint now, Duration waited,
                        const Rejection& rejection) noexcept {
  Event event = event_of(Event::Kind::refused, *request.path, request.priority, query, now);
  event.elapsed = event.waited = waited;
  event.arrived -= waited;
  event.rejection = rejection;
  return event;
}

/// For a query that has started.
[[gnu::noinline]] inline Event event_of(Event::Kind kind, const Ticket& ticket, TimePoint now) {
  Event event = event_of(kind, *ticket.path, ticket.priority, ticket.asked->get(), now);
  // A yield may have named it since it arrived.
  event.id = ShortName(ticket.label.id());
  event.elapsed = kind == Event::Kind::admitted   ? ticket.waited
                  : kind == Event::Kind::released ? std::max(now - ticket.started, Duration())
                                                  : ticket.run_time(now);
  event.failed = ticket.has_failed.load(std::memory_order_relaxed);
  event.arrived = ticket.started - ticket.waited_to_start;
  event.waited = ticket.waited;
  event.usage = ticket.watch.most_used();
  return event;
}

}  // namespace laneway::detail
