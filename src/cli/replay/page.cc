#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "cli/replay/chart.h"
#include "cli/replay/findings.h"
#include "cli/replay/page_charts.h"
#include "cli/replay/page_style.h"
#include "cli/replay/tables.h"
#include "cli/report.h"

namespace laneway::cli {
namespace {

std::string paragraph(std::string_view text) {
  return fmt::format("<p>{}</p>\n", escape_html(text));
}

// Each of `colours` marks a row. A figure carries its title, which a narrow screen shows above it.
std::string table_html(const Table& table, const std::vector<std::string>& colours = {}) {
  std::string html = "<table><tr class=titles>";
  for (std::size_t i = 0; i < table.header.size(); ++i) {
    html += fmt::format("<th{}>{}</th>", i < table.word_columns ? " class=word" : "",
                        escape_html(table.header[i]));
  }
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    html += "</tr>\n<tr>";
    for (std::size_t i = 0; i < table.rows[row].size(); ++i) {
      const std::string& cell = table.rows[row][i];
      html += fmt::format(
          "<td {}>{}</td>",
          i < table.word_columns ? "class=word"
                                 : fmt::format(R"(data-title="{}")", escape_html(table.header[i])),
          i == 0 && !colours.empty() ? keyed_html(colours[row], cell) : escape_html(cell));
    }
  }
  return html + "</tr></table>\n";
}

std::string folded_html(std::string_view summary, const Table& table) {
  if (table.rows.empty()) return "";
  return fmt::format("<details><summary>{}</summary>{}</details>", summary, table_html(table));
}

std::string sweep_section(const Findings& findings) {
  std::string answers;
  std::string tables;
  for (const ConfigRun& run : findings.runs) {
    if (const std::string verdict = describe_verdict(findings, run.sweep); !verdict.empty()) {
      answers +=
          fmt::format("<p>{}: <b>{}</b></p>", name_html(findings, run), escape_html(verdict));
    }
    tables += folded_html("Every value under " + escape_html(printable(run.name)),
                          sweep_table(run.sweep));
  }
  return fmt::format(
      "<section id=sweep><h2>{}</h2>\n<div class=card>{}{}</div><div "
      "class=charts>{}</div></section>\n",
      escape_html(describe_sweep(findings)), answers, tables, sweep_charts(findings));
}

std::string totals_html(const Findings& findings) {
  std::vector<std::string> colours;
  for (const ConfigRun& run : findings.runs) colours.push_back(colour_of(findings, run));
  return table_html(comparison_table(findings), colours) +
         folded_html("By quarter", quarters_comparison_table(findings.runs));
}

// After the total come those with the largest share not admitted, then the longest p99 wait.
Table worst_limits_first(const replay::Outcome& outcome) {
  const auto badness = [&](std::size_t i) {
    const replay::LimitFigures& limit = outcome.limits[i];
    const auto lost = static_cast<double>(limit.queries() - limit.admitted);
    return std::tuple(lost > 0 ? lost / static_cast<double>(limit.queries()) : 0, limit.wait.p99,
                      limit.queries());
  };
  std::vector<std::size_t> order(outcome.limits.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin() + 1, order.end(),
                   [&](std::size_t a, std::size_t b) { return badness(a) > badness(b); });
  Table table = limits_table(outcome);
  std::vector<Table::Cells> rows = std::exchange(table.rows, {});
  for (const std::size_t i : order) table.rows.push_back(std::move(rows[i]));
  return table;
}

std::string limits_html(const Findings& findings, const ConfigRun& run) {
  constexpr std::ptrdiff_t most_unfolded = 8;
  const replay::Outcome& outcome = run.outcome;
  Table worst = worst_limits_first(outcome);
  Table others{.header = worst.header};
  if (std::ssize(worst.rows) > most_unfolded) {
    others.rows.assign(worst.rows.begin() + most_unfolded, worst.rows.end());
    worst.rows.resize(most_unfolded);
  }
  return fmt::format(
      "<div class=card><h3>{} <span>{}</span></h3>{}{}{}{}</div>\n", name_html(findings, run),
      escape_html(describe_outcome(outcome)), table_html(worst),
      folded_html(readable_count(std::ssize(others.rows)) + " more", others),
      folded_html("Refusals", refusals_table(outcome)), folded_html("Rules", rules_table(outcome)));
}

}  // namespace

std::string findings_html(const Findings& findings) {
  std::string notes;
  for (const std::string& note : findings.notes) notes += paragraph(note);
  std::string limits;
  for (const ConfigRun& run : findings.runs) limits += limits_html(findings, run);

  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Replay of {name}</title>
<style>{style}</style>
</head>
<body>
<header><h1>Laneway replay</h1>{trace}{notes}</header>
{sweep}<section id=quarters><h2>From quick queries to slow <span>the same ones under each config</span></h2>
<div class=quarters>{quarters}</div></section>
<section id=load class=charts>{load}</section>
<section id=totals><h2>All queries</h2><div class=card>{totals}</div>
<div class=charts>{waits}{refusals}</div></section>
<section id=limits><h2>Lanes and groups <span>worst first, by share not admitted and then p99 wait</span></h2>
{limits}</section>
<footer class=soft>{columns}</footer>
</body>
</html>
)",
      fmt::arg("name", escape_html(printable(findings.trace_name))), fmt::arg("style", page_style),
      fmt::arg("trace", paragraph(describe_trace(findings))), fmt::arg("notes", notes),
      fmt::arg("sweep", findings.range ? sweep_section(findings) : ""),
      fmt::arg("quarters", quarter_bars(findings)), fmt::arg("load", load_charts(findings)),
      fmt::arg("totals", totals_html(findings)), fmt::arg("waits", waits_chart(findings)),
      fmt::arg("refusals", refusal_bars(findings)), fmt::arg("limits", limits),
      fmt::arg("columns", paragraph(describe_columns(findings.trace))));
}

}  // namespace laneway::cli
