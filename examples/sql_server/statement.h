#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "sql_server/result_writer.h"
#include "workload/database.h"

namespace laneway::sql_server {

/// A client's query, on a connection of its own. It stays on the thread that prepared it.
/// `prepare` and `run` fail with `Cancelled` soon after that thread's `WorkMeter` says to stop.
class Statement {
 public:
  /// Refuses anything but one statement that only reads.
  static absl::StatusOr<Statement> prepare(const workload::Database& database,
                                           const std::string& sql);

  /// A rough count of the rows that it reads. SQLite has no estimate of its own to give.
  [[nodiscard]] double cost() const { return cost_; }

  /// Counts only those that it has read without an index.
  [[nodiscard]] std::int64_t rows_scanned() const;

  absl::StatusOr<std::string> run(ResultFormat format);

 private:
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  explicit Statement(workload::Connection connection) : connection_(std::move(connection)) {}

  absl::Status compile_query(const std::string& sql);
  [[nodiscard]] double estimate_cost() const;
  [[nodiscard]] std::int64_t count_steps() const;
  /// Null on an error, and for text with no statement in it.
  Handle compile(const char* sql, const char** rest = nullptr) const;
  [[nodiscard]] absl::Status last_error() const;

  workload::Connection connection_;
  Handle handle_{nullptr, sqlite3_finalize};
  double cost_ = 0;
};

}  // namespace laneway::sql_server
