#include "testbed/cluster.h"

#include <fmt/format.h>

#include <csignal>
#include <stdexcept>

namespace laneway::testbed {

Cluster::Cluster(const Cluster* primary) {
  give_to_server_account(folder());
  run_to_end(as_server_account(
      primary != nullptr
          ? Command{installation_.program("pg_basebackup"), "--pgdata", data(), "--no-sync",
                    "--checkpoint=fast", "--write-recovery-conf", "--dbname", primary->address()}
          : Command{installation_.program("initdb"), "--pgdata", data(), "--no-sync", "--no-locale",
                    "--encoding=UTF8", "--auth=trust", "--username=postgres"}));
}

Cluster::~Cluster() {
  if (!postmaster_) return;
  postmaster_->signal(SIGQUIT);
  postmaster_->join();
}

void Cluster::write_settings(const std::string& settings) const {
  write_file(data() / "postgresql.conf",
             fmt::format(R"(
listen_addresses = ''
unix_socket_directories = '{}'
shared_preload_libraries = 'laneway'
fsync = off
jit = off
{}
)",
                         folder().string(), installation_.settings() + settings));
}

void Cluster::start(const std::string& settings) {
  write_settings(settings);
  postmaster_.emplace(as_server_account({installation_.program("postgres"), "-D", data()}),
                      folder() / "log");
  const bool has_answered = eventually(
      [&] { return postmaster_->has_ended() || PQping(address().c_str()) == PQPING_OK; });
  if (!has_answered || postmaster_->has_ended()) {
    throw std::runtime_error("The server did not start:\n" + log());
  }
}

void Cluster::stop() {
  postmaster_->signal(SIGINT);
  if (!eventually([&] { return postmaster_->has_ended(); }) || !postmaster_->join()) {
    throw std::runtime_error("The server did not stop:\n" + log());
  }
  postmaster_.reset();
}

void Cluster::reload(const std::string& settings) {
  Session admin = connect();
  admin.run("SET laneway.bypass = on");
  const auto reloads = [&] { return admin.run("SELECT worker_pid, reloads FROM laneway_status"); };
  const std::string before = reloads();
  write_settings(settings);
  admin.run("SELECT pg_reload_conf()");
  if (!eventually([&] { return reloads() != before; })) {
    throw std::runtime_error("The worker did not reload:\n" + log());
  }
}

std::string Cluster::config_file(const std::string& text, const std::string& name) const {
  write_file(data() / name, text);
  return fmt::format("laneway.config_file = '{}'\n", name);
}

std::string Cluster::address(const std::string& user, const std::string& database) const {
  return fmt::format("host={} port=5432 user={} dbname={}", folder().string(), user, database);
}

}  // namespace laneway::testbed
