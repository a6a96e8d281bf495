#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "laneway/units.h"
#include "replay/log/columns.h"
#include "replay/log/decimal_marks.h"
#include "replay/progress.h"

namespace laneway::replay {

/// An index into `Trace::texts`.
enum class TextId : std::uint32_t { empty };

/// One query of a trace.
struct Row {
  /// Since the first arrival.
  Duration arrival{};
  /// If the trace has a machine, what it takes there with no other query.
  Duration duration{};
  /// How long it was queued in the system that logged it.
  Duration logged_wait{};
  /// Both count from its arrival.
  Timeout timeout = forever;
  Timeout deadline = forever;
  double cost = 0;
  /// Booked, and used unless the log tells the two apart.
  Bytes memory{};
  Bytes used_memory{};
  /// Scanned.
  std::int64_t rows = 0;
  Bytes bytes{};
  Duration cpu_time{};
  std::uint64_t fingerprint = 0;
  int priority = 0;
  int slots = 1;
  TextId user{};
  TextId group{};
  TextId lane{};
  TextId source{};
  TextId query_type{};
  /// Lists, as the log has them.
  TextId user_groups{};
  TextId tags{};
  TextId original_user{};
  TextId authenticated_user{};
  TextId text{};
  /// Whether its duration is a guess, as for a query that was refused.
  bool is_estimated = false;
  bool has_cpu_time = false;
  bool bypasses = false;
  bool failed = false;
};

/// The processors that a trace's queries share.
struct Machine {
  /// How long a thread that computes keeps a processor that others want: a tick of Linux at 250 Hz.
  static constexpr std::chrono::milliseconds turn{4};

  std::int64_t processors = 1;
  /// How many processors' time the queries get when they want it all. Other work has the rest.
  double capacity = 1;
};

/// A query log, in memory.
struct Trace {
  [[nodiscard]] std::string_view text(TextId id) const {
    return texts[static_cast<std::size_t>(id)];
  }
  /// Whether any row gave a value for it.
  [[nodiscard]] bool has(Field field) const { return find_column(columns, field) != nullptr; }

  /// Never empty. In order of arrival, and then of the file.
  std::vector<Row> rows{};
  /// Each distinct text, once.
  std::vector<std::string> texts{""};

  /// When the first query arrived, if the log has clock times and is replayed at its own speed.
  std::optional<absl::Time> start{};
  /// Unset, run times do not depend on the load.
  std::optional<Machine> machine{};

  const Format* format = &plain_format();
  std::vector<Column> columns{};
  /// Rows that could not be read.
  std::size_t skipped_rows = 0;
  /// Rows that the format says are no queries, by reason.
  std::map<std::string_view, std::size_t> passed_over{};
  /// Queries whose duration the log does not have.
  std::size_t estimated_rows = 0;
  /// What the user should know about how it was read.
  std::vector<std::string> notes{};
};

struct TraceOptions {
  /// Null to go by what the file has.
  const Format* format = nullptr;
  ColumnChoices columns{};
  /// For dates that could be misread, such as "%d/%m/%Y".
  std::string date_format{};
  /// For a table's numbers that could be misread, such as "1.500".
  std::optional<DecimalMark> decimal_mark{};
  /// Divides the time between arrivals. Run times stay as they are.
  double speed = 1;
  /// Of the machine to replay on.
  std::optional<std::int64_t> processors{};
  /// Of the one that wrote the log, if that differs.
  std::optional<std::int64_t> logged_processors{};
  bool skip_bad_rows = false;
  /// Not called for a pipe, whose size is unknown.
  Progress progress{};
};

/// Reads a log in any of the `formats`. An error starts with "file:line: " or "file: ".
absl::StatusOr<Trace> read_trace(const std::filesystem::path& path, const TraceOptions& options);
/// The same from a stream of `size` bytes, or of 0 if that is not known.
absl::StatusOr<Trace> read_trace(std::istream& in, const std::string& name, std::uintmax_t size,
                                 const TraceOptions& options);

}  // namespace laneway::replay
