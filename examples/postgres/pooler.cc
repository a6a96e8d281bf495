#include "pooler.h"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "demos.h"

namespace laneway::postgres_demo {

std::optional<std::filesystem::path> Pooler::find_program() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(fmt::format("{}:/usr/sbin", path != nullptr ? path : ""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path program = std::filesystem::path(folder) / "pgbouncer";
    if (std::error_code ignored; std::filesystem::exists(program, ignored)) return program;
  }
  return std::nullopt;
}

Pooler::Pooler(const testbed::Cluster& cluster, int read_connections, int report_connections)
    : folder_(cluster.folder()) {
  testbed::write_file(folder_ / "pgbouncer.ini",
                      fmt::format(R"([databases]
reads = host={0} dbname=postgres user={1} pool_size={2}
reports = host={0} dbname=postgres user={1} pool_size={3}
[pgbouncer]
listen_addr =
listen_port = 6432
unix_socket_dir = {0}
auth_type = any
pool_mode = transaction
max_client_conn = 200
)",
                                  folder_.string(), role, read_connections, report_connections));
  const std::string program = testbed::Installation::get().add_program(find_program().value());
  process_.emplace(testbed::as_server_account({program, folder_ / "pgbouncer.ini"}),
                   folder_ / "pgbouncer.log");
  const auto is_up = [&] { return PQping(address("reads").c_str()) == PQPING_OK; };
  if (!testbed::eventually([&] { return process_->has_ended() || is_up(); }) || !is_up()) {
    throw std::runtime_error("PgBouncer did not start:\n" +
                             testbed::read_file(folder_ / "pgbouncer.log"));
  }
}

std::string Pooler::address(const std::string& pool) const {
  return fmt::format("host={} port=6432 user={} dbname={}", folder_.string(), role, pool);
}

}  // namespace laneway::postgres_demo
