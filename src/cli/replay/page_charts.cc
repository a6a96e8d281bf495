#include "cli/replay/page_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "cli/replay/chart.h"
#include "cli/replay/page_style.h"
#include "cli/replay/tables.h"
#include "cli/report.h"

namespace laneway::cli {
namespace {

using replay::Seconds;

/// Running or waiting.
struct LoadKind {
  std::string_view title;
  double replay::Load::*mean;
  std::int64_t replay::Load::*peak;
};

/// Equal spans of time that cover every config's replay.
struct Columns {
  explicit Columns(const Findings& findings) {
    constexpr double most_columns = 150;
    Seconds length{};
    for (const ConfigRun& run : findings.runs) {
      width = std::max(width, run.outcome.load_step);
      length = std::max(length, run.outcome.load_step * std::ssize(run.outcome.load));
    }
    // The configs' steps differ by powers of two, so a multiple of the widest splits none.
    width *= std::ceil(length / width / most_columns);
    count = static_cast<std::size_t>(std::ceil(length / width - 1e-6));
  }

  [[nodiscard]] Seconds start_of(std::size_t column) const {
    return width * static_cast<double>(column);
  }

  Seconds width{};
  std::size_t count = 0;
};

std::string span_label(const Findings& findings, const Columns& columns, std::size_t column) {
  const Seconds from = columns.start_of(column);
  const Seconds to = from + columns.width;
  if (!findings.trace.start) return fmt::format("{} to {}", readable_time(from), readable_time(to));
  const auto time = [&](Seconds since) {
    return *findings.trace.start + absl::Seconds(since.count());
  };
  return fmt::format("{}, {} to {}", day_label(time(from)),
                     clock_label(time(from), columns.width.count()),
                     clock_label(time(to), columns.width.count()));
}

// Adds a config's lines and its part of each readout, and returns its peak.
std::int64_t add_load(Chart& chart, const Findings& findings, const ConfigRun& run,
                      const LoadKind& kind, const Columns& columns) {
  const std::vector<replay::Load>& loads = run.outcome.load;
  const auto steps = static_cast<std::size_t>(std::llround(columns.width / run.outcome.load_step));
  Series means{.colour = colour_of(findings, run), .style = Series::Style::area};
  Series peaks{.colour = means.colour};
  std::int64_t highest = 0;
  for (std::size_t i = 0; i < columns.count; ++i) {
    std::int64_t peak = 0;
    double mean = 0;
    for (std::size_t step = i * steps; step < std::min((i + 1) * steps, loads.size()); ++step) {
      peak = std::max(peak, loads[step].*kind.peak);
      mean += loads[step].*kind.mean / static_cast<double>(steps);
    }
    for (const Seconds edge : {columns.start_of(i), columns.start_of(i + 1)}) {
      means.points.push_back({edge.count(), mean});
      peaks.points.push_back({edge.count(), static_cast<double>(peak)});
    }
    chart.readouts[i].lines.push_back(
        {means.colour,
         fmt::format("peak {}, mean {:.{}f}", readable_count(peak), mean, mean < 10 ? 2 : 0)});
    highest = std::max(highest, peak);
  }
  peaks.legend = fmt::format("{}: peak {}", printable(run.name), readable_count(highest));
  chart.series.insert(chart.series.end(), {means, peaks});
  return highest;
}

Chart load_chart(const Findings& findings, const LoadKind& kind) {
  const Columns columns(findings);
  const double length = columns.start_of(columns.count).count();
  const std::optional<absl::Time>& start = findings.trace.start;
  Chart chart{
      .title = std::string(kind.title),
      .subtitle = "peak as a line, mean shaded; " +
                  (start ? absl::FormatTime("UTC, from %Y-%m-%d", *start, absl::UTCTimeZone())
                         : "since the first query"),
      .x = start ? Axis::clock(*start, length) : Axis::elapsed(length)};
  for (std::size_t i = 0; i < columns.count; ++i) {
    chart.readouts.push_back(
        {(columns.start_of(i) + columns.width / 2).count(), span_label(findings, columns, i)});
  }
  std::int64_t highest = 0;
  for (const ConfigRun& run : findings.runs) {
    highest = std::max(highest, add_load(chart, findings, run, kind, columns));
  }
  chart.y = Axis::counts(static_cast<double>(highest));
  return chart;
}

Chart wait_chart(const Findings& findings) {
  Chart chart{.title = "Waits",
              .subtitle = "share of all queries that started within a time",
              .y = Axis::percentages()};
  const auto queries = static_cast<double>(findings.trace.rows.size());
  double shortest = HUGE_VAL;
  double longest = 0;
  for (const ConfigRun& run : findings.runs) {
    const std::vector<std::int64_t>& started = run.outcome.wait_curve.started;
    Series series{.colour = colour_of(findings, run), .legend = printable(run.name)};
    for (std::size_t i = 0; i < started.size(); ++i) {
      const double wait = replay::WaitCurve::wait_at(i).count();
      series.points.push_back({wait, 100 * static_cast<double>(started[i]) / queries});
      // The axis starts where a curve first rises visibly.
      if (series.points.back().y > series.points.front().y + 0.5)
        shortest = std::min(shortest, wait);
    }
    series.points.push_back({HUGE_VAL, series.points.back().y});
    chart.series.push_back(std::move(series));
    longest = std::max(longest, Seconds(run.outcome.total().wait.max).count());
  }
  chart.x = Axis::waits(std::min(shortest, longest), longest);
  for (Series& series : chart.series) {
    const auto is_shown = [&](const Series::Point& point) {
      return point.x > chart.x.least * 1.01;
    };
    const auto first = std::find_if(series.points.begin(), series.points.end(), is_shown);
    if (first != series.points.begin()) series.points.erase(series.points.begin(), first - 1);
  }
  for (std::size_t i = 0; replay::WaitCurve::wait_at(i).count() < chart.x.most * 1.01; i += 2) {
    const Seconds wait = replay::WaitCurve::wait_at(i);
    if (wait.count() < chart.x.least * 0.99) continue;
    Readout& readout =
        chart.readouts.emplace_back(Readout{wait.count(), "within " + readable_time(wait)});
    for (const ConfigRun& run : findings.runs) {
      const std::vector<std::int64_t>& started = run.outcome.wait_curve.started;
      readout.lines.push_back(
          {colour_of(findings, run), readable_share(started[std::min(i, started.size() - 1)],
                                                    std::ssize(findings.trace.rows))});
    }
  }
  return chart;
}

// Its p99 wait against the first config's. Empty where a ratio would say nothing.
std::string ratio_html(const replay::LimitFigures& figures, const replay::LimitFigures& first) {
  constexpr double least_worth_telling = 1.1;
  const Seconds wait = figures.wait.p99;
  const Seconds base = first.wait.p99;
  if (wait == Seconds() || base == Seconds()) return "";
  const double ratio = std::max(wait / base, base / wait);
  if (ratio < least_worth_telling) return "";
  // A shorter wait is no plain gain if fewer queries finish, nor a longer one a loss if more do.
  const auto more_finish =
      (figures.admitted - figures.stopped) <=> (first.admitted - first.stopped);
  const char* tone = wait < base ? (std::is_lt(more_finish) ? "soft" : "good")
                                 : (std::is_gt(more_finish) ? "soft" : "bad");
  return fmt::format(
      " <b class={}>{}x {}</b>", tone,
      ratio < 10 ? fmt::format("{:.1f}", ratio) : readable_count(std::llround(ratio)),
      wait < base ? "shorter" : "longer");
}

// A wait of `longest` gets a whole bar.
std::string quarter_html(const Findings& findings, std::size_t index, Seconds longest) {
  const replay::Quarter& first = findings.runs.front().outcome.quarters[index];
  if (first.figures.queries() == 0) return "";
  std::string html;
  for (const ConfigRun& run : findings.runs) {
    const replay::LimitFigures& figures = run.outcome.quarters[index].figures;
    html += fmt::format("<div class=run><p>{}</p>", name_html(findings, run));
    if (figures.admitted > 0) {
      html += fmt::format(
          R"(<p>p99 wait <b>{}</b>{}</p><div class="bar {}" style="width:{:.1f}%"></div>)"
          "<p class=soft><span>mean wait {},</span> <span>p99 latency {}</span></p>",
          readable_time(figures.wait.p99), ratio_html(figures, first.figures),
          colour_of(findings, run), 100 * (figures.wait.p99 / longest),
          readable_time(figures.wait.mean),
          figures.admitted > figures.stopped ? readable_time(figures.latency.p99) : "-");
    }
    // Refusing or stopping queries shortens the waits of the rest.
    for (const auto& [count, fate] :
         {std::pair(figures.queries() - figures.admitted, "not admitted"),
          std::pair(figures.stopped, "stopped")}) {
      if (count == 0) continue;
      html += fmt::format("<p class=bad>{} {}</p>",
                          escape_html(readable_share(count, figures.queries())), fate);
    }
    html += "</div>";
  }
  std::string runs = readable_time(first.shortest);
  if (const std::string most = readable_time(first.longest); most != runs) runs += " to " + most;
  return fmt::format(
      "<figure><figcaption><b>The {} quarter</b> <span>runs of {}</span></figcaption>{}</figure>\n",
      quarter_name(index), runs, html);
}

}  // namespace

std::string colour_of(const Findings& findings, const ConfigRun& run) {
  return fmt::format("c{}",
                     static_cast<std::size_t>(&run - findings.runs.data()) % page_colour_count);
}

std::string name_html(const Findings& findings, const ConfigRun& run) {
  return keyed_html(colour_of(findings, run), printable(run.name));
}

std::string quarter_bars(const Findings& findings) {
  Duration longest(1);
  for (const ConfigRun& run : findings.runs) {
    for (const replay::Quarter& quarter : run.outcome.quarters) {
      longest = std::max(longest, quarter.figures.wait.p99);
    }
  }
  std::string html;
  for (std::size_t i = 0; i < replay::quarter_count; ++i)
    html += quarter_html(findings, i, longest);
  return html;
}

std::string load_charts(const Findings& findings) {
  using replay::Load;
  return load_chart(findings, {"Running", &Load::running, &Load::peak_running}).html() +
         load_chart(findings, {"Waiting", &Load::waiting, &Load::peak_waiting}).html();
}

std::string waits_chart(const Findings& findings) { return wait_chart(findings).html(); }

std::string refusal_bars(const Findings& findings) {
  constexpr std::size_t most_bars = 4;
  std::int64_t most = 1;
  for (const ConfigRun& run : findings.runs) {
    if (!run.outcome.refusals.empty()) most = std::max(most, run.outcome.refusals.front().count);
  }
  std::string html;
  for (const ConfigRun& run : findings.runs) {
    const std::vector<replay::Refusals>& refusals = run.outcome.refusals;
    if (refusals.empty()) {
      html +=
          fmt::format(R"(<div>{}</div><div class="all soft">none</div>)", name_html(findings, run));
    }
    for (std::size_t i = 0; i < std::min(refusals.size(), most_bars); ++i) {
      const auto& [limit, reason, count] = refusals[i];
      html += fmt::format(
          R"(<div>{} <span class="soft">{}</span></div><div class="bar {}" style="width:{:.1f}%">)"
          "</div><div>{}</div>\n",
          keyed_html(colour_of(findings, run), title_of(limit)), to_string(reason),
          colour_of(findings, run), 100 * static_cast<double>(count) / static_cast<double>(most),
          readable_count(count));
    }
  }
  return fmt::format(
      "<figure><figcaption><b>Refusals</b> <span>the commonest, by limit and reason</span>"
      "</figcaption>\n<div class=bars>{}</div></figure>\n",
      html);
}

std::string sweep_charts(const Findings& findings) {
  const std::vector<std::int64_t>& values = findings.range->values;
  const Axis slots =
      Axis::whole_numbers(static_cast<double>(values.front()), static_cast<double>(values.back()));
  Chart waits{.title = "p99 wait", .subtitle = "against max_concurrency", .x = slots};
  Chart refused{
      .title = "Not admitted", .subtitle = "queries, against max_concurrency", .x = slots};
  double shortest = HUGE_VAL;
  double longest = 0;
  double most_refused = 0;
  const auto make_room_for = [&](double wait) {
    if (wait > 0) shortest = std::min(shortest, wait);
    longest = std::max(longest, wait);
  };
  if (const std::optional<Duration> wanted = findings.goal.p99) {
    waits.level = {Seconds(*wanted).count(), "wanted: " + readable_time(*wanted)};
    make_room_for(waits.level->value / 2);
    make_room_for(waits.level->value * 2);
  }
  for (const std::int64_t value : values) {
    waits.readouts.push_back(
        {static_cast<double>(value), fmt::format("max_concurrency {}", value)});
  }
  for (const ConfigRun& run : findings.runs) {
    Series& wait_line = waits.series.emplace_back(
        Series{colour_of(findings, run), printable(run.name), Series::Style::dotted_line});
    Series& refused_line = refused.series.emplace_back(wait_line);
    auto readout = waits.readouts.begin();
    for (const replay::SweepPoint& point : run.sweep.points) {
      const replay::LimitFigures& figures = point.figures;
      const std::int64_t lost = figures.queries() - figures.admitted;
      (readout++)->lines.push_back(
          {wait_line.colour,
           fmt::format("p99 {}, {} not admitted",
                       figures.admitted > 0 ? readable_time(figures.wait.p99) : "-",
                       readable_count(lost))});
      const auto x = static_cast<double>(point.value);
      const bool is_chosen = point.value == run.sweep.smallest();
      refused_line.points.push_back({x, static_cast<double>(lost), is_chosen});
      most_refused = std::max(most_refused, static_cast<double>(lost));
      if (figures.admitted == 0) continue;
      wait_line.points.push_back({x, Seconds(figures.wait.p99).count(), is_chosen});
      make_room_for(wait_line.points.back().y);
    }
  }
  waits.y = Axis::waits(std::min(shortest, longest), longest);
  refused.y = Axis::counts(most_refused);
  refused.readouts = waits.readouts;
  return waits.html() + refused.html();
}

}  // namespace laneway::cli
