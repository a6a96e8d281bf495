#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "workload/query_kind.h"

namespace laneway::workload {

/// A SQLite connection, for one thread at a time.
class Connection {
 public:
  static absl::StatusOr<Connection> open(const std::string& path, int flags);

  /// Runs `sql` to its end, and drops the rows. It calls `may_go_on` every few microseconds, and
  /// fails with `Cancelled` if that is false.
  absl::Status execute(
      const std::string& sql, std::function<bool()> may_go_on = [] { return true; });

  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

 private:
  explicit Connection(sqlite3* handle) : handle_(handle, sqlite3_close) {}

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

/// A generated shop, with `customers` and `orders`, the same on every run. It is read-only and
/// lives in memory. Thread-safe; it must outlive its connections.
class Database {
 public:
  /// It also sets the process's allocator up for large sorts.
  static absl::StatusOr<Database> generate();

  [[nodiscard]] absl::StatusOr<Connection> connect() const;

 private:
  Database(unsigned char* image, std::int64_t size) : image_(image, sqlite3_free), size_(size) {}

  std::unique_ptr<unsigned char, void (*)(void*)> image_;
  std::int64_t size_;
};

/// A query on `Database`. Any `key` will do: it varies the text, but hardly the cost.
std::string sql_for(QueryKind kind, std::uint32_t key);

}  // namespace laneway::workload
