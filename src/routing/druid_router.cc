#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "laneway/config/druid/iso8601.h"
#include "laneway/config/druid/router.h"

namespace laneway::druid {
namespace {

const std::string& first_service(const Router& router) {
  return router.brokers.empty() ? router.default_service : router.brokers.front().service;
}

std::optional<Route> ask(TimeBoundaryRouting /*strategy*/, const Router& router,
                         const Request& request) {
  if (request.type != "timeBoundary") return std::nullopt;
  return Route{first_service(router), "a timeBoundary query goes to the first service"};
}

std::optional<Route> ask(PriorityRouting range, const Router& router, const Request& request) {
  if (request.type == sql_query_type) return std::nullopt;
  const int priority = request.context.priority.value_or(0);
  if (priority < range.min_priority) {
    return Route{router.default_service,
                 fmt::format("priority {} is below minPriority {}", priority, range.min_priority)};
  }
  if (priority > range.max_priority) {
    return Route{first_service(router),
                 fmt::format("priority {} is above maxPriority {}", priority, range.max_priority)};
  }
  return std::nullopt;
}

std::optional<Route> ask(const ManualRouting& manual, const Router& router,
                         const Request& request) {
  if (router.knows(request.context.broker_service)) {
    return Route{request.context.broker_service, "the context's brokerService names it"};
  }
  if (router.knows(manual.fallback_service)) {
    return Route{manual.fallback_service, "it is the defaultManualBrokerService"};
  }
  return std::nullopt;
}

std::optional<Placement> last_loaded(std::span<const Rule* const> chain, const Request& request,
                                     absl::Time now) {
  const std::vector<Placement> placements = place(chain, request.intervals, now);
  const auto last = std::find_if(placements.rbegin(), placements.rend(), [](const Placement& each) {
    return each.rule->action == Rule::Action::load;
  });
  return last != placements.rend() ? std::optional(*last) : std::nullopt;
}

Route route_by_rules(const Router& router, const RuleBook& rules, const Request& request,
                     absl::Time now) {
  std::vector<const Rule*> chain = rules.chain(request.data_source);
  std::optional<Placement> needed = last_loaded(chain, request, now);
  if (!needed) {
    // Any broker can answer for dropped or broadcast data, so do as Druid does: ask the load rules.
    std::erase_if(chain, [](const Rule* rule) { return rule->action != Rule::Action::load; });
    needed = last_loaded(chain, request, now);
  }
  if (!needed) return {router.default_service, "no strategy or load rule applies"};

  const std::string cause =
      fmt::format("{} falls under {}", format_interval(needed->interval), to_string(*needed->rule));
  for (const TierBroker& broker : router.brokers) {
    const auto tier = needed->rule->replicas.find(broker.tier);
    if (tier != needed->rule->replicas.end() && tier->second > 0) {
      return {broker.service, fmt::format("{}, and it serves tier {:?}", cause, broker.tier)};
    }
  }
  return {router.default_service, cause + ", and tierToBrokerMap has no tier that holds a copy"};
}

}  // namespace

bool Router::knows(std::string_view service) const {
  if (brokers.empty()) return service == default_service;
  return std::any_of(brokers.begin(), brokers.end(),
                     [&](const TierBroker& broker) { return broker.service == service; });
}

Route route(const Router& router, const RuleBook& rules, const Request& request, absl::Time now) {
  const bool is_sql = request.type == sql_query_type;
  if (is_sql && !router.route_sql) {
    return {router.default_service, "SQL is routed only with druid.router.sql.enable"};
  }
  for (const RoutingStrategy& strategy : router.strategies) {
    std::optional<Route> answer =
        std::visit([&](const auto& each) { return ask(each, router, request); }, strategy);
    if (answer) return *std::move(answer);
  }
  if (is_sql) return {router.default_service, "no strategy applies, and rules do not route SQL"};
  return route_by_rules(router, rules, request, now);
}

}  // namespace laneway::druid
