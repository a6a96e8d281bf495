#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "replay/outcome.h"
#include "replay/sweep.h"
#include "replay/trace.h"

namespace laneway::cli {

/// What one config did to the trace.
struct ConfigRun {
  /// As it was given to `--config`.
  std::string name{};
  replay::Outcome outcome{};
  /// Has no points unless a sweep was asked for.
  replay::Sweep sweep{};
};

/// Everything that `laneway replay` reports.
struct Findings {
  std::string trace_name{};
  replay::Trace trace{};
  double speed = 1;
  std::vector<ConfigRun> runs{};
  std::optional<replay::SweepRange> range{};
  replay::SweepGoal goal{};
  std::vector<std::string> notes{};
};

nlohmann::ordered_json outcome_json(const replay::Outcome& outcome);

std::string findings_text(const Findings& findings);
std::string findings_json(const Findings& findings);
/// One page that needs no other file and runs no script.
std::string findings_html(const Findings& findings);

}  // namespace laneway::cli
