#include "cli/replay/tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cli/report.h"
#include "config/native/schema.h"
#include "config/quantity.h"

namespace laneway::cli {
namespace {

using Labelled = std::pair<Table::Cells, const replay::LimitFigures*>;

// Each row is its labels, then its figures.
Table figures_table(Table::Cells header, const std::vector<Labelled>& rows) {
  const bool some_never_start = std::any_of(
      rows.begin(), rows.end(), [](const Labelled& row) { return row.second->never_started > 0; });
  const bool some_stop = std::any_of(rows.begin(), rows.end(),
                                     [](const Labelled& row) { return row.second->stopped > 0; });
  Table table{.header = std::move(header)};
  table.header.insert(table.header.end(), {"queries", "admitted", "rejected"});
  if (some_never_start) table.header.emplace_back("never started");
  if (some_stop) table.header.emplace_back("stopped");
  table.header.insert(table.header.end(), {"waited", "peak running", "mean wait", "p50", "p99",
                                           "max", "mean latency", "p99 latency"});

  for (const auto& [labels, figures] : rows) {
    Table::Cells& cells = table.rows.emplace_back(labels);
    for (const std::int64_t count : {figures->queries(), figures->admitted, figures->rejected}) {
      cells.push_back(readable_count(count));
    }
    if (some_never_start) cells.push_back(readable_count(figures->never_started));
    if (some_stop) cells.push_back(readable_count(figures->stopped));
    cells.push_back(readable_count(figures->waited));
    cells.push_back(readable_count(figures->peak_running));
    const replay::WaitSummary& wait = figures->wait;
    for (const auto time :
         std::to_array<replay::Seconds>({wait.mean, wait.p50, wait.p99, wait.max})) {
      cells.push_back(figures->admitted > 0 ? readable_time(time) : "-");
    }
    for (const auto time : {figures->latency.mean, replay::Seconds(figures->latency.p99)}) {
      cells.push_back(figures->admitted > figures->stopped ? readable_time(time) : "-");
    }
  }
  return table;
}

std::string slots_of(const replay::LimitFigures& figures) {
  return figures.slots ? readable_count(*figures.slots) : "-";
}

std::string run_times_of(const replay::Quarter& quarter) {
  return fmt::format("{} to {}", readable_time(quarter.shortest), readable_time(quarter.longest));
}

}  // namespace

std::string readable_count(std::int64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string readable_time(replay::Seconds time) {
  struct Scale {
    std::string_view unit;
    double seconds;
  };
  static constexpr auto scales = std::to_array<Scale>(
      {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}});
  if (time == replay::Seconds()) return "0";
  for (const auto& [unit, seconds] : scales) {
    const double amount = time.count() / seconds;
    if (amount < (seconds > 1 ? 120 : 999.5)) return fmt::format("{:.3g}{}", amount, unit);
  }
  return fmt::format("{:.1f}d", time / std::chrono::days(1));
}

std::string readable_share(std::int64_t part, std::int64_t whole) {
  if (part == 0 || part == whole) return part == 0 ? "0%" : "100%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (percent < 0.1 || percent > 99.9) return percent < 0.1 ? "<0.1%" : ">99.9%";
  return fmt::format("{:.1f}%", percent);
}

std::string title_of(const replay::LimitName& limit) {
  return title_of(detail::LimitNode{.kind = limit.kind, .name = limit.name});
}

std::string_view quarter_name(std::size_t quarter) {
  return std::to_array({"quickest", "second", "third", "slowest"}).at(quarter);
}

std::string_view name_of(RuleAction action) {
  return detail::native::names(detail::native::Of<RuleAction>())[static_cast<std::size_t>(action)];
}

std::string describe_trace(const Findings& findings) {
  const std::vector<replay::Row>& rows = findings.trace.rows;
  return fmt::format("{}: {} {} arriving over {}{}", printable(findings.trace_name),
                     readable_count(std::ssize(rows)), rows.size() == 1 ? "query" : "queries",
                     readable_time(rows.back().arrival),
                     findings.speed == 1 ? "" : fmt::format(", at {}x speed", findings.speed));
}

std::string describe_unit(const replay::Column& column) {
  if (column.facts().measure == replay::Measure::none) return "";
  if (column.form == replay::Form::date) return "dates";
  const replay::UnitOrigin origin = column.unit_origin;
  return fmt::format("{}{}", column.unit.name,
                     origin == replay::UnitOrigin::assumed     ? ", assumed"
                     : origin == replay::UnitOrigin::end_times ? ", by the end times"
                                                               : "");
}

std::string describe_columns(const replay::Trace& trace) {
  std::vector<std::string> parts;
  for (const replay::Column& column : trace.columns) {
    parts.push_back(fmt::format("{} = {}", column.facts().name, printable(column.name)));
    if (const std::string unit = describe_unit(column); !unit.empty()) {
      parts.back() += fmt::format(" ({})", unit);
    }
  }
  return fmt::format("Read as {}. Columns: {}", trace.format->title, fmt::join(parts, ", "));
}

std::string describe_model(const replay::Trace& trace) {
  if (!trace.machine) {
    return "Run times are taken as given and do not stretch with load; --processors makes them.";
  }
  const std::int64_t count = trace.machine->processors;
  return fmt::format(
      "Running queries share {} processor{}, and logged run times are corrected for their load.",
      readable_count(count), count == 1 ? "" : "s");
}

std::string describe_outcome(const replay::Outcome& outcome) {
  return fmt::format("finished after {}, with at most {} waiting", readable_time(outcome.length),
                     readable_count(outcome.peak_waiting));
}

std::string describe_sweep(const Findings& findings) {
  const std::optional<replay::LimitName>& watched = findings.goal.watched;
  return fmt::format("Sweep of {}{}", title_of(findings.range->limit),
                     watched ? ", watching " + title_of(*watched) : "");
}

std::string describe_verdict(const Findings& findings, const replay::Sweep& sweep) {
  const replay::SweepGoal& goal = findings.goal;
  if (!goal.p99) return "";
  const std::string wanted = fmt::format(
      "a p99 wait of at most {} and {} refused",
      detail::format_duration(absl::FromChrono(*goal.p99)),
      goal.max_refused == Percent() ? "none"
                                    : "at most " + detail::format_percent(goal.max_refused));
  const std::optional<std::int64_t> value = sweep.smallest();
  if (!value) return fmt::format("No value that was tried gives {}.", wanted);
  return fmt::format("The smallest max_concurrency tried that gives {} is {}.", wanted, *value);
}

Table limits_table(const replay::Outcome& outcome) {
  std::vector<Labelled> rows;
  for (const replay::LimitFigures& figures : outcome.limits) {
    rows.push_back({{title_of(figures.limit), slots_of(figures)}, &figures});
  }
  return figures_table({"limit", "slots"}, rows);
}

Table quarters_table(const replay::Outcome& outcome) {
  std::vector<Labelled> rows;
  for (std::size_t i = 0; i < replay::quarter_count; ++i) {
    const replay::Quarter& quarter = outcome.quarters[i];
    if (quarter.figures.queries() == 0) continue;
    rows.push_back({{std::string(quarter_name(i)), run_times_of(quarter)}, &quarter.figures});
  }
  return figures_table({"quarter", "run times"}, rows);
}

Table quarters_comparison_table(const std::vector<ConfigRun>& runs) {
  std::vector<Labelled> rows;
  for (std::size_t i = 0; i < replay::quarter_count; ++i) {
    for (const ConfigRun& run : runs) {
      const replay::LimitFigures& figures = run.outcome.quarters[i].figures;
      if (figures.queries() == 0) continue;
      rows.push_back({{std::string(quarter_name(i)), printable(run.name)}, &figures});
    }
  }
  Table table = figures_table({"quarter", "config"}, rows);
  table.word_columns = 2;
  return table;
}

Table refusals_table(const replay::Outcome& outcome) {
  constexpr std::size_t most_rows = 10;
  Table table{.header = {"refused by", "reason", "queries", "share"}, .word_columns = 2};
  std::int64_t unlisted = outcome.total().rejected;
  const auto add_row = [&](const std::string& limit, std::string_view reason, std::int64_t count) {
    table.rows.push_back({limit, std::string(reason), readable_count(count),
                          readable_share(count, outcome.total().queries())});
    unlisted -= count;
  };
  for (const auto& [limit, reason, count] : outcome.refusals) {
    if (table.rows.size() < most_rows) add_row(title_of(limit), to_string(reason), count);
  }
  if (unlisted > 0) add_row("others", "-", unlisted);
  return table;
}

Table rules_table(const replay::Outcome& outcome) {
  Table table{.header = {"rule", "action", "fired"}, .word_columns = 2};
  for (const auto& [rule, action, count] : outcome.firings) {
    table.rows.push_back({rule.empty() ? "-" : printable(rule), std::string(name_of(action)),
                          readable_count(count)});
  }
  return table;
}

Table comparison_table(const Findings& findings) {
  std::vector<Labelled> rows;
  for (const ConfigRun& run : findings.runs) {
    rows.push_back({{printable(run.name), slots_of(run.outcome.total())}, &run.outcome.total()});
  }
  return figures_table({"config", "slots"}, rows);
}

Table sweep_table(const replay::Sweep& sweep) {
  std::vector<Labelled> rows;
  for (const replay::SweepPoint& point : sweep.points) {
    rows.push_back({{readable_count(point.value)}, &point.figures});
  }
  Table table = figures_table({"slots"}, rows);
  table.word_columns = 0;
  return table;
}

}  // namespace laneway::cli
