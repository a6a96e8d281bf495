#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "config/sql/report.h"
#include "config/sql/statement.h"
#include "laneway/config/drill.h"

namespace laneway::detail {

/// A member of `DrillOptions`, and its range.
template <class Value>
struct DrillField {
  Value DrillOptions::*member;
  Value min{};
  Value max{};
};

/// One field of `DrillOptions`, as statements see it.
struct DrillOption {
  std::string_view name;
  std::variant<DrillField<bool>, DrillField<std::int64_t>, DrillField<double>> field;
  /// Whether it sizes what every connection shares, so that no session has a value of its own.
  bool shared = false;

  [[nodiscard]] DrillValue get(const DrillOptions& options) const;
  /// A value of another type is ignored.
  void set(DrillOptions& options, DrillValue value) const;
  [[nodiscard]] std::string print(const DrillOptions& options) const;
  /// Checks the type and the range.
  absl::StatusOr<DrillValue> parse(const SqlText& value, Notes& notes) const;
};

std::span<const DrillOption> drill_options();
std::span<const std::string_view> drill_option_names();
absl::StatusOr<const DrillOption*> find_drill_option(const SqlText& name);

}  // namespace laneway::detail
