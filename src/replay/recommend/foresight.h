#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "laneway/config.h"
#include "replay/trace.h"

// What a host knows of a query before it runs.
namespace laneway::replay {

/// Blanks the columns that a config could go by, but that only repeat what a query went on to use.
/// Returns a note for each.
std::vector<std::string> forget_hindsight(Trace& trace);

/// Declares the lanes and groups that queries ask for, with no limits, so that none is refused.
Config with_named_limits(const Trace& trace);

/// The limit of the lane or group of this full name, which is declared if it has to be.
Limit& lane_limit(Config& config, std::string_view name);
Limit& group_limit(Config& config, std::string_view name);

/// Whether a lane or group could be declared under this name, and be asked for by it.
bool can_declare(Field lane_or_group, std::string_view name);

}  // namespace laneway::replay
