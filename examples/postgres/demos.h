#pragma once

#include <string>
#include <vector>

#include "testbed/cluster.h"

namespace laneway::postgres_demo {

struct Plan {
  /// Of each run under overload.
  int seconds = 30;
  /// pgbench's: 100,000 accounts each.
  int scale = 10;
  int report_clients = 90;
  int reads_per_second = 2000;
  /// How many pairs of one-second runs measure the overhead.
  int rounds = 15;
  /// If not zero, the overload is run so many times with the extension, and not with its peers.
  int cold_starts = 0;
};

/// The one role of every client. It is not a superuser, which would be exempt.
inline const std::string role = "app";
inline const std::string with_extension = "max_connections = 200\n";
inline const std::string without_extension = with_extension + "shared_preload_libraries = ''\n";

/// Gives a new cluster the role and pgbench's tables, and leaves it stopped.
void prepare(testbed::Cluster& cluster, const Plan& plan);

/// The value that this share of them is below. There must be one at least.
double quantile(std::vector<double> values, double share);

/// Each prints a table.
void compare_under_overload(const Plan& plan);
void compare_overhead(const Plan& plan);

}  // namespace laneway::postgres_demo
