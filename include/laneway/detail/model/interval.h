#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <tuple>

#include "laneway/detail/base/linkage.h"
#include "laneway/query.h"

namespace laneway {
namespace detail {

inline void sort_by_start(std::vector<Interval>& intervals) {
  std::sort(intervals.begin(), intervals.end(), [](const Interval& a, const Interval& b) {
    return std::tie(a.start, a.end) < std::tie(b.start, b.end);
  });
}

}  // namespace detail

LANEWAY_DEFINE absl::Time Period::before(absl::Time time) const {
  if (months == 0) return time - rest;
  // The standard calendar is many times quicker than Abseil's, but has fewer years. Both repeat
  // every four centuries.
  namespace chrono = std::chrono;
  constexpr int cycle_days = 146'097;
  constexpr int cycle_months = 4'800;
  const auto days = chrono::floor<chrono::days>(chrono::seconds(absl::ToUnixSeconds(time)));
  const chrono::sys_days day(days % cycle_days);
  const chrono::year_month_day date(day);
  const chrono::year_month month =
      date.year() / date.month() - chrono::months(months % cycle_months);
  const auto earlier = std::min<chrono::sys_days>(month / date.day(), month / chrono::last);
  const std::int64_t cycles = months / cycle_months;
  return time - absl::Hours(24 * ((day - earlier).count() + cycles * cycle_days)) - rest;
}

LANEWAY_DEFINE std::vector<Interval> merge_intervals(std::vector<Interval> intervals) {
  detail::sort_by_start(intervals);
  std::vector<Interval> merged;
  for (const Interval& interval : intervals) {
    if (!merged.empty() && interval.start <= merged.back().end) {
      merged.back().end = std::max(merged.back().end, interval.end);
    } else {
      merged.push_back(interval);
    }
  }
  return merged;
}

LANEWAY_DEFINE absl::Duration distinct_length(std::vector<Interval> segments) {
  detail::sort_by_start(segments);
  segments.erase(std::unique(segments.begin(), segments.end()), segments.end());
  absl::Duration length;
  for (const Interval& segment : segments) length += segment.length();
  return length;
}

}  // namespace laneway
