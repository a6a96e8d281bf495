#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "overload_demo/report.h"
#include "sql_server/sql_server.h"
#include "workload/traffic.h"

namespace laneway::sql_server {

httplib::Result post_query(httplib::Client& client, const std::string& sql, int priority,
                           std::string_view format = "object");

/// Light queries, and three times as many heavy ones as this machine can run.
struct Overload {
  /// Measures the machine, and prints what it found.
  static absl::StatusOr<Overload> plan(std::chrono::seconds length);

  /// Starts a server on a free port, and sends it the traffic through a pool of keep-alive
  /// connections, as an application would.
  [[nodiscard]] absl::StatusOr<demo::Result> send_to(const Settings& settings) const;

  workload::Database database;
  int cores = 1;
  int connections = 1;
  workload::Traffic traffic{};
};

}  // namespace laneway::sql_server
