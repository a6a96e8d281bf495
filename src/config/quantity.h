#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "laneway/query.h"
#include "laneway/units.h"

// Numbers with units, as people write them. Units take any letter case and may follow a space.
// Whatever a `format_` function writes, its `parse_` function reads back exactly.

namespace laneway::detail {

/// What "kB", "MB", "GB", "TB" and "PB" are powers of. "KiB" and the like are always binary.
enum class Kilobyte : std::uint16_t { decimal = 1000, binary = 1024 };

/// "2GiB", "1.5 GB"
std::optional<Bytes> parse_bytes(std::string_view text, Kilobyte kilobyte = Kilobyte::decimal);
std::string format_bytes(Bytes bytes);

/// "45%", "0.5%"
std::optional<Percent> parse_percent(std::string_view text);
std::string format_percent(Percent percent);

/// With no exponent and no trailing zeros. `most_places` is positive.
std::string format_decimal(double number, int most_places);

/// "250ms", "1h30m", "7d", "forever"
std::optional<absl::Duration> parse_duration(std::string_view text);
std::string format_duration(absl::Duration duration);

/// A duration that may also have years and months: "1y 6mo".
std::optional<Period> parse_period(std::string_view text);
std::string format_period(Period period);

}  // namespace laneway::detail
