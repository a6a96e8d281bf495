#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>

namespace laneway {

/// Apache Drill's options for admission, under their own names and in their own units.
struct DrillOptions {
  // exec.queue.*
  bool enable = false;
  std::int64_t large = 10;
  std::int64_t small = 100;
  std::int64_t threshold = 30'000'000;
  std::int64_t timeout_millis = 300'000;
  double memory_ratio = 10;
  double memory_reserve_ratio = 0.2;

  // planner.memory.*
  /// Only stored: dividing a query's grant among its operators is the host's job.
  std::int64_t min_memory_per_buffered_op = std::int64_t{40} << 20U;
  /// A query that is not queued is granted the larger of these two.
  std::int64_t max_query_memory_per_node = std::int64_t{2} << 30U;
  double percent_per_query = 0.05;

  friend bool operator==(const DrillOptions&, const DrillOptions&) = default;
};

using DrillValue = std::variant<bool, std::int64_t, double>;

/// What has been set at SESSION scope, by the option's full name.
using DrillOverrides = std::map<std::string, DrillValue, std::less<>>;

}  // namespace laneway
