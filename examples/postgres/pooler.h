#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "testbed/cluster.h"

namespace laneway::postgres_demo {

/// A PgBouncer in front of a cluster, with the pools "reads" and "reports". It listens only on a
/// socket in the cluster's folder.
class Pooler {
 public:
  /// Unset if it is not installed.
  static std::optional<std::filesystem::path> find_program();

  Pooler(const testbed::Cluster& cluster, int read_connections, int report_connections);

  [[nodiscard]] std::string address(const std::string& pool) const;

 private:
  std::filesystem::path folder_;
  std::optional<testbed::Process> process_;
};

}  // namespace laneway::postgres_demo
