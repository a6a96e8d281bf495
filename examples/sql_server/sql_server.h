#pragma once

#include <laneway/config/druid/request.h>
#include <laneway/config_file.h>
#include <laneway/laneway.h>
#include <laneway/sql_admin.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "sql_server/http_server.h"
#include "sql_server/messages.h"
#include "sql_server/overview.h"
#include "workload/database.h"

namespace laneway::sql_server {

/// Queries of negative priority go in the lane "heavy", which has half of the slots and gives way
/// to the others. A query is stopped after 20 s of CPU time, and refused for the next minute.
Config default_config(int cores);

/// The example's database, with a limit on each query's memory.
absl::StatusOr<workload::Database> open_database();

struct Settings {
  LoadedConfig loaded{};
  druid::ContextPolicy context_policy{};
  std::string host = "127.0.0.1";
  /// 0 picks a free one.
  int port = 0;
  /// For admin statements, kill and bypass. If it is empty, nobody may use those.
  std::string token{};
  int threads = 512;
  /// The server sets `record_timings` and `handler_threads` on top of these.
  Options options{};
  /// How many per-user groups have metrics of their own.
  SnapshotOptions metrics{};
};

/// SQLite over HTTP, behind a scheduler. It serves from `start` until it is destroyed, and the
/// database must outlive it.
class SqlServer {
 public:
  static absl::StatusOr<std::unique_ptr<SqlServer>> start(const workload::Database& database,
                                                          Settings settings);

  [[nodiscard]] int port() const { return settings_.port; }
  [[nodiscard]] QueryScheduler& scheduler() const { return *scheduler_; }

 private:
  SqlServer(const workload::Database& database, Settings settings,
            std::unique_ptr<QueryScheduler> scheduler);

  void add_routes();
  Reply post_sql(const httplib::Request& http);
  Reply run_query(const SqlRequest& request);
  [[nodiscard]] Reply overview(const httplib::Request& http) const;
  Reply kill(const httplib::Request& http, const std::string& id);
  Reply lift(const httplib::Request& http);
  [[nodiscard]] bool has_token(const httplib::Request& http) const;

  const workload::Database& database_;
  Settings settings_;
  std::unique_ptr<QueryScheduler> scheduler_;
  SqlAdmin admin_;
  Overview overview_;
  std::atomic<int> threads_in_queries_ = 0;
  std::atomic<std::uint64_t> last_id_ = 0;
  HttpServer http_;  // Last, so that the handlers end before what they use.
};

}  // namespace laneway::sql_server
