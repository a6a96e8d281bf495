#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>
#include <variant>

#include "laneway/clock.h"
#include "laneway/strategies.h"

// The strategies that may run host code, if only its calendar.
namespace laneway::detail {

inline std::int64_t breach_score(const Query& query, const Thresholds& thresholds,
                                 const ThresholdWeights& weights, const Clock* clock) {
  absl::Time earliest = absl::InfiniteFuture();
  absl::Duration duration;
  for (const Interval& interval : query.intervals) {
    earliest = std::min(earliest, interval.start);
    duration += interval.length();
  }
  const auto over = [](const auto& value, const auto& threshold) {
    return threshold && value > *threshold;
  };
  std::int64_t score = 0;
  if (thresholds.period && !query.intervals.empty()) {
    const absl::Time today = clock != nullptr ? clock->calendar_time() : absl::Now();
    if (earliest < thresholds.period->before(today)) score += weights.period;
  }
  if (over(duration, thresholds.duration)) score += weights.duration;
  if (over(query.segment_count, thresholds.segment_count)) score += weights.segment_count;
  if (over(query.segment_range, thresholds.segment_range)) score += weights.segment_range;
  return score;
}

inline int priority_of(const Query& query, const PrioritizationStrategy& strategy,
                       const Clock* clock) {
  if (const auto* custom = std::get_if<CustomPrioritization>(&strategy)) return (*custom)(query);
  const auto* threshold = std::get_if<ThresholdPrioritization>(&strategy);
  if (threshold == nullptr || breach_score(query, threshold->thresholds, {}, clock) == 0) {
    return query.priority;
  }
  using Range = std::numeric_limits<int>;
  return static_cast<int>(std::clamp<std::int64_t>(
      std::int64_t{query.priority} - threshold->adjustment, Range::min(), Range::max()));
}

inline std::string_view weighted_lane(const Query& query, const WeightedLaning& laning,
                                      const Clock* clock) {
  const std::int64_t score = breach_score(query, laning.thresholds, laning.weights, clock);
  const WeightedLaning::Step* best = nullptr;
  for (const WeightedLaning::Step& step : laning.steps) {
    if (step.min_score <= score && (best == nullptr || step.min_score > best->min_score)) {
      best = &step;
    }
  }
  return best != nullptr ? std::string_view(best->lane) : std::string_view();
}

}  // namespace laneway::detail
