#include "laneway/config/druid/iso8601.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "config/message.h"
#include "config/quantity.h"
#include "config/status_macros.h"

namespace laneway::druid {
namespace {

struct PeriodUnit {
  char letter;
  std::int64_t months;
  absl::Duration length;
};

constexpr std::array<PeriodUnit, 4> date_units = {
    {{'Y', 12, {}}, {'M', 1, {}}, {'W', 0, absl::Hours(7 * 24)}, {'D', 0, absl::Hours(24)}}};
constexpr std::array<PeriodUnit, 3> time_units = {
    {{'H', 0, absl::Hours(1)}, {'M', 0, absl::Minutes(1)}, {'S', 0, absl::Seconds(1)}}};

// Adds the fields of `text`, such as "1Y2M", to `period`. They must come in the order of `units`.
bool add_period_fields(std::string_view text, std::span<const PeriodUnit> units, Period& period) {
  for (const PeriodUnit& unit : units) {
    const std::size_t end = text.find_first_not_of("0123456789-.");
    if (end == std::string_view::npos || text[end] != unit.letter) continue;
    const std::string number(text.substr(0, end));
    text.remove_prefix(end + 1);
    if (unit.letter == 'S') {
      absl::Duration seconds;
      if (!absl::ParseDuration(number + "s", &seconds)) return false;
      period.rest += seconds;
      continue;
    }
    std::int32_t count = 0;
    if (!absl::SimpleAtoi(number, &count)) return false;
    const std::int64_t months = period.months + count * unit.months;
    if (std::abs(months) > std::numeric_limits<std::int32_t>::max()) return false;
    period = {static_cast<std::int32_t>(months), period.rest + count * unit.length};
  }
  return text.empty() && absl::AbsDuration(period.rest) != absl::InfiniteDuration();
}

bool is_period_text(std::string_view text) {
  return text.starts_with('P') || text.starts_with('p');
}

}  // namespace

absl::StatusOr<absl::Time> parse_time(std::string_view text) {
  constexpr std::array<const char*, 9> formats = {"%Y-%m-%dT%H:%M:%E*S%Ez",
                                                  "%Y-%m-%d",
                                                  "%Y-%m-%dT%H:%M:%E*S",
                                                  "%Y-%m-%dT%H:%M%Ez",
                                                  "%Y-%m-%dT%H:%M",
                                                  "%Y-%m-%dT%H%Ez",
                                                  "%Y-%m-%dT%H",
                                                  "%Y-%m",
                                                  "%Y"};
  // "%Y" alone would read 01-02-24 and 20240201 as years.
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const std::size_t year_size = std::min(digits.find_first_not_of("0123456789"), digits.size());
  if (year_size == 4 || (year_size > 4 && digits.substr(year_size).starts_with('-'))) {
    const std::string upper = absl::AsciiStrToUpper(std::string(text));
    for (const char* format : formats) {
      if (absl::Time time; absl::ParseTime(format, upper, &time, nullptr)) return time;
    }
  }
  return detail::wrong_text("a time such as 2024-06-01 or 2024-06-01T12:00:00Z", text);
}

absl::StatusOr<Period> parse_period(std::string_view text) {
  const std::string upper = absl::AsciiStrToUpper(std::string(text));
  const std::size_t time = std::min(upper.find('T'), upper.size());
  Period period;
  if (upper.starts_with('P') && upper != "P" && !upper.ends_with('T') &&
      add_period_fields(upper.substr(1, time - 1), date_units, period) &&
      add_period_fields(upper.substr(std::min(time + 1, upper.size())), time_units, period)) {
    return period;
  }
  return detail::wrong_text("a period such as P1M, P7D or PT12H", text);
}

absl::StatusOr<Interval> parse_interval(std::string_view text) {
  if (std::count(text.begin(), text.end(), '/') != 1) {
    return detail::wrong_text("an interval such as 2024-01-01/2024-02-01", text);
  }
  const std::string_view first = text.substr(0, text.find('/'));
  const std::string_view second = text.substr(first.size() + 1);
  Interval interval;
  if (is_period_text(first)) {
    LANEWAY_ASSIGN_OR_RETURN(const Period length, parse_period(first));
    LANEWAY_ASSIGN_OR_RETURN(interval.end, parse_time(second));
    interval.start = length.before(interval.end);
  } else if (is_period_text(second)) {
    LANEWAY_ASSIGN_OR_RETURN(interval.start, parse_time(first));
    LANEWAY_ASSIGN_OR_RETURN(const Period length, parse_period(second));
    interval.end = Period{-length.months, -length.rest}.before(interval.start);
  } else {
    LANEWAY_ASSIGN_OR_RETURN(interval.start, parse_time(first));
    LANEWAY_ASSIGN_OR_RETURN(interval.end, parse_time(second));
  }
  if (interval.end < interval.start) return detail::wrong_text("the start before the end", text);
  return interval;
}

std::string format_period(const Period& period) {
  std::string date;
  std::string time;
  const auto append = [](std::string& text, std::int64_t count, char letter) {
    if (count != 0) text += fmt::format("{}{}", count, letter);
  };
  absl::Duration rest = period.rest;
  append(date, period.months / 12, 'Y');
  append(date, period.months % 12, 'M');
  append(date, absl::IDivDuration(rest, absl::Hours(24), &rest), 'D');
  append(time, absl::IDivDuration(rest, absl::Hours(1), &rest), 'H');
  append(time, absl::IDivDuration(rest, absl::Minutes(1), &rest), 'M');
  if (rest != absl::ZeroDuration() || (date.empty() && time.empty())) {
    time += detail::format_decimal(absl::ToDoubleSeconds(rest), 9) + 'S';
  }
  return fmt::format("P{}{}{}", date, time.empty() ? "" : "T", time);
}

std::string format_interval(const Interval& interval) {
  const auto format = [](absl::Time time) {
    return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
  };
  return format(interval.start) + '/' + format(interval.end);
}

}  // namespace laneway::druid
