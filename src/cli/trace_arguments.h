#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "cli/subcommand.h"
#include "replay/trace.h"

namespace laneway::cli {

/// The arguments that say which log to read, and how.
struct TraceArguments {
  /// Declares them. Parsing writes to this object, so it must stay where it is.
  void add_to(CLI::App& command);

  std::string path;
  replay::TraceOptions reading;
};

/// A number of slots or processors.
absl::StatusOr<std::int64_t> parse_capacity(std::string_view text);

}  // namespace laneway::cli
