#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "laneway/config.h"
#include "laneway/config/drill.h"

namespace laneway::detail {

inline constexpr std::string_view drill_small_lane = "small";
inline constexpr std::string_view drill_large_lane = "large";
/// Has no limits. It is where a session that has turned queuing off escapes the laning strategy.
inline constexpr std::string_view drill_unqueued_lane = "unqueued";

/// When Drill's lanes are declared. Sessions can turn queuing on and off for themselves, and may be
/// about to name a lane when the system's switch changes, so a live config keeps them all.
enum class DrillLanes : std::uint8_t { while_enabled, always };

/// How Drill's options came to stand in a config.
struct DrillQueues {
  DrillOptions system{};
  Scope scope = Scope::node;
  /// The config keeps the host's laning strategy, and the queues get the queries that it passes by.
  bool host_lanes_first = false;
  /// What the grants divide. Unset if the rest of the config manages memory, so that there are
  /// none.
  std::optional<Bytes> node_memory{};
};

DrillQueues add_drill_lanes(const DrillOptions& options, DrillLanes lanes, Scope scope,
                            Config& config);
void add_drill_grants(DrillQueues& queues, Config& config);

/// The memory of a query that is in neither queue.
Bytes unqueued_grant(const DrillOptions& options, Bytes node_memory);

}  // namespace laneway::detail
