// The worker's life, and servers of their own.

#include <csignal>
#include <vector>

#include "fixture.h"

namespace laneway::testbed {
namespace {

TEST_CASE("A new worker takes over what runs and what waits") {
  Server server(two_slots);
  Session first = server.holder();
  Session second = server.holder();
  Session earlier = server.waiter();
  Session later = server.waiter();
  const std::string age = server.row("laneway_running", first, "run_time");
  server.restart_worker();

  CHECK(server.total("slots_in_use, waiting") == "2|2");
  CHECK(server.row("laneway_running", first, fmt::format("run_time > '{}'", age)) == "t");
  CHECK(server.row("laneway_waiting", earlier, "place") == "1");
  server.cancel(first);
  CHECK(earlier.finish() == "1");
  CHECK(later.finish() == "1");
  server.open_gate();
}

TEST_CASE("While the worker is stuck, superusers get in at once and others after a while") {
  Server server(one_slot);
  Session session = server.connect();
  const int worker = server.worker_pid();
  kill(worker, SIGSTOP);
  CHECK(server.connect("postgres").run("SELECT 1") == "1");
  CHECK_FALSE(contains(server.log(), "does not answer"));
  CHECK(session.run("SELECT 2") == "2");
  CHECK(contains(server.log(), "the worker does not answer"));
  // More than a desk can remember.
  for (int count = 0; count < 300; ++count) session.run("SELECT 3");
  CHECK(server.admin.attempt("TABLE laneway_limits").sqlstate == "55000");
  server.send_and_block(session, at_gate);

  kill(worker, SIGCONT);
  server.await_log("the worker is back");
  CHECK(server.total("slots_in_use") == "1");
  Session waiter = server.waiter();
  server.open_gate();
}

TEST_CASE("The worker ignores a cancel, and does not hold up DROP DATABASE") {
  Server server(one_slot);
  const int worker = server.worker_pid();
  server.admin.run(fmt::format("SELECT pg_cancel_backend({})", worker));
  server.admin.run("CREATE DATABASE passing");
  server.admin.run("DROP DATABASE passing");
  CHECK(server.worker_pid() == worker);
}

TEST_CASE("What has been learned survives restarts") {
  Cluster cluster;
  Server server(cluster, "");
  const std::string shapes = "SELECT query_id, lane, runs FROM laneway_shapes ORDER BY 1";
  server.connect().run("SELECT pg_sleep(0.3); SELECT count(*) FROM things");
  const std::string learned = server.admin.run(shapes);
  REQUIRE(server.admin.run("SELECT count(*) FROM laneway_shapes") == "2");

  server.restart_worker();
  CHECK(server.admin.run(shapes) == learned);
  server.configure(one_slot);
  server.configure("");
  CHECK(server.admin.run(shapes) == learned);

  // The server also stops promptly with a queue.
  server.configure(R"({"total": {"max_concurrency": 0}})");
  Session waiter = server.waiter();
  cluster.stop();
  cluster.start();
  server.admin = cluster.connect();
  CHECK(server.admin.run(shapes) == learned);

  cluster.stop();
  write_file(cluster.data() / "pg_stat/laneway.learned", "laneway-learned 1\nshape");
  cluster.start();
  server.admin = cluster.connect();
  CHECK(server.admin.run(shapes).empty());
  CHECK(contains(server.log(), "laneway.learned is ignored"));
}

TEST_CASE("After a backend has crashed, nothing is charged") {
  Cluster cluster;
  cluster.start(cluster.config_file(one_slot));
  Session admin = cluster.connect();
  admin.run(Installation::get().create_extension() + "; CREATE ROLE ann LOGIN");
  Session holder = cluster.connect("ann");
  holder.send("SELECT pg_sleep(600)");
  REQUIRE(eventually([&] { return admin.run("SELECT count(*) FROM laneway_running") == "1"; }));
  kill(holder.pid(), SIGKILL);
  REQUIRE(eventually([&] {
    return contains(cluster.log(), "reinitializing") &&
           PQping(cluster.address().c_str()) == PQPING_OK;
  }));
  CHECK(cluster.connect("ann").run("SELECT 1") == "1");
  CHECK(cluster.connect().run("SELECT admitted, forced FROM laneway_limits WHERE kind = 'total'") ==
        "1|0");
}

TEST_CASE("Autovacuum and replication go on at a paused limit, and a standby has its own queue") {
  Cluster primary;
  Server server(primary, R"({"total": {"max_concurrency": 0}})",
                "autovacuum_naptime = 1\nwal_level = logical\nlaneway.exempt_superusers = off\n"
                "max_standby_streaming_delay = 0\nlaneway.bypass = on");
  // Only the test's own sessions are exempt from here on.
  server.admin.run("ALTER ROLE postgres SET laneway.bypass = on");
  server.admin.run("SET laneway.bypass = on; ALTER ROLE bob REPLICATION");
  server.configure(R"({"total": {"max_concurrency": 0}})", "laneway.bypass = off");

  // Analyzing this runs a query, in the autovacuum worker.
  server.admin.run(R"(
    CREATE FUNCTION same(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
      $$ BEGIN RETURN (SELECT $1); END $$;
    CREATE TABLE fresh (id int);
    CREATE INDEX ON fresh (same(id));
    INSERT INTO fresh SELECT generate_series(1, 2000))");
  server.await("SELECT autoanalyze_count > 0 FROM pg_stat_user_tables WHERE relname = 'fresh'");
  CHECK(Session(primary.address("bob") + " replication=database").run("SELECT 1") == "1");

  Cluster standby(&primary);
  standby.start(standby.config_file(one_slot) + "max_standby_streaming_delay = 0");
  Session watcher = standby.connect();
  watcher.run("SELECT pg_advisory_lock(0)");
  const auto comes_to = [&](const std::string& view) {
    return eventually([&] { return watcher.run("SELECT count(*) FROM " + view) == "1"; });
  };
  Session holder = standby.connect("ann");
  holder.send(at_gate);
  REQUIRE(comes_to("laneway_running"));
  Session reader = standby.connect("ann");
  reader.send("TABLE things");
  REQUIRE(comes_to("laneway_waiting"));
  // Replay needs the waiter's table, and cancels it.
  server.admin.run("DROP TABLE things");
  CHECK(contains(reader.reply().error, "conflict with recovery"));
  CHECK(server.total("queued") == "0");
}

TEST_CASE("Without the preload, the views say what is missing") {
  Cluster cluster;
  cluster.start("shared_preload_libraries = ''");
  Session admin = cluster.connect();
  admin.run(Installation::get().create_extension());
  CHECK(contains(admin.attempt("TABLE laneway_limits").error, "shared_preload_libraries"));
}

TEST_CASE("It works beside pg_stat_statements, in either order") {
  Cluster cluster;
  for (const char* libraries : {"laneway, pg_stat_statements", "pg_stat_statements, laneway"}) {
    cluster.start(fmt::format("shared_preload_libraries = '{}'", libraries));
    Session admin = cluster.connect();
    if (admin.run("SELECT to_regclass('laneway_shapes')").empty()) {
      admin.run(Installation::get().create_extension());
    }
    admin.run(R"(CREATE EXTENSION IF NOT EXISTS pg_stat_statements;
                 SELECT pg_stat_statements_reset(); SET laneway.exempt_superusers = off)");
    admin.run("SELECT 1, 2, 3");
    admin.run("ANALYZE pg_am");
    admin.run("RESET laneway.exempt_superusers");
    CHECK(admin.run(R"(SELECT count(*) FROM laneway_shapes JOIN pg_stat_statements
                       ON query_id = queryid)") == "2");
    cluster.stop();
    std::filesystem::remove(cluster.data() / "pg_stat/laneway.learned");
  }
}

}  // namespace
}  // namespace laneway::testbed
