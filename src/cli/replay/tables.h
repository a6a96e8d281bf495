#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/replay/findings.h"

// The words and tables that the text and the page have in common.

namespace laneway::cli {

struct Table {
  using Cells = std::vector<std::string>;

  Cells header{};
  std::vector<Cells> rows{};
  /// How many columns hold words, at the left. The rest hold figures.
  std::size_t word_columns = 1;
};

/// Indented, with its columns lined up.
std::string table_text(Table table);

/// "12,345"
std::string readable_count(std::int64_t count);
/// To three digits: "85.5s", "1.2ms".
std::string readable_time(replay::Seconds time);
/// "12.5%". Only none is "0%", and only all is "100%".
std::string readable_share(std::int64_t part, std::int64_t whole);

/// `lane low`
std::string title_of(const replay::LimitName& limit);
/// From "quickest" to "slowest".
std::string_view quarter_name(std::size_t quarter);
/// As the native format spells it.
std::string_view name_of(RuleAction action);

/// How many queries the trace has, over how long.
std::string describe_trace(const Findings& findings);
/// "ms", "ms, assumed" or "dates". Empty for a column with no measure.
std::string describe_unit(const replay::Column& column);
/// Which format was taken, and which column for what.
std::string describe_columns(const replay::Trace& trace);
/// Whether run times depend on the load, as a sentence.
std::string describe_model(const replay::Trace& trace);
std::string describe_outcome(const replay::Outcome& outcome);
std::string describe_sweep(const Findings& findings);
/// Names the smallest value that meets the goal. Empty if there is no goal.
std::string describe_verdict(const Findings& findings, const replay::Sweep& sweep);

/// A row for the total, each lane and each group.
Table limits_table(const replay::Outcome& outcome);
/// The commonest refusals; the rest share one last row.
Table refusals_table(const replay::Outcome& outcome);
/// A row for each quarter that has queries, the quickest first.
Table quarters_table(const replay::Outcome& outcome);
Table rules_table(const replay::Outcome& outcome);
/// A row for each quarter under each config.
Table quarters_comparison_table(const std::vector<ConfigRun>& runs);
/// A row for each config.
Table comparison_table(const Findings& findings);
Table sweep_table(const replay::Sweep& sweep);

}  // namespace laneway::cli
