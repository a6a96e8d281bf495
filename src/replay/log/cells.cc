#include "replay/log/cells.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "config/quantity.h"
#include "config/text.h"
#include "laneway/config/druid/iso8601.h"
#include "replay/syntax/keys.h"
#include "replay/syntax/scanning.h"

namespace laneway::replay {
namespace {

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool take_char(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

// Takes "12" or "12.5" off the front of `text`, and multiplies it by `scale`.
std::optional<std::int64_t> take_decimal(std::string_view& text, std::int64_t scale,
                                         char other_point = '.') {
  const std::string_view whole = take_digits(text);
  if (whole.empty() || whole.size() > 19) return std::nullopt;
  std::uint64_t count = 0;
  for (const char digit : whole) count = count * 10 + static_cast<unsigned>(digit - '0');
  std::int64_t value = 0;
  if (__builtin_mul_overflow(count, scale, &value)) return std::nullopt;
  if (!take_char(text, '.') && !take_char(text, other_point)) return value;

  double numerator = 0;
  double denominator = 1;
  for (const char digit : take_digits(text).substr(0, 15)) {
    numerator = numerator * 10 + (digit - '0');
    denominator *= 10;
  }
  const std::int64_t part = std::llround(numerator / denominator * static_cast<double>(scale));
  return __builtin_add_overflow(value, part, &value) ? std::nullopt : std::optional(value);
}

}  // namespace

std::optional<Duration> take_clock_time(std::string_view& text) {
  std::int64_t minutes = 0;
  const std::string_view hour = take_digits(text);
  if (hour.empty() || hour.size() > 4 || !take_char(text, ':')) return std::nullopt;
  for (const char digit : hour) minutes = minutes * 10 + (digit - '0');
  const std::string_view minute = take_digits(text);
  if (minute.size() != 2 || minute[0] > '5') return std::nullopt;
  minutes = minutes * 60 + (minute[0] - '0') * 10 + (minute[1] - '0');

  const std::optional<std::int64_t> rest =
      take_char(text, ':') ? take_decimal(text, second.size, ',') : 0;
  if (!rest || *rest >= 61 * second.size) return std::nullopt;
  return std::chrono::minutes(minutes) + Duration(*rest);
}

std::optional<Unit> time_unit(std::string_view word) {
  struct Spellings {
    Unit unit;
    std::array<std::string_view, 4> words;
  };
  static constexpr auto units = std::to_array<Spellings>({
      {{"ns", 1}, {"nsec", "nanos", "nanosecond", "nanoseconds"}},
      {microsecond, {"usec", "micros", "µs", "microseconds"}},
      {millisecond, {"msec", "millis", "millisecond", "milliseconds"}},
      {second, {"sec", "secs", "second", "seconds"}},
      {{"min", 60 * second.size}, {"mins", "minute", "minutes"}},
      {{"h", 3600 * second.size}, {"hr", "hrs", "hour", "hours"}},
      {{"d", 86400 * second.size}, {"day", "days"}},
  });
  if (word.empty()) return std::nullopt;
  for (const auto& [unit, words] : units) {
    if (word == unit.name || std::count(words.begin(), words.end(), word) > 0) return unit;
  }
  return std::nullopt;
}

std::optional<Unit> size_unit(std::string_view word) {
  if (word == "bytes") return byte;
  for (const char* name : {"B", "kB", "MB", "GB", "KiB", "MiB", "GiB"}) {
    if (word == absl::AsciiStrToLower(name)) {
      return Unit{name, detail::parse_bytes(std::string("1") + name)->count()};
    }
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_scaled(std::string_view text, std::int64_t scale) {
  std::string_view rest = text;
  if (const auto value = take_decimal(rest, scale); value && rest.empty()) return value;
  const std::optional<double> number = detail::to_decimal(text);
  if (!number) return std::nullopt;
  const long double value = static_cast<long double>(*number) * scale;
  if (std::abs(value) > 9.2e18L) return std::nullopt;
  return std::llround(value);
}

std::optional<Duration> parse_length(std::string_view text, Unit unit) {
  if (const auto count = parse_scaled(text, unit.size)) return Duration(*count);
  // With only one colon, it could be hours and minutes or minutes and seconds.
  if (std::count(text.begin(), text.end(), ':') == 2) {
    const std::optional<Duration> length = take_clock_time(text);
    return text.empty() ? length : std::nullopt;
  }
  if (text.starts_with("PT")) {
    const absl::StatusOr<Period> period = druid::parse_period(text);
    return period.ok() ? std::optional(absl::ToChronoNanoseconds(period->rest)) : std::nullopt;
  }
  const std::optional<absl::Duration> length = detail::parse_duration(text);
  return length ? std::optional(absl::ToChronoNanoseconds(*length)) : std::nullopt;
}

bool is_list(std::string_view text) {
  return text.ends_with(item_end) || (text.starts_with('[') && text.ends_with(']')) ||
         (text.starts_with('{') && text.ends_with('}'));
}

std::vector<std::string_view> parse_list(std::string_view text) {
  const bool is_exact = text.ends_with(item_end);
  if (!is_exact && is_list(text)) text = text.substr(1, text.size() - 2);
  std::vector<std::string_view> items;
  while (!text.empty()) {
    const std::size_t end = is_exact ? text.find(item_end) : text.find_first_of(",;|");
    std::string_view item = is_exact ? text.substr(0, end) : trimmed(text.substr(0, end));
    if (!is_exact && item.size() >= 2 && item.front() == item.back() &&
        (item[0] == '"' || item[0] == '\'')) {
      item = item.substr(1, item.size() - 2);
    }
    if (!item.empty()) items.push_back(item);
    text.remove_prefix(std::min(end, text.size() - 1) + 1);
  }
  return items;
}

}  // namespace laneway::replay
