#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"

namespace laneway::cli {

/// Text as it goes into an element or a quoted attribute of HTML or SVG.
std::string escape_html(std::string_view text);

/// A swatch of the colour that the style sheet gives this class, and then the text, as HTML.
std::string keyed_html(std::string_view colour, std::string_view text);

/// "Mar 02", in UTC.
std::string day_label(absl::Time time);
/// The time of day in UTC, as finely as times `step` seconds apart need.
std::string clock_label(absl::Time time, double step);

struct Axis {
  struct Tick {
    double value;
    std::string label;
  };

  /// From 0 to at least `most`, with round ticks.
  static Axis counts(double most);
  /// From `least` to `most`, with round ticks between them.
  static Axis whole_numbers(double least, double most);
  static Axis percentages();
  /// In seconds, from 0 to `most`.
  static Axis elapsed(double most);
  /// The same, with ticks at round times of a clock that read `start` at 0.
  static Axis clock(absl::Time start, double most);
  /// In seconds, logarithmic, over whole decades. Anything shorter is drawn at its start.
  static Axis waits(double least, double most);

  /// From 0 at its start to 1 at its end.
  [[nodiscard]] double position_of(double value) const;

  double least = 0;
  double most = 1;
  bool is_logarithmic = false;
  std::vector<Tick> ticks{};
};

struct Series {
  enum class Style : std::uint8_t { line, dotted_line, area };

  struct Point {
    double x = 0;
    double y = 0;
    bool is_chosen = false;
  };

  /// The style sheet's class for it.
  std::string colour{};
  /// Its entry in the legend, if any.
  std::string legend{};
  Style style = Style::line;
  std::vector<Point> points{};
};

/// What a chart shows while the pointer is nearest to `x`.
struct Readout {
  struct Line {
    std::string colour;
    std::string text;
  };

  double x = 0;
  std::string title{};
  std::vector<Line> lines{};
};

/// A line chart. All its texts are plain, and are escaped when it is drawn. Only its lines stretch
/// with the page, so its labels keep their size.
struct Chart {
  /// A `figure` element with the chart as SVG.
  [[nodiscard]] std::string html() const;

  std::string title{};
  std::string subtitle{};
  Axis x{};
  Axis y{};
  std::vector<Series> series{};
  /// From left to right.
  std::vector<Readout> readouts{};
  /// A level to mark across it.
  std::optional<Axis::Tick> level{};
};

}  // namespace laneway::cli
