#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "replay/log/decimal_marks.h"
#include "replay/log/end_check.h"
#include "replay/log/timestamps.h"
#include "replay/syntax/record_reader.h"
#include "replay/trace.h"

namespace laneway::replay {

/// Stands in a `Row` until `estimate_durations`.
inline constexpr Duration unknown_duration = Duration::min();

/// Turns cells into the rows of a trace, which must outlive it and have its format and columns set.
/// It leaves each arrival as the file has it. Not thread-safe.
class RowReader {
 public:
  /// What it had to work out, or is unsure of.
  struct Remarks {
    EndCheck ends;
    std::size_t derived_arrivals = 0;
    std::size_t derived_durations = 0;
    /// Only for a table, which a spreadsheet may have saved.
    std::optional<DecimalMarks> marks;
  };

  RowReader(Trace& trace, std::optional<DecimalMarks> marks, const std::string& date_format)
      : trace_(trace), timestamps_(date_format) {
    remarks_.marks = std::move(marks);
  }

  /// Adds a row, or says what is wrong with it.
  absl::Status read(Cells cells, RowKind kind, std::size_t line);

  [[nodiscard]] const Remarks& remarks() const { return remarks_; }

 private:
  struct Times {
    std::optional<Duration> arrival;
    std::optional<Duration> duration;
    std::optional<Duration> start;
    std::optional<Duration> end;
    std::optional<Duration> queued;
  };

  bool read_cell(Column& column, std::string_view text, Times& times, Row& row);
  bool read_instant(Column& column, std::string_view text, std::optional<Duration>& instant);
  bool read_length(const Column& column, std::string_view text, std::optional<Duration>& length);
  bool read_timeout(const Column& column, std::string_view text, Timeout& timeout);
  bool read_text(std::string_view text, TextId& id);
  bool read_group(std::string_view text, TextId& id);
  std::string_view as_number(const Column& column, std::string_view text);

  [[nodiscard]] bool matters(Field field, bool was_refused) const;
  absl::Status settle(Times times, bool was_refused, Row& row);
  [[nodiscard]] bool has(Field field) const {
    return find_column(trace_.columns, field) != nullptr;
  }

  Trace& trace_;
  // Then the duration is from the arrival to the end.
  bool times_whole_stay_ = !has(Field::duration) && !has(Field::start);
  TimestampParser timestamps_;
  absl::flat_hash_map<std::string, TextId> text_ids_;
  // By the list that spells each.
  absl::flat_hash_map<std::string, TextId> group_ids_;
  std::size_t line_ = 0;
  Remarks remarks_;
};

}  // namespace laneway::replay
