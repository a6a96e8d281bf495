#include "replay/log/row_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "config/message.h"
#include "config/quantity.h"
#include "config/status_macros.h"
#include "config/text.h"
#include "replay/log/glob.h"
#include "replay/log/row_filter.h"

namespace laneway::replay {
namespace {

constexpr std::chrono::days longest_run{366};
// Leaves room to add or take off a wait and a duration.
constexpr Duration furthest_instant = Duration::max() - 3 * longest_run;

template <class Target, class Value>
bool assign_if_between(Target& target, std::optional<Value> value, Value least, Value most) {
  if (!value || *value < least || *value > most) return false;
  target = *value;
  return true;
}

bool read_whole_number(std::string_view text, int& whole) {
  const std::optional<double> number = detail::to_decimal(text);
  if (!number || std::abs(*number) > std::numeric_limits<int>::max()) return false;
  whole = static_cast<int>(*number);
  return whole == *number;
}

std::optional<Bytes> parse_size(std::string_view text, Unit unit) {
  // How many systems say that they did not measure it.
  if (without_zero_fraction(text) == "-1") return Bytes();
  const std::optional<std::int64_t> count = parse_scaled(text, unit.size);
  return count ? Bytes(*count) : detail::parse_bytes(text);
}

std::optional<std::int64_t> parse_count(std::string_view text) {
  return without_zero_fraction(text) == "-1" ? 0 : parse_scaled(text, 1);
}

std::string expectation_of(const Column& column) {
  const std::string_view unit = column.unit.name;
  switch (column.facts().measure) {
    case Measure::instant:
      return fmt::format("all dates, such as 2026-01-31 09:30:00, or all numbers of {}", unit);
    case Measure::length:
      return fmt::format("a number of {} or a time such as 1.5s, from 0 to a year", unit);
    case Measure::size:
      return fmt::format("a number of {} or a size such as 2GiB, from 0 up", unit);
    default:
      if (column.field == Field::bypass) return "true or false";
      if (column.field == Field::width) return "a whole number from 1 up";
      return column.field == Field::priority ? "a whole number" : "a number from 0 up";
  }
}

absl::Status explain_bad_cell(const Column& column, std::string_view text) {
  const FieldFacts& facts = column.facts();
  std::string hint;
  const auto has = [text](std::string_view any) { return text.find_first_of(any) != text.npos; };
  if (facts.measure == Measure::instant && has(":") && has("/-")) {
    hint =
        "; for another order of day and month, give one such as --date-format %d/%m/%Y, and for "
        "another zone write its offset";
  } else if (has(",") || std::count(text.begin(), text.end(), '.') > 1) {
    hint = "; write numbers with a decimal point and no thousands separators";
  } else if (facts.measure != Measure::none && detail::to_decimal(text) > 1e9) {
    hint = fmt::format("; if the unit is wrong, set --{}-unit", facts.name);
  } else if (!facts.is_time() || column.field == Field::cpu_time) {
    hint = "; --ignore leaves a column out";
  }
  return absl::InvalidArgumentError(fmt::format("column {}: expected {}, found {}{}",
                                                detail::quote(column.name), expectation_of(column),
                                                detail::quote(text), hint));
}

}  // namespace

absl::Status RowReader::read(Cells cells, RowKind kind, std::size_t line) {
  line_ = line;
  const bool was_refused = kind == RowKind::refused || kind == RowKind::gave_up;
  const bool is_verbatim = trace_.format->is_verbatim;
  Row row{.failed = kind == RowKind::failed};
  Times times;
  for (Column& column : trace_.columns) {
    std::string_view text = is_verbatim ? cells[column.index] : without_null(cells[column.index]);
    if (!column.glob.empty()) text = match_glob(column.glob, text).value_or("");
    if (text.empty() || (!is_verbatim && without_zero_fraction(text) == trace_.format->unmeasured))
      continue;
    if (read_cell(column, text, times, row)) {
      if (column.form == Form::none) column.form = Form::other;
    } else if (matters(column.field, was_refused)) {
      return explain_bad_cell(column, text);
    }
  }
  LANEWAY_RETURN_IF_ERROR(settle(times, was_refused, row));
  if (kind == RowKind::gave_up && times.queued) row.timeout = *times.queued;
  trace_.rows.push_back(row);
  return absl::OkStatus();
}

bool RowReader::matters(Field field, bool was_refused) const {
  if (field == Field::duration) return !was_refused;
  // Otherwise the end only checks the duration.
  return field != Field::end || !has(Field::arrival) || !has(Field::duration);
}

absl::Status RowReader::settle(Times times, bool was_refused, Row& row) {
  auto& [arrival, duration, start, end, queued] = times;
  if (duration && arrival && end && !was_refused) {
    remarks_.ends.add(*duration, start.value_or(*arrival), *end, line_);
  }
  if (!arrival) {
    const std::optional<Duration> known = start ? start : end;
    if (!known || (!start && !duration && !was_refused && has(Field::arrival))) {
      return explain_bad_cell(
          *find_column(trace_.columns, has(Field::arrival) ? Field::arrival : Field::end), "");
    }
    arrival = start ? *start : *end - duration.value_or(Duration());
    ++remarks_.derived_arrivals;
  }

  const std::optional<Duration> begin = times_whole_stay_ ? arrival : start;
  if (!duration && begin && end && !was_refused) {
    if (*end < *begin || *end - longest_run > *begin) {
      return absl::InvalidArgumentError(
          fmt::format("column {}: the query ends before it starts, or over a year after",
                      detail::quote(find_column(trace_.columns, Field::end)->name)));
    }
    duration = *end - *begin;
    if (!times_whole_stay_) queued.reset();
    ++remarks_.derived_durations;
  }
  row.arrival = *arrival;
  row.duration = duration && !was_refused
                     ? std::max(*duration - queued.value_or(Duration()), Duration())
                     : unknown_duration;
  if (row.duration == unknown_duration) return absl::OkStatus();
  if (!start && !queued && end) start = *end - row.duration;
  if (queued) row.logged_wait = *queued;
  // Compared this way round, so that nothing overflows.
  if (start > *arrival && *start - longest_run < *arrival) row.logged_wait = *start - *arrival;
  return absl::OkStatus();
}

bool RowReader::read_cell(Column& column, std::string_view text, Times& times, Row& row) {
  switch (column.field) {
    case Field::arrival:
      return read_instant(column, text, times.arrival);
    case Field::start:
      return read_instant(column, text, times.start);
    case Field::end:
      return read_instant(column, text, times.end);
    case Field::duration:
      return read_length(column, text, times.duration);
    case Field::queued:
      return read_length(column, text, times.queued);
    case Field::priority:
      return read_whole_number(as_number(column, text), row.priority);
    case Field::cost:
      return assign_if_between(row.cost, detail::to_decimal(as_number(column, text)), 0.0,
                               HUGE_VAL);
    case Field::memory:
      return assign_if_between(row.memory, parse_size(as_number(column, text), column.unit), {},
                               Bytes(INT64_MAX));
    case Field::rows:
      return assign_if_between(row.rows, parse_count(as_number(column, text)), {},
                               std::numeric_limits<std::int64_t>::max());
    case Field::bytes:
      return assign_if_between(row.bytes, parse_size(as_number(column, text), column.unit), {},
                               Bytes(INT64_MAX));
    case Field::cpu_time:
      row.has_cpu_time = true;
      // Many processors together can use more than `longest_run`.
      return assign_if_between(row.cpu_time, parse_length(as_number(column, text), column.unit), {},
                               furthest_instant);
    case Field::used_memory:
      return assign_if_between(row.used_memory, parse_size(as_number(column, text), column.unit),
                               {}, Bytes(INT64_MAX));
    case Field::width:
      return read_whole_number(as_number(column, text), row.slots) && row.slots > 0;
    case Field::timeout:
      return read_timeout(column, text, row.timeout);
    case Field::deadline:
      return read_timeout(column, text, row.deadline);
    case Field::bypass:
      return absl::SimpleAtob(detail::absl_view(text), &row.bypasses);
    case Field::user:
      return read_text(text, row.user);
    case Field::group:
      return read_group(text, row.group);
    case Field::lane:
      return read_text(text, row.lane);
    case Field::source:
      return read_text(text, row.source);
    case Field::query_type:
      return read_text(text, row.query_type);
    case Field::user_groups:
      return read_text(text, row.user_groups);
    case Field::tags:
      return read_text(text, row.tags);
    case Field::original_user:
      return read_text(text, row.original_user);
    case Field::authenticated_user:
      return read_text(text, row.authenticated_user);
    case Field::text:
      return read_text(text, row.text);
    case Field::fingerprint:
      row.fingerprint = (row.fingerprint * 31 + std::hash<std::string_view>()(text)) | 1U;
      return true;
  }
  return false;
}

// The first value decides between dates and numbers, because a stray 0 among dates would be in
// 1970.
bool RowReader::read_instant(Column& column, std::string_view text,
                             std::optional<Duration>& instant) {
  if (column.form == Form::none && timestamps_.parse(text)) column.form = Form::date;
  return assign_if_between(instant,
                           column.form == Form::date
                               ? timestamps_.parse(text)
                               : parse_length(as_number(column, text), column.unit),
                           -furthest_instant, furthest_instant);
}

bool RowReader::read_length(const Column& column, std::string_view text,
                            std::optional<Duration>& length) {
  return assign_if_between(length, parse_length(as_number(column, text), column.unit), {},
                           Duration(longest_run));
}

bool RowReader::read_timeout(const Column& column, std::string_view text, Timeout& timeout) {
  return assign_if_between(timeout, parse_length(as_number(column, text), column.unit), {},
                           Duration::max());
}

bool RowReader::read_text(std::string_view text, TextId& id) {
  const auto [entry, is_new] =
      text_ids_.try_emplace(detail::absl_view(text), static_cast<TextId>(trace_.texts.size()));
  if (is_new) trace_.texts.emplace_back(text);
  id = entry->second;
  return true;
}

// Trino writes a full name as a list of its steps.
bool RowReader::read_group(std::string_view text, TextId& id) {
  if (trace_.format->is_verbatim || !is_list(text)) return read_text(text, id);
  const auto [entry, is_new] = group_ids_.try_emplace(detail::absl_view(text));
  if (is_new) read_text(fmt::to_string(fmt::join(parse_list(text), ".")), entry->second);
  id = entry->second;
  return true;
}

// A number inside a message is as its system wrote it, whatever saved the file.
std::string_view RowReader::as_number(const Column& column, std::string_view text) {
  return remarks_.marks && column.glob.empty() ? remarks_.marks->plain(text, line_) : text;
}

}  // namespace laneway::replay
