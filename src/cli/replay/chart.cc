#include "cli/replay/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "cli/replay/tables.h"
#include "config/quantity.h"

namespace laneway::cli {
namespace {

// The smallest of 1, 2, 5, 10, 20 and so on that is at least `least`.
double round_step(double least) {
  const double decade = std::pow(10, std::floor(std::log10(std::max(least, 1.0))));
  for (const double factor : {1, 2, 5}) {
    if (decade * factor >= least) return decade * factor;
  }
  return decade * 10;
}

double round_time_step(double least) {
  if (least <= 1) return round_step(least * 1e9) / 1e9;
  for (const double step : {2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600}) {
    if (step >= least) return step;
  }
  return round_step(least / 86400) * 86400;
}

std::string count_label(double count) {
  if (count >= 1e6) return fmt::format("{:g}M", count / 1e6);
  return count >= 1e4 ? fmt::format("{:g}k", count / 1e3) : fmt::format("{:g}", count);
}

std::string time_label(double seconds) {
  if (seconds == 0) return "0";
  return detail::format_duration(absl::Nanoseconds(std::round(seconds * 1e9)));
}

Axis linear_axis(double least, double most, double step, std::string (*label)(double)) {
  Axis axis{.least = least, .most = most};
  for (auto i = std::llround(std::ceil(least / step)); static_cast<double>(i) * step <= most; ++i) {
    const double value = static_cast<double>(i) * step;
    axis.ticks.push_back({value, label(value)});
  }
  return axis;
}

// In percent of the plot, from its top left corner.
double x_in(const Chart& chart, double value) { return 100 * chart.x.position_of(value); }
double y_in(const Chart& chart, double value) { return 100 - 100 * chart.y.position_of(value); }

std::string draw_label(std::string_view classes, double x, double y, std::string_view text) {
  return fmt::format(R"(<text class="{}" x="{:.1f}%" y="{:.1f}%">{}</text>)", classes, x, y,
                     escape_html(text));
}

std::string draw_level(std::string_view classes, double y) {
  return fmt::format(R"(<line class="{0}" x2="100%" y1="{1:.1f}%" y2="{1:.1f}%"/>)", classes, y);
}

std::string draw_axes(const Chart& chart) {
  std::string svg;
  for (const auto& [value, label] : chart.y.ticks) {
    const double y = y_in(chart, value);
    svg += draw_level("grid", y) + draw_label("y", 0, y, label);
  }
  constexpr std::size_t most_on_a_phone = 4;
  const std::vector<Axis::Tick>& ticks = chart.x.ticks;
  for (std::size_t i = 0; i < ticks.size(); ++i) {
    const double x = x_in(chart, ticks[i].value);
    const bool is_spare = ticks.size() > most_on_a_phone && i % 2 == 1;
    svg +=
        fmt::format(R"(<line class="axis" x1="{0:.1f}%" x2="{0:.1f}%" y1="100%" y2="102%"/>)", x) +
        draw_label(is_spare ? "x spare" : "x", x, 100, ticks[i].label);
  }
  return svg + draw_level("axis", 100);
}

std::string draw_series(const Chart& chart, const Series& series) {
  if (series.points.empty()) return "";
  std::string path;
  std::string dots;
  for (const Series::Point& point : series.points) {
    const double x = x_in(chart, point.x);
    const double y = y_in(chart, point.y);
    path += fmt::format("{}{:.2f} {:.1f}", path.empty() ? 'M' : 'L', x, y);
    if (series.style != Series::Style::dotted_line) continue;
    dots += fmt::format(R"(<circle cx="{:.2f}%" cy="{:.1f}%" {}/>)", x, y,
                        point.is_chosen ? R"(r="6" class="chosen")" : R"(r="2.5")");
  }
  const bool is_area = series.style == Series::Style::area;
  if (is_area) path += fmt::format("V100H{:.2f}Z", x_in(chart, series.points.front().x));
  return fmt::format(R"(<g class="{}"><svg viewBox="0 0 100 100" preserveAspectRatio="none">)"
                     R"(<path class="{}" d="{}"/></svg>{}</g>)",
                     series.colour, is_area ? "area" : "line", path, dots);
}

// The page runs no script, so each is a strip of the plot that shows its text when pointed at.
std::string draw_readouts(const Chart& chart) {
  std::string html;
  double left = 0;
  for (std::size_t i = 0; i < chart.readouts.size(); ++i) {
    const Readout& readout = chart.readouts[i];
    const double x = x_in(chart, readout.x);
    const bool is_last = i + 1 == chart.readouts.size();
    const double right = is_last ? 100 : (x + x_in(chart, chart.readouts[i + 1].x)) / 2;
    html += fmt::format(
        R"(<div tabindex=-1 style="flex:{:.3f}"><hr style="left:{:.2f}%"><p class={}><b>{}</b>)",
        right - left, x, x < 50 ? "right" : "left", escape_html(readout.title));
    for (const auto& [colour, text] : readout.lines) html += "<br>" + keyed_html(colour, text);
    html += "</p></div>";
    left = right;
  }
  return html;
}

}  // namespace

std::string escape_html(std::string_view text) {
  return absl::StrReplaceAll(
      std::string(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string keyed_html(std::string_view colour, std::string_view text) {
  return fmt::format(R"(<i class="key {}"></i>{})", colour, escape_html(text));
}

std::string day_label(absl::Time time) {
  return absl::FormatTime("%b %d", time, absl::UTCTimeZone());
}

std::string clock_label(absl::Time time, double step) {
  const char* format = step >= 60 ? "%H:%M" : step >= 1 ? "%H:%M:%S" : "%H:%M:%E3S";
  return absl::FormatTime(format, time, absl::UTCTimeZone());
}

Axis Axis::counts(double most) {
  const double step = round_step(most / 5);
  // A mean can pass a whole number by a rounding error.
  return linear_axis(0, std::max(std::ceil(most / step - 1e-6), 1.0) * step, step, count_label);
}

Axis Axis::whole_numbers(double least, double most) {
  return linear_axis(least, std::max(most, least + 1), round_step((most - least) / 10),
                     count_label);
}

Axis Axis::percentages() {
  return linear_axis(0, 100, 25, [](double value) { return fmt::format("{:g}%", value); });
}

Axis Axis::elapsed(double most) {
  most = std::max(most, 1e-6);
  return linear_axis(0, most, round_time_step(most / 7), time_label);
}

Axis Axis::clock(absl::Time start, double most) {
  Axis axis{.most = std::max(most, 1e-6)};
  const double seconds = std::max(round_time_step(axis.most / (most < 4 ? 3 : 7)), 1e-3);
  const absl::Duration step = absl::Milliseconds(std::llround(seconds * 1000));
  const absl::Duration origin = start - absl::UnixEpoch();
  for (absl::Duration tick = absl::Ceil(origin, step); tick <= origin + absl::Seconds(axis.most);
       tick += step) {
    const absl::Time time = absl::UnixEpoch() + tick;
    const bool is_midnight = tick % absl::Hours(24) == absl::ZeroDuration();
    axis.ticks.push_back({absl::ToDoubleSeconds(tick - origin),
                          is_midnight ? day_label(time) : clock_label(time, seconds)});
  }
  return axis;
}

Axis Axis::waits(double least, double most) {
  constexpr int most_decades = 7;
  const auto last = static_cast<int>(std::ceil(std::log10(most > 0 ? most : 1)));
  const auto first = std::clamp(static_cast<int>(std::floor(std::log10(std::max(least, 1e-9)))),
                                last - most_decades, last - 2);
  Axis axis{.least = std::pow(10, first), .most = std::pow(10, last), .is_logarithmic = true};
  for (int decade = first; decade <= last; ++decade) {
    const double value = std::pow(10, decade);
    const std::string label =
        decade > 2 ? fmt::format("{:.0f}s", value) : readable_time(replay::Seconds(value));
    axis.ticks.push_back({value, (decade == first ? "≤" : "") + label});
  }
  return axis;
}

double Axis::position_of(double value) const {
  value = std::clamp(value, least, most);
  return is_logarithmic ? std::log(value / least) / std::log(most / least)
                        : (value - least) / (most - least);
}

std::string Chart::html() const {
  std::string svg = draw_axes(*this);
  std::string legend;
  for (const Series& each : series) {
    svg += draw_series(*this, each);
    if (!each.legend.empty()) legend += "<span>" + keyed_html(each.colour, each.legend) + "</span>";
  }
  if (level) {
    svg += draw_level("level", y_in(*this, level->value));
    legend += "<span>" + keyed_html("dashed", level->label) + "</span>";
  }
  return fmt::format(
      "<figure><figcaption><b>{0}</b> <span>{1}</span></figcaption><p class=legend>{2}</p>\n"
      R"(<div class=plot><svg role="img" aria-label="{0}">{3}</svg>)"
      "\n<div class=readouts>{4}</div></div></figure>\n",
      escape_html(title), escape_html(subtitle), legend, svg, draw_readouts(*this));
}

}  // namespace laneway::cli
