#include <fmt/format.h>

#include <algorithm>

#include "cli/replay/findings.h"
#include "cli/replay/tables.h"
#include "cli/report.h"

namespace laneway::cli {
namespace {

// fmt pads by the room that text takes on a terminal, but has no function to measure it.
std::size_t terminal_width(const std::string& text) {
  const std::size_t ample = 2 * text.size() + 1;
  return ample - (fmt::formatted_size("{:{}}", text, ample) - text.size());
}

}  // namespace

std::string table_text(Table table) {
  table.rows.insert(table.rows.begin(), table.header);
  std::vector<std::size_t> widths(table.header.size());
  for (const Table::Cells& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], terminal_width(row[i]));
    }
  }
  std::string text;
  for (const Table::Cells& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i < table.word_columns ? fmt::format("  {:<{}}", row[i], widths[i])
                                     : fmt::format("  {:>{}}", row[i], widths[i]);
    }
    text += '\n';
  }
  return text;
}

std::string findings_text(const Findings& findings) {
  std::string text =
      fmt::format("{}\n{}\n", describe_trace(findings), describe_columns(findings.trace));
  for (const ConfigRun& run : findings.runs) {
    text += fmt::format("\n{}: {}\n{}", printable(run.name), describe_outcome(run.outcome),
                        table_text(limits_table(run.outcome)));
    text += '\n' + table_text(quarters_table(run.outcome));
    if (!run.outcome.refusals.empty()) text += '\n' + table_text(refusals_table(run.outcome));
    if (!run.outcome.firings.empty()) text += '\n' + table_text(rules_table(run.outcome));
    if (!findings.range) continue;
    text += fmt::format("\n{}\n{}", describe_sweep(findings), table_text(sweep_table(run.sweep)));
    if (findings.goal.p99) text += describe_verdict(findings, run.sweep) + '\n';
  }
  if (findings.runs.size() > 1) {
    text += fmt::format("\nCompared\n{}\n{}", table_text(comparison_table(findings)),
                        table_text(quarters_comparison_table(findings.runs)));
  }

  text += '\n';
  for (const std::string& note : findings.notes) text += note + '\n';
  return text;
}

}  // namespace laneway::cli
