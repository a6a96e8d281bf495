#pragma once

#include <algorithm>
#include <tuple>

#include "absl/time/civil_time.h"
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
  const absl::TimeZone utc = absl::UTCTimeZone();
  const absl::CivilDay day = absl::ToCivilDay(time, utc);
  const absl::CivilMonth month = absl::CivilMonth(day) - months;
  const absl::CivilDay earlier =
      std::min(absl::CivilDay(month) + (day.day() - 1), absl::CivilDay(month + 1) - 1);
  return time - absl::Hours(24) * (day - earlier) - rest;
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
