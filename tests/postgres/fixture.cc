#include "fixture.h"

#include <exception>
#include <stdexcept>
#include <utility>

namespace laneway::testbed {
namespace {

const std::string usual_settings = "deadlock_timeout = 50ms\n";

Cluster& started(Cluster& cluster, const std::string& settings) {
  cluster.start(usual_settings + settings);
  cluster.connect().run(Installation::get().create_extension() + "; CREATE EXTENSION dblink");
  return cluster;
}

Cluster& shared_cluster() {
  static Cluster cluster;
  static Cluster& running = started(cluster, "");
  return running;
}

void reset_tables(Session& admin) {
  admin.run(R"(
    SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
      WHERE backend_type = 'client backend' AND pid <> pg_backend_pid();
    DROP SCHEMA IF EXISTS test CASCADE;
    DROP ROLE IF EXISTS ann, bob, staff, analysts;
    CREATE ROLE ann LOGIN;
    CREATE ROLE bob LOGIN;
    CREATE SCHEMA test;
    GRANT ALL ON SCHEMA test TO PUBLIC;
    ALTER DATABASE postgres SET search_path = test, public;
    SET search_path = test, public;
    CREATE TABLE things AS SELECT id, 0 AS n FROM generate_series(1, 2) id;
    CREATE TABLE many AS SELECT id FROM generate_series(1, 20000) id;
    ANALYZE things, many;
    GRANT ALL ON things, many TO PUBLIC;
    ALTER TABLE things OWNER TO ann;
    ALTER TABLE many OWNER TO ann)");
}

}  // namespace

Server::Server(const std::string& config, std::string settings)
    : cluster(shared_cluster()), admin(cluster.connect()), settings_(std::move(settings)) {
  reset_tables(admin);
  // So that the next worker has learned nothing, and counts from zero.
  configure(one_slot);
  std::filesystem::remove(cluster.data() / "pg_stat/laneway.learned");
  restart_worker();
  log_start_ = cluster.log().size();
  configure(config);
  close_gate();
}

Server::Server(Cluster& own, const std::string& config, std::string settings)
    : cluster(started(own, settings)), admin(cluster.connect()), settings_(std::move(settings)) {
  reset_tables(admin);
  configure(config);
  close_gate();
}

Server::~Server() {
  if (std::uncaught_exceptions() > 0) return;
  try {
    admin = cluster.connect();
    await("SELECT sum(slots_in_use + running + waiting) FROM laneway_limits", "0");
    CHECK_FALSE(contains(log(), "was terminated by signal"));
  } catch (const std::exception& error) {
    FAIL_CHECK(error.what());
  }
}

void Server::configure(const std::string& config, const std::string& settings) {
  cluster.reload(usual_settings + settings_ + "\n" +
                 (config.empty() ? "" : cluster.config_file(config)) + settings);
}

Session Server::holder(const std::string& sql, const std::string& user) {
  Session session = connect(user);
  send_and_block(session, sql);
  await(fmt::format("SELECT count(*) FROM laneway_running WHERE pid = {}", session.pid()), "1");
  return session;
}

Session Server::waiter(const std::string& sql, const std::string& user) {
  Session session = connect(user);
  send_and_queue(session, sql);
  return session;
}

void Server::send_and_queue(Session& session, const std::string& sql) {
  INFO(sql);
  session.send(sql);
  await(fmt::format("SELECT count(*) FROM laneway_waiting WHERE pid = {}", session.pid()), "1");
}

void Server::send_and_block(Session& session, const std::string& sql) {
  session.send(sql);
  await(fmt::format("SELECT pg_blocking_pids({}) <> '{{}}'", session.pid()));
}

void Server::await(const std::string& sql, const std::string& rows) {
  std::string last;
  if (!eventually([&] { return (last = admin.run(sql)) == rows; }, std::chrono::seconds(30))) {
    throw std::runtime_error(
        fmt::format("{}\ngives \"{}\", not \"{}\"\n{}", sql, last, rows, log()));
  }
}

void Server::await_log(const std::string& text) const {
  if (!eventually([&] { return contains(log(), text); }, std::chrono::seconds(30))) {
    throw std::runtime_error(fmt::format("The log does not have \"{}\":\n{}", text, log()));
  }
}

std::string Server::total(const std::string& columns) {
  return admin.run(fmt::format("SELECT {} FROM laneway_limits WHERE kind = 'total'", columns));
}

std::string Server::row(const std::string& view, const Session& session,
                        const std::string& columns) {
  return admin.run(fmt::format("SELECT {} FROM {} WHERE pid = {}", columns, view, session.pid()));
}

void Server::restart_worker() {
  const int before = worker_pid();
  admin.run(fmt::format("SELECT pg_terminate_backend({})", before));
  await(fmt::format("SELECT worker_pid <> {} FROM laneway_status", before));
}

void Server::cancel(const Session& session) {
  admin.run(fmt::format("SELECT pg_cancel_backend({})", session.pid()));
}

void Server::terminate(const Session& session) {
  admin.run(fmt::format("SELECT pg_terminate_backend({})", session.pid()));
}

}  // namespace laneway::testbed
