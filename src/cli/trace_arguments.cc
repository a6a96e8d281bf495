#include "cli/trace_arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "cli/parsed_option.h"
#include "config/text.h"

namespace laneway::cli {
namespace {

absl::StatusOr<double> parse_speed(std::string_view text) {
  const std::optional<double> speed =
      detail::to_decimal(text.substr(0, text.size() - (text.ends_with('x') ? 1 : 0)));
  if (speed > 0.0) return *speed;
  return detail::wrong_text("a number above 0", text);
}

absl::StatusOr<replay::DecimalMark> parse_decimal_mark(std::string_view text) {
  if (text == "point" || text == ".") return replay::DecimalMark::point;
  if (text == "comma" || text == ",") return replay::DecimalMark::comma;
  return detail::wrong_text("point or comma", text);
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  for (const replay::Format& format : replay::formats()) names.push_back(format.name);
  return names;
}

absl::StatusOr<const replay::Format*> parse_format(std::string_view text) {
  for (const replay::Format& format : replay::formats()) {
    if (format.name == text) return &format;
  }
  return absl::InvalidArgumentError(detail::unknown_word("format", text, format_names()));
}

void add_column_options(CLI::App& command, replay::ColumnChoices& choices) {
  command.option_defaults()->group("Columns, which are found by their usual names if not given");
  for (const replay::FieldFacts& facts : replay::fields) {
    const std::string flag = fmt::format("--{}", facts.name);
    const auto set_name = [&](const std::string& name) { choices.names[facts.field] = name; };
    command.add_option_function<std::string>(flag, set_name, fmt::format("Says {}", facts.meaning))
        ->type_name("COLUMN");
    if (facts.measure == replay::Measure::none) continue;

    const std::string units =
        facts.is_time() ? "ns, us, ms, s, min, h or d" : "B, kB, MB, GB, KiB, MiB or GiB";
    const auto set_unit = [&, flag, units](const std::string& word) {
      const std::optional<replay::Unit> unit = replay::parse_unit(facts.measure, word);
      choices.units[facts.field] = value_or_usage_error<replay::Unit>(
          flag + "-unit",
          unit ? absl::StatusOr<replay::Unit>(*unit) : detail::wrong_text(units, word));
    };
    command.add_option_function<std::string>(flag + "-unit", set_unit, units)->type_name("UNIT");
  }
  command.add_option("--ignore", choices.ignored, "A column to leave unread; may be repeated")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
}

}  // namespace

absl::StatusOr<std::int64_t> parse_capacity(std::string_view text) {
  const std::optional<std::int64_t> count = detail::to_integer(text);
  if (count >= 1 && count <= 1'000'000) return *count;
  return detail::wrong_text("a whole number from 1 to 1000000", text);
}

void TraceArguments::add_to(CLI::App& command) {
  command.add_option("TRACE", path, "A database's query log, or CSV or JSON lines")->required();
  CLI::Option* processors =
      add_parsed_option(command, "--processors", reading.processors, parse_capacity,
                        "How many the queries share, so that their run times depend on the load");
  add_parsed_option(command, "--logged-processors", reading.logged_processors, parse_capacity,
                    "How many the machine had that wrote the log; by default the same")
      ->needs(processors);
  add_parsed_option(command, "--speed", reading.speed, parse_speed,
                    "2 makes queries arrive twice as fast; their run times stay");
  add_parsed_option(command, "--format", reading.format, parse_format,
                    fmt::format("In place of the one that the log looks like: {}",
                                fmt::join(format_names(), ", ")));
  command.add_flag("--skip-bad-rows", reading.skip_bad_rows,
                   "Count the rows that cannot be read, and go on");
  add_column_options(command, reading.columns);
  command.add_option("--date-format", reading.date_format,
                     "How days are written, if they could be misread: %d/%m/%Y");
  add_parsed_option(command, "--decimal-mark", reading.decimal_mark, parse_decimal_mark,
                    "point or comma, in a table's numbers; the other separates thousands");
}

}  // namespace laneway::cli
