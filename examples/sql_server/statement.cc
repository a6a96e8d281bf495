#include "sql_server/statement.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "sql_server/slow_functions.h"
#include "sql_server/work_meter.h"

namespace laneway::sql_server {
namespace {

constexpr int max_value_size = 1 << 20;
constexpr int steps_between_checks = 1000;

// A stop shows as a lack of memory, or as an allocation whose failure SQLite passes over.
absl::Status unless_stopped(absl::Status status) {
  return WorkMeter::has_stopped() ? absl::CancelledError() : std::move(status);
}

absl::Status read_only_error() {
  return absl::PermissionDeniedError("the database is read-only: only queries are allowed");
}

// SQLite counts these as read-only, and runs some pragmas even while it prepares them.
int forbid_side_effects(void* /*unused*/, int action, const char* /*unused*/,
                        const char* /*unused*/, const char* /*unused*/, const char* /*unused*/) {
  const bool forbidden =
      action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_PRAGMA;
  return forbidden ? SQLITE_DENY : SQLITE_OK;
}

std::string column_bytes(sqlite3_stmt* row, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, column));
  return {bytes, bytes + sqlite3_column_bytes(row, column)};
}

nlohmann::json cell_of(sqlite3_stmt* row, int column) {
  switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
      return sqlite3_column_int64(row, column);
    case SQLITE_FLOAT:
      return sqlite3_column_double(row, column);
    case SQLITE_TEXT:
      return column_bytes(row, column);
    case SQLITE_BLOB:
      return absl::BytesToHexString(column_bytes(row, column));
    default:
      return nullptr;
  }
}

}  // namespace

absl::StatusOr<Statement> Statement::prepare(const workload::Database& database,
                                             const std::string& sql) {
  if (sql.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError("the query has a zero byte");
  }
  absl::StatusOr<workload::Connection> connection = database.connect();
  if (!connection.ok()) return unless_stopped(connection.status());
  Statement statement(*std::move(connection));
  if (absl::Status made = unless_stopped(statement.compile_query(sql)); !made.ok()) return made;
  return statement;
}

absl::Status Statement::compile_query(const std::string& sql) {
  sqlite3* const sqlite = connection_.handle();
  sqlite3_set_authorizer(sqlite, forbid_side_effects, nullptr);
  sqlite3_limit(sqlite, SQLITE_LIMIT_LENGTH, max_value_size);
  sqlite3_db_config(sqlite, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, nullptr);
  sqlite3_progress_handler(
      sqlite, steps_between_checks, [](void*) { return WorkMeter::may_go_on() ? 0 : 1; }, nullptr);
  if (guard_slow_functions(sqlite) != SQLITE_OK) return last_error();

  const char* rest = nullptr;
  handle_ = compile(sql.c_str(), &rest);
  if (sqlite3_errcode(sqlite) != SQLITE_OK) return last_error();
  sqlite3_stmt* const handle = handle_.get();
  if (handle == nullptr) return absl::InvalidArgumentError("the query is empty");
  if (sqlite3_stmt_readonly(handle) == 0 || sqlite3_column_count(handle) == 0) {
    return read_only_error();
  }
  if (sqlite3_bind_parameter_count(handle) > 0) {
    return absl::InvalidArgumentError("parameters are not supported");
  }
  if (compile(rest) != nullptr || sqlite3_errcode(sqlite) != SQLITE_OK) {
    return absl::InvalidArgumentError("send one statement at a time");
  }
  cost_ = estimate_cost();

  // SQLite calls the progress handler only at a jump, so all of a program's steps can come between
  // two checks. A longer program gets shorter values, which keeps that time the same.
  const std::int64_t steps = std::max<std::int64_t>(count_steps(), steps_between_checks);
  const std::int64_t value_size = std::int64_t{max_value_size} * steps_between_checks / steps;
  sqlite3_limit(sqlite, SQLITE_LIMIT_LENGTH, static_cast<int>(value_size));
  return absl::OkStatus();
}

// It may give too many for a short program, which saves compiling that again.
std::int64_t Statement::count_steps() const {
  constexpr int least_step_size = 16;
  const int most =
      sqlite3_stmt_status(handle_.get(), SQLITE_STMTSTATUS_MEMUSED, 0) / least_step_size;
  if (most <= steps_between_checks) return most;
  const Handle listing = compile(fmt::format("EXPLAIN {}", sqlite3_sql(handle_.get())).c_str());
  if (listing == nullptr) return most;
  std::int64_t steps = 0;
  int code = sqlite3_step(listing.get());
  for (; code == SQLITE_ROW; code = sqlite3_step(listing.get())) ++steps;
  return code == SQLITE_DONE ? steps : most;
}

double Statement::estimate_cost() const {
  constexpr double rows_per_scan = 100'000;
  constexpr int detail_column = 3;
  const Handle plan =
      compile(fmt::format("EXPLAIN QUERY PLAN {}", sqlite3_sql(handle_.get())).c_str());
  double rows = 0;
  while (plan != nullptr && sqlite3_step(plan.get()) == SQLITE_ROW) {
    const std::string step = column_bytes(plan.get(), detail_column);
    rows += step.starts_with("SCAN") && !step.starts_with("SCAN CONSTANT") ? rows_per_scan : 1;
  }
  return rows;
}

std::int64_t Statement::rows_scanned() const {
  return static_cast<unsigned>(
      sqlite3_stmt_status(handle_.get(), SQLITE_STMTSTATUS_FULLSCAN_STEP, 0));
}

absl::StatusOr<std::string> Statement::run(ResultFormat format) {
  sqlite3_stmt* const row = handle_.get();
  const int width = sqlite3_column_count(row);
  std::vector<std::string> columns;
  columns.reserve(static_cast<std::size_t>(width));
  for (int i = 0; i < width; ++i) {
    const char* name = sqlite3_column_name(row, i);
    if (name == nullptr) return last_error();
    columns.emplace_back(name);
  }
  ResultWriter writer(format, columns);
  int code = sqlite3_step(row);
  for (; code == SQLITE_ROW; code = sqlite3_step(row)) {
    for (int i = 0; i < width; ++i) {
      if (absl::Status added = writer.add(cell_of(row, i)); !added.ok()) return added;
    }
  }
  if (code != SQLITE_DONE || WorkMeter::has_stopped()) return last_error();
  return std::move(writer).finish();
}

Statement::Handle Statement::compile(const char* sql, const char** rest) const {
  sqlite3_stmt* handle = nullptr;
  sqlite3_prepare_v2(connection_.handle(), sql, -1, &handle, rest);
  return {handle, sqlite3_finalize};
}

absl::Status Statement::last_error() const {
  if (WorkMeter::has_stopped()) return absl::CancelledError();
  switch (sqlite3_errcode(connection_.handle())) {
    case SQLITE_AUTH:
      return read_only_error();
    case SQLITE_TOOBIG:
      return absl::OutOfRangeError(
          fmt::format("a value is too big: this query's limit is {} bytes",
                      sqlite3_limit(connection_.handle(), SQLITE_LIMIT_LENGTH, -1)));
    case SQLITE_NOMEM:
      return absl::OutOfRangeError(fmt::format(
          "the query needs more than the limit of {} MiB of memory", max_query_memory >> 20U));
    default:
      return absl::InvalidArgumentError(sqlite3_errmsg(connection_.handle()));
  }
}

}  // namespace laneway::sql_server
