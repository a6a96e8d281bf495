#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "laneway/query.h"

namespace laneway::druid {

/// A time to any precision, from `2024` to `2024-06-01T12:00:00.000+02:00`. The zone defaults to
/// UTC.
absl::StatusOr<absl::Time> parse_time(std::string_view text);

/// Such as `P1M`, `P2W` or `P1DT12H`.
absl::StatusOr<Period> parse_period(std::string_view text);

/// `start/end`, `start/period` or `period/end`.
absl::StatusOr<Interval> parse_interval(std::string_view text);

/// Text that the functions above read back as the same value.
std::string format_period(const Period& period);
std::string format_interval(const Interval& interval);

}  // namespace laneway::druid
