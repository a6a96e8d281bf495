#pragma once

#include <laneway/units.h>

#include <cstdint>
#include <functional>
#include <limits>

#include "absl/status/status.h"

namespace laneway::sql_server {

inline constexpr std::int64_t max_query_memory = std::int64_t{256} << 20U;

/// Holds each thread's use of SQLite to `max_query_memory`, and counts what it allocates as work.
/// Call it before any other use of SQLite.
absl::Status limit_sqlite_memory();

/// What SQLite holds for this thread.
Bytes sqlite_memory_in_use();

/// While it lives, decides when SQLite has to stop on this thread, which has one at a time.
///
/// SQLite's progress handler is not called while it compiles, nor within a step. So its allocations
/// count as work too, and fail once it has to stop.
class WorkMeter {
 public:
  /// Stops it when it has allocated this much in all.
  explicit WorkMeter(Bytes most_work);
  /// Asks as the work goes on.
  explicit WorkMeter(std::function<bool()> should_stop);
  WorkMeter(const WorkMeter&) = delete;
  WorkMeter& operator=(const WorkMeter&) = delete;
  ~WorkMeter();

  /// Counts work that is about to be done, in bytes touched. False if SQLite has to stop instead.
  static bool spend(std::int64_t bytes);
  /// The same, but asks at once.
  static bool may_go_on();
  static bool has_stopped();

 private:
  std::function<bool()> should_stop_ = [] { return false; };
  std::int64_t work_left_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t work_since_asking_ = 0;
  bool has_stopped_ = false;
};

}  // namespace laneway::sql_server
