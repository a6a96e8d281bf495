#include "replay/log/body.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "config/message.h"
#include "config/status_macros.h"
#include "config/text.h"
#include "replay/log/remarks.h"

namespace laneway::replay {
namespace {

Keys keys_of(const Layout& layout) {
  std::vector<std::size_t> wanted = layout.filter.indexes();
  for (const Column& column : layout.columns) wanted.push_back(column.index);
  return {layout.header.names(), wanted, layout.format->is_verbatim};
}

std::optional<DecimalMarks> marks_of(const Layout& layout) {
  if (!is_table(layout.syntax)) return std::nullopt;
  return DecimalMarks(layout.syntax, layout.decimal_mark);
}

bool labels_totals(std::string_view text) {
  return (text.size() == 5 && detail::same_letters(text, "total")) ||
         (text.size() == 3 && detail::same_letters(text, "sum"));
}

}  // namespace

Body::Body(const std::string& name, const Layout& layout, const TraceOptions& options)
    : name_(name),
      layout_(layout),
      skips_bad_rows_(options.skip_bad_rows),
      trace_{.format = layout.format, .columns = layout.columns},
      rows_(trace_, marks_of(layout), options.date_format),
      keys_(keys_of(layout)),
      records_(make_reader(layout.syntax, keys_,
                           [this](const absl::StatusOr<Cells>& cells) { return take(cells); })) {}

absl::StatusOr<std::size_t> Body::read(std::string_view text, bool is_last) {
  absl::StatusOr<std::size_t> used = records_->read(text, is_last);
  if (used.ok()) return used;
  return error_at(name_, stopped_at_.value_or(records_->line()), used.status());
}

absl::Status Body::take(const absl::StatusOr<Cells>& cells) {
  const std::size_t line = records_->line();
  if (line < layout_.first_line) return absl::OkStatus();
  if (const std::optional<BadRow> earlier = std::exchange(unread_totals_, std::nullopt)) {
    LANEWAY_RETURN_IF_ERROR(skip_or_stop(*earlier));
  }
  totals_line_ = 0;
  if (!cells.ok()) return skip_or_stop({line, cells.status()});

  const std::size_t rows_before = trace_.rows.size();
  const absl::Status status = take_row(*cells);
  if (!is_table(layout_.syntax) || !labels_totals(cells->front())) {
    return status.ok() ? status : skip_or_stop({line, status});
  }
  if (!status.ok()) unread_totals_ = BadRow{line, status};
  if (trace_.rows.size() > rows_before) totals_line_ = line;
  return absl::OkStatus();
}

absl::Status Body::take_row(Cells cells) {
  // A stray or missing separator would shift values into the wrong columns.
  const std::size_t width = layout_.header.size();
  if (cells.size() < width || !are_blank(cells.subspan(width))) {
    return absl::InvalidArgumentError(
        fmt::format("the header has {} fields, and this row has {}", width, cells.size()));
  }
  const RowRule* rule = layout_.filter.rule_for(cells);
  const RowKind kind = rule == nullptr ? RowKind::finished : rule->kind;
  if (kind == RowKind::unreadable) return absl::InvalidArgumentError(std::string(rule->reason));
  if (kind != RowKind::passed_over) return rows_.read(cells, kind, records_->line());
  std::optional<std::int64_t> count = 1;
  if (rule->is_count) {
    const std::string_view text = cells[*layout_.header.find_any(rule->conditions.front().column)];
    count = parse_scaled(text, 1);
    if (!(count >= 0)) return detail::wrong_text("a count", text);
  }
  trace_.passed_over[rule->reason] += static_cast<std::size_t>(*count);
  return absl::OkStatus();
}

absl::Status Body::skip_or_stop(const BadRow& row) {
  if (!skips_bad_rows_) {
    stopped_at_ = row.line;
    return row.cause;
  }
  if (trace_.skipped_rows++ == 0) first_bad_row_ = error_at(name_, row.line, row.cause);
  return absl::OkStatus();
}

void Body::reserve(double share_read) {
  std::vector<Row>& rows = trace_.rows;
  if (rows.empty() || rows.size() < rows.capacity() / 2) return;
  const auto expected = static_cast<std::size_t>(static_cast<double>(rows.size()) / share_read);
  // The first rows may be much shorter than the rest, so they are trusted only so far.
  if (expected > rows.capacity()) rows.reserve(std::min(expected + expected / 4, rows.size() * 64));
}

absl::StatusOr<Trace> Body::finish() {
  if (unread_totals_) {
    totals_line_ = unread_totals_->line;
  } else if (totals_line_ != 0) {
    trace_.rows.pop_back();
  }
  if (totals_line_ != 0) {
    ++trace_.skipped_rows;
    trace_.notes.push_back(fmt::format("{}:{}: the last row was taken for totals, and left out.",
                                       name_, totals_line_));
  }
  if (!first_bad_row_.ok()) {
    if (trace_.rows.empty()) return first_bad_row_;
    trace_.notes.push_back(fmt::format("Rows skipped: {}. The first is {}", trace_.skipped_rows,
                                       detail::message_of(first_bad_row_)));
  }
  if (trace_.rows.empty()) return detail::error_about(name_, no_queries_in(trace_));
  std::erase_if(trace_.columns, [](const Column& column) { return column.form == Form::none; });
  if (remarks().marks) LANEWAY_RETURN_IF_ERROR(remarks().marks->review(name_, trace_.notes));
  note_remarks(name_, remarks(), trace_);
  return std::move(trace_);
}

}  // namespace laneway::replay
