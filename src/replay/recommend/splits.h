#pragma once

#include <functional>
#include <string>
#include <vector>

#include "laneway/config.h"
#include "replay/trace.h"

namespace laneway::replay {

/// One way to tell heavy queries from the rest before they run.
struct Split {
  /// Such as `queries that cost 500 or more`.
  std::string heavy_queries;
  /// Puts them under this limit.
  std::function<void(Config&, const Limit&)> apply;
};

/// The splits by one thing that a host knows, from the most queries being heavy to the fewest.
using SplitFamily = std::vector<Split>;

/// All that the trace has the columns for. None is empty.
std::vector<SplitFamily> split_families(const Trace& trace);

}  // namespace laneway::replay
