#include "workload/database.h"

#include <fmt/format.h>
#include <malloc.h>

namespace laneway::workload {
namespace {

constexpr int customer_count = 10'000;
constexpr int order_count = 120'000;

constexpr const char* shop_script = R"(
  CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region TEXT);
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, day INTEGER, cents INTEGER);

  WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {customers})
  INSERT INTO customers SELECT i, 'customer ' || i, 'region ' || (i % 12) FROM n;

  WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {orders})
  INSERT INTO orders SELECT i, i * 7919 % {customers}, i * 365 / {orders}, 100 + i * i % 49999 FROM n;

  CREATE INDEX orders_by_customer ON orders (customer);
)";

absl::Status status_of(int code, sqlite3* handle) {
  if (code == SQLITE_OK) return absl::OkStatus();
  return {code == SQLITE_INTERRUPT ? absl::StatusCode::kCancelled : absl::StatusCode::kUnknown,
          fmt::format("SQLite: {}", sqlite3_errmsg(handle))};
}

}  // namespace

absl::StatusOr<Connection> Connection::open(const std::string& path, int flags) {
  // SQLite's memory statistics would put every allocation of every thread under one mutex.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(handle);
  if (code != SQLITE_OK) return status_of(code, handle);
  return connection;
}

absl::Status Connection::execute(const std::string& sql, std::function<bool()> may_go_on) {
  constexpr int steps_between_checks = 1000;
  const auto should_stop = [](void* function) {
    return (*static_cast<std::function<bool()>*>(function))() ? 0 : 1;
  };
  sqlite3_progress_handler(handle(), steps_between_checks, should_stop, &may_go_on);
  const int code = sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr);
  sqlite3_progress_handler(handle(), 0, nullptr, nullptr);
  return status_of(code, handle());
}

absl::StatusOr<Database> Database::generate() {
  // With glibc's defaults, unmapping a sort's memory stalls every thread, and merging its freed
  // rows takes 7 ms from that thread's next query.
  mallopt(M_MXFAST, 0);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_ARENA_MAX, 256);
  absl::StatusOr<Connection> writer = Connection::open(":memory:", SQLITE_OPEN_READWRITE);
  if (!writer.ok()) return writer.status();
  absl::Status filled =
      writer->execute(fmt::format(fmt::runtime(shop_script), fmt::arg("customers", customer_count),
                                  fmt::arg("orders", order_count)));
  if (!filled.ok()) return filled;

  sqlite3_int64 size = 0;
  unsigned char* image = sqlite3_serialize(writer->handle(), "main", &size, 0);
  if (image == nullptr) return absl::ResourceExhaustedError("SQLite: out of memory");
  return Database(image, size);
}

absl::StatusOr<Connection> Database::connect() const {
  absl::StatusOr<Connection> reader = Connection::open(":memory:", SQLITE_OPEN_READWRITE);
  if (!reader.ok()) return reader;
  const int code = sqlite3_deserialize(reader->handle(), "main", image_.get(), size_, size_,
                                       SQLITE_DESERIALIZE_READONLY);
  if (code != SQLITE_OK) return status_of(code, reader->handle());

  // Every connection reads the one image in place, and sorts without touching the disk.
  absl::Status tuned =
      reader->execute(fmt::format("PRAGMA mmap_size = {}; PRAGMA temp_store = MEMORY", size_));
  if (!tuned.ok()) return tuned;
  return reader;
}

std::string sql_for(QueryKind kind, std::uint32_t key) {
  if (kind == QueryKind::light) {
    return fmt::format(
        "SELECT name, day, cents FROM customers JOIN orders ON customer = customers.id "
        "WHERE customers.id = {} ORDER BY day DESC LIMIT 10",
        key % customer_count);
  }
  return fmt::format(
      "SELECT region, count(*), avg(cents) FROM orders JOIN customers ON customers.id = customer "
      "WHERE day != {} GROUP BY region",
      key % 365);
}

}  // namespace laneway::workload
