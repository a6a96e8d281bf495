#pragma once

#include <string>

#include "testbed/cluster.h"

namespace laneway::postgres_demo {

struct Plan {
  /// Of each run.
  int seconds = 20;
  /// pgbench's: 100,000 accounts each.
  int scale = 10;
  int report_clients = 90;
  int reads_per_second = 2000;
  int rounds = 5;
};

/// The one role of every client. It is not a superuser, which would be exempt.
inline const std::string role = "app";
inline const std::string with_extension = "max_connections = 200\n";
inline const std::string without_extension = with_extension + "shared_preload_libraries = ''\n";

/// Each takes a stopped cluster that has pgbench's tables, and prints a table.
void compare_under_overload(testbed::Cluster& cluster, const Plan& plan);
void compare_overhead(testbed::Cluster& cluster, const Plan& plan);

}  // namespace laneway::postgres_demo
