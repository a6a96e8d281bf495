#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "config/sql/report.h"
#include "config/sql/statement.h"
#include "laneway/config/doris.h"

namespace laneway::detail {

/// What Doris writes for a concurrency that has no limit.
inline constexpr std::int64_t doris_int_max = std::numeric_limits<std::int32_t>::max();

/// One field of `DorisProperties`, as statements see it.
struct DorisProperty {
  /// Unless it is `laneway`, the property is also an attribute of the group.
  enum class Enforcer : std::uint8_t { laneway, checkpoints, host };

  std::string_view name;
  /// Unset if both editions have it.
  std::optional<DorisEdition> edition;
  Enforcer enforcer;
  /// What SHOW prints while it is unset.
  std::string_view shown_unset;

  /// Unless `text` is valid, changes nothing and describes what would be.
  std::optional<std::string> (*set)(DorisProperties& properties, std::string_view text);
  /// As SHOW prints it, or nothing if it is unset.
  std::optional<std::string> (*get)(const DorisProperties& properties);
};

/// In the order of SHOW's columns.
std::span<const DorisProperty> doris_properties();

/// Whether a property that only this edition has is set.
bool uses_edition(const DorisProperties& properties, DorisEdition edition);

/// The same properties with both watermarks set. Their defaults are the percent edition's if the
/// catalog or the group is of it.
DorisProperties with_watermarks(DorisProperties properties, DorisEdition edition);

/// Applies `changes`, and checks each and the whole. After an error, `properties` is half changed.
absl::Status change_properties(DorisProperties& properties, const SqlProperties& changes,
                               DorisEdition edition, Notes& notes);

/// How many tags a group or a backend may have.
inline constexpr std::size_t max_tags = 16;

/// A letter, then up to 63 letters, digits, `_` and `-`: the rule for groups and tags.
bool is_doris_name(std::string_view name);
inline constexpr std::size_t max_doris_name_size = 64;
inline constexpr std::string_view doris_name_rule =
    "a letter and then up to 63 letters, digits, \"_\" or \"-\"";

}  // namespace laneway::detail
