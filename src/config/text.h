#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "laneway/detail/base/utf8.h"

// Small readers of text. They take `std::string_view`, which some builds of Abseil do not.
namespace laneway::detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

inline absl::string_view absl_view(std::string_view text) { return {text.data(), text.size()}; }

inline std::string lower_case(std::string_view text) {
  return absl::AsciiStrToLower(absl_view(text));
}

inline bool same_letters(std::string_view a, std::string_view b) {
  // The sizes tell most words apart, with no call.
  return a.size() == b.size() && absl::EqualsIgnoreCase(absl_view(a), absl_view(b));
}

inline std::string_view without_padding(std::string_view text) {
  const absl::string_view stripped = absl::StripAsciiWhitespace(absl_view(text));
  return {stripped.data(), stripped.size()};
}

/// The items of "a, b", without their padding. Blank text has none.
inline std::vector<std::string> comma_list(std::string_view text) {
  if (without_padding(text).empty()) return {};
  std::vector<std::string> items = absl::StrSplit(absl_view(text), ',');
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

inline std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  return absl::SimpleAtoi(absl_view(text), &value) ? std::optional(value) : std::nullopt;
}

/// Never infinite or NaN.
inline std::optional<double> to_decimal(std::string_view text) {
  double value = 0;
  const bool parsed = absl::SimpleAtod(absl_view(text), &value);
  return parsed && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// Only "true" and "false", in any letter case.
inline std::optional<bool> to_boolean(std::string_view text) {
  if (same_letters(text, "true")) return true;
  return same_letters(text, "false") ? std::optional(false) : std::nullopt;
}

}  // namespace laneway::detail
