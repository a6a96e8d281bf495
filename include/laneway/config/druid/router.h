#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "laneway/config/druid/request.h"
#include "laneway/config/druid/rules.h"

namespace laneway::druid {

/// Sends a `timeBoundary` query to the first service.
struct TimeBoundaryRouting {
  friend bool operator==(const TimeBoundaryRouting&, const TimeBoundaryRouting&) = default;
};

/// Sends a native query above this range to the first service, and one below it to the default.
struct PriorityRouting {
  int min_priority = 0;
  int max_priority = 1;

  friend bool operator==(const PriorityRouting&, const PriorityRouting&) = default;
};

/// Sends a query to its context's `brokerService`, or else to `fallback_service`. A service that no
/// tier maps to is passed over.
struct ManualRouting {
  std::string fallback_service{};

  friend bool operator==(const ManualRouting&, const ManualRouting&) = default;
};

using RoutingStrategy = std::variant<TimeBoundaryRouting, PriorityRouting, ManualRouting>;

/// The broker service in front of a tier.
struct TierBroker {
  std::string tier{};
  std::string service{};

  friend bool operator==(const TierBroker&, const TierBroker&) = default;
};

/// The `druid.router.*` properties. A plain value.
struct Router {
  std::string default_service = "druid/broker";
  /// Most preferred first. Empty means that the default service has the default tier.
  std::vector<TierBroker> brokers{};
  /// The first that gives an answer decides.
  std::vector<RoutingStrategy> strategies{TimeBoundaryRouting{}, PriorityRouting{}};
  /// Whether the strategies apply to SQL. The rules never do.
  bool route_sql = false;

  /// Whether a tier maps to `service`.
  [[nodiscard]] bool knows(std::string_view service) const;

  friend bool operator==(const Router&, const Router&) = default;
};

struct Route {
  std::string service{};
  /// For people, such as "priority 5 is above maxPriority 1".
  std::string reason{};
};

/// The broker service that gets a query. If no strategy answers, it is that of the latest-listed
/// load rule that any part of the query needs, so a query that reaches into cold data goes cold.
Route route(const Router& router, const RuleBook& rules, const Request& request, absl::Time now);

}  // namespace laneway::druid
