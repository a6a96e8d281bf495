#pragma once

#include <functional>
#include <iosfwd>

#include "absl/status/status.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace laneway::cli {

struct Console {
  std::ostream& out;
  std::ostream& err;
  /// Set by `--json`: `out` takes one JSON document and nothing else.
  bool json = false;
};

/// Does a subcommand's work, once its arguments have been parsed. An error means a bad file.
using Action = std::function<absl::Status(const Console&)>;

// Each declares its arguments, and has a line in the table in command.cc.
Action define_check(CLI::App& command);
Action define_cluster(CLI::App& command);
Action define_explain(CLI::App& command);
Action define_recommend(CLI::App& command);
Action define_replay(CLI::App& command);

}  // namespace laneway::cli
