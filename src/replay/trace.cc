#include "replay/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <utility>

#include "config/message.h"
#include "config/status_macros.h"
#include "config/text.h"
#include "replay/log/body.h"
#include "replay/log/estimates.h"
#include "replay/log/logged_load.h"
#include "replay/syntax/input.h"
#include "replay/syntax/scanning.h"

namespace laneway::replay {
namespace {

constexpr std::chrono::years longest_trace{100};

// Enough to tell the format by, even where one record is long.
absl::Status read_start(Input& input) {
  constexpr std::size_t least_lines = 20;
  const auto is_enough = [&](std::string_view text) {
    return text.size() > max_row_size ||
           std::max(count_of('\n', text), count_of('\r', text)) >= least_lines;
  };
  while (!input.is_last() && !is_enough(input.text())) LANEWAY_RETURN_IF_ERROR(input.read_more());
  if (input.text().starts_with(detail::byte_order_mark)) input.use(detail::byte_order_mark.size());
  return absl::OkStatus();
}

// What comes of reading the first rows in one way.
struct Trial {
  RowReader::Remarks remarks;
  std::size_t bad_rows;
};

Trial try_layout(const Layout& layout, const Input& input, const std::string& date_format) {
  const std::string unnamed;
  Body body(unnamed, layout, {.date_format = date_format, .skip_bad_rows = true});
  body.read(input.text(), input.is_last()).IgnoreError();
  return {body.remarks(), body.skipped_rows()};
}

void fit_decimal_mark(Layout& layout, const Input& input, const TraceOptions& options) {
  if (!is_table(layout.syntax)) return;
  if (options.decimal_mark) {
    layout.decimal_mark = {*options.decimal_mark, DecimalMarks::Origin::user};
  } else if (const auto shown =
                 try_layout(layout, input, options.date_format).remarks.marks->shown()) {
    layout.decimal_mark = {*shown, DecimalMarks::Origin::first_rows};
  }
}

// Reads the first rows in each unit, unless the user or the column's name has given one, and
// changes to a unit that fits their end times far better.
void fit_duration_unit(Layout& layout, const Input& input, const std::string& date_format) {
  const Column* given = find_column(layout.columns, Field::duration);
  if (given == nullptr || given->unit_origin > UnitOrigin::end_times ||
      find_column(layout.columns, Field::end) == nullptr) {
    return;
  }
  const auto in_unit = [&](Unit unit) {
    Layout changed = layout;
    for (Column& column : changed.columns) {
      if (column.facts().measure != Measure::length || column.unit_origin > UnitOrigin::end_times) {
        continue;
      }
      column.unit = unit;
      column.unit_origin = UnitOrigin::end_times;
    }
    return changed;
  };
  struct Fit {
    std::size_t hits;
    std::size_t misses;
  };
  const auto fit_of = [&](const Layout& trial) {
    const auto [remarks, bad_rows] = try_layout(trial, input, date_format);
    const EndCheck& ends = remarks.ends;
    const std::size_t misses = ends.too_long.count + ends.too_short.count;
    return Fit{ends.checked - misses, misses + bad_rows};
  };

  const Fit first = fit_of(layout);
  if (first.misses == 0) return;
  for (const char* name : {"ms", "us", "s", "ns", "min"}) {
    Layout trial = in_unit(*time_unit(name));
    if (const Fit fit = fit_of(trial); fit.hits > first.hits && fit.misses * 4 < first.misses) {
      layout = std::move(trial);
      return;
    }
  }
}

// Rows are large, so their places are sorted instead, and each is then moved once.
void sort_by_arrival(std::vector<Row>& rows) {
  std::vector<std::pair<Duration::rep, std::size_t>> order(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) order[i] = {rows[i].arrival.count(), i};
  std::sort(order.begin(), order.end());
  for (std::size_t start = 0; start < rows.size(); ++start) {
    const Row displaced = rows[start];
    std::size_t hole = start;
    for (std::size_t from = 0; (from = std::exchange(order[hole].second, hole)) != hole;
         hole = from) {
      rows[hole] = from == start ? displaced : rows[from];
    }
  }
}

void put_on_machine(Trace& trace, std::int64_t processors, std::int64_t logged_processors) {
  // Durations are often logged in whole milliseconds.
  const auto is_impossible = [&](const Row& row) {
    return row.duration != unknown_duration &&
           row.cpu_time / logged_processors / 2 > row.duration + std::chrono::milliseconds(1);
  };
  if (const auto count = std::ranges::count_if(trace.rows, is_impossible); count > 0) {
    trace.notes.push_back(fmt::format(
        "Queries with far more CPU time than the processors had in their duration: {}. Check "
        "--processors and --cpu-time-unit.",
        count));
  }
  const double share = take_out_logged_load(trace, logged_processors);
  const auto count = static_cast<double>(processors);
  trace.machine = {processors, std::max(share * count, 1.0)};
  std::size_t assumed = 0;
  for (Row& row : trace.rows) {
    if (row.duration == unknown_duration) continue;
    if (!row.has_cpu_time) {
      row.cpu_time = row.duration;
      ++assumed;
    }
  }
  if (assumed > 0) {
    trace.notes.push_back(
        fmt::format("Queries with no CPU time: {}. Each is taken to compute on one thread for as "
                    "long as it runs. --cpu-time names a column for it.",
                    assumed));
  }
  if (trace.machine->capacity < 0.99 * count) {
    trace.notes.push_back(
        fmt::format("When the logged queries could have filled the processors, they used {:.0f}% "
                    "of them. The rest is taken to go to other work.",
                    100 * share));
  }
}

// Plain numbers are clock times if they are from 2001 on. Smaller ones count from some start.
std::optional<absl::Time> clock_time_of(const Trace& trace, Duration arrival) {
  constexpr std::chrono::seconds year_2001{978'307'200};
  const auto has_dates = [](const Column& column) { return column.form == Form::date; };
  if (arrival < year_2001 && std::ranges::none_of(trace.columns, has_dates)) return std::nullopt;
  return absl::FromUnixNanos(arrival.count());
}

absl::Status put_on_time_line(Trace& trace, double speed) {
  std::vector<Row>& rows = trace.rows;
  if (!std::ranges::is_sorted(rows, {}, &Row::arrival)) sort_by_arrival(rows);

  const Duration first = rows.front().arrival;
  using Span = std::chrono::duration<double>;
  if ((Span(rows.back().arrival) - Span(first)) / std::min(speed, 1.0) > longest_trace) {
    return absl::InvalidArgumentError(
        fmt::format("the arrivals span more than {} years; check --arrival-unit and --speed",
                    longest_trace.count()));
  }
  if (speed == 1) trace.start = clock_time_of(trace, first);
  for (Row& row : rows) {
    row.arrival -= first;
    if (speed != 1) {
      row.arrival = Duration(std::llround(static_cast<long double>(row.arrival.count()) / speed));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Trace> read_trace(const std::filesystem::path& path, const TraceOptions& options) {
  std::ifstream in(path, std::ios::binary);
  if (!in) return detail::error_about(path.string(), absl::NotFoundError(std::strerror(errno)));
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  return read_trace(in, path.string(), no_size ? 0 : size, options);
}

absl::StatusOr<Trace> read_trace(std::istream& in, const std::string& name, std::uintmax_t size,
                                 const TraceOptions& options) {
  const auto in_file = [&](const absl::Status& status) {
    return status.ok() ? status : detail::error_about(name, status);
  };
  Input input(in);
  LANEWAY_RETURN_IF_ERROR(in_file(read_start(input)));
  LANEWAY_ASSIGN_OR_RETURN(Layout layout,
                           find_layout(name, input.text(), input.is_last(), options));
  fit_decimal_mark(layout, input, options);
  fit_duration_unit(layout, input, options.date_format);

  Body body(name, layout, options);
  for (;;) {
    LANEWAY_ASSIGN_OR_RETURN(const std::size_t used, body.read(input.text(), input.is_last()));
    if (input.is_last()) break;
    input.use(used);
    if (input.bytes_used() < size) {
      const double share = static_cast<double>(input.bytes_used()) / static_cast<double>(size);
      body.reserve(share);
      if (options.progress) options.progress(share);
    }
    LANEWAY_RETURN_IF_ERROR(in_file(input.read_more()));
  }

  LANEWAY_ASSIGN_OR_RETURN(Trace trace, body.finish());
  if (const std::optional<std::int64_t> processors = options.processors) {
    put_on_machine(trace, *processors, options.logged_processors.value_or(*processors));
  }
  LANEWAY_RETURN_IF_ERROR(in_file(estimate_durations(trace)));
  LANEWAY_RETURN_IF_ERROR(in_file(put_on_time_line(trace, options.speed)));
  return trace;
}

}  // namespace laneway::replay
