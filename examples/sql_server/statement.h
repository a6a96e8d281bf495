#pragma once

#include <laneway/slot.h>
#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "sql_server/result_writer.h"
#include "workload/database.h"

namespace laneway::sql_server {

inline constexpr std::int64_t max_query_memory = std::int64_t{256} << 20U;

/// Holds each thread's use of SQLite to `max_query_memory`. Call it before any other use.
absl::Status limit_sqlite_memory();

/// A client's query, on a connection of its own. It stays on the thread that prepared it.
class Statement {
 public:
  /// Refuses anything but one statement that only reads.
  static absl::StatusOr<Statement> prepare(const workload::Database& database,
                                           const std::string& sql);

  /// A rough count of the rows that it reads. SQLite has no estimate of its own to give.
  [[nodiscard]] double estimate_cost() const;

  /// The rows that it has scanned without an index, and the memory that it holds.
  [[nodiscard]] Usage usage() const;

  /// Fails with `Cancelled` soon after `should_stop` is true.
  absl::StatusOr<std::string> run(ResultFormat format, std::function<bool()> should_stop);

 private:
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  explicit Statement(workload::Connection connection) : connection_(std::move(connection)) {}

  /// Null on an error, and for text with no statement in it.
  Handle compile(const char* sql, const char** rest = nullptr) const;
  [[nodiscard]] absl::Status last_error() const;

  workload::Connection connection_;
  Handle handle_{nullptr, sqlite3_finalize};
};

}  // namespace laneway::sql_server
