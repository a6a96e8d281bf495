#pragma once

// Needs the library laneway::config.

#include <string_view>

#include "absl/status/statusor.h"
#include "laneway/selector.h"

namespace laneway {

/// A pattern in Java's syntax that matches whole texts. Its named groups, `(?<name>...)`, are
/// variables for group templates. The work for a match is bounded by the text's length times the
/// regex's; a text that would take more does not match.
absl::StatusOr<Pattern> regex_pattern(std::string_view regex);

}  // namespace laneway
