#pragma once

#include <string>

#include "cli/replay/findings.h"

// The report's pictures, as HTML.

namespace laneway::cli {

/// The style sheet's class for a config's colour.
std::string colour_of(const Findings& findings, const ConfigRun& run);
/// A config's colour and name.
std::string name_html(const Findings& findings, const ConfigRun& run);

/// Each quarter of the queries, under every config.
std::string quarter_bars(const Findings& findings);
/// Running and waiting queries over time.
std::string load_charts(const Findings& findings);
std::string waits_chart(const Findings& findings);
std::string refusal_bars(const Findings& findings);
/// Needs a sweep.
std::string sweep_charts(const Findings& findings);

}  // namespace laneway::cli
