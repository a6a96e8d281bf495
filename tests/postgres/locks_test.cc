// Cycles of locks and slots, which PostgreSQL's deadlock detector cannot see.

#include <vector>

#include "fixture.h"

namespace laneway::testbed {
namespace {

TEST_CASE("A transaction that has written never queues") {
  Server server(one_slot, "deadlock_timeout = 1h");
  Session writer = server.connect();
  writer.run("BEGIN; UPDATE things SET n = 1 WHERE id = 1");
  Session blocked = server.holder("UPDATE things SET n = n + 10 WHERE id = 1");

  CHECK(writer.run("SELECT sum(n) FROM things") == "1");
  CHECK(server.total("forced, queued") == "1|0");

  // While it runs it is charged.
  server.send_and_block(writer, at_gate);
  CHECK(server.total("slots_in_use, forced") == "2|2");
  server.open_gate();
  writer.finish();
  writer.run("COMMIT");
  blocked.finish();
  CHECK(writer.run("SELECT sum(n) FROM things") == "11");
}

TEST_CASE("A waiter runs if a holder needs its advisory lock") {
  Server server(one_slot);
  Session owner = server.connect();
  owner.run("SELECT pg_advisory_lock(7)");
  Session blocked = server.holder("SELECT pg_advisory_xact_lock(7)");
  Session bystander = server.waiter();

  CHECK(owner.run("SELECT 1") == "1");
  CHECK(server.total("forced, waiting") == "1|1");
  CHECK(contains(server.log(), fmt::format("process {} runs past its limits", owner.pid())));
  owner.run("SELECT pg_advisory_unlock(7)");
  blocked.finish();
  bystander.finish();
}

TEST_CASE("A queued SELECT runs if it blocks an ALTER TABLE that blocks a holder") {
  Server server(one_slot);
  server.admin.run(R"(CREATE FUNCTION later() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_advisory_xact_lock_shared(0); RETURN (SELECT count(*) FROM things); END $$)");
  Session holder = server.holder("SELECT later()");
  Session reader = server.waiter("SELECT count(*) FROM things");
  Session alterer = server.connect("postgres");
  server.send_and_block(alterer, "ALTER TABLE things ADD COLUMN more int");

  server.open_gate();
  CHECK(reader.finish() == "2");
  alterer.finish();
  CHECK(holder.finish() == "2");
  CHECK(server.total("forced") == "1");
}

TEST_CASE("CREATE INDEX CONCURRENTLY does not wait for ever for a waiter's snapshot") {
  Server server(one_slot);
  Session holder = server.holder();
  Session builder = server.waiter("CREATE INDEX CONCURRENTLY ON things (id)");
  Session reader = server.waiter("SELECT count(*) FROM many");
  server.open_gate();
  builder.finish();
  CHECK(reader.finish() == "20000");
  CHECK(server.total("forced") == "1");
}

TEST_CASE("VACUUM FULL from more sessions than there are slots finishes") {
  Server server(two_slots);
  std::vector<Session> sessions;
  for (int count = 0; count < 5; ++count) sessions.push_back(server.connect());
  for (int round = 0; round < 3; ++round) {
    for (Session& session : sessions) {
      session.send(session.pid() % 2 == 0 ? "SELECT count(*) FROM things, many"
                                          : "VACUUM FULL things, many");
    }
    for (Session& session : sessions) session.finish();
  }
  CHECK(server.total("admitted, refused") == "15|0");
}

TEST_CASE("PostgreSQL still breaks a deadlock between holders") {
  Server server(two_slots);
  Session first = server.connect();
  Session second = server.connect();
  first.run("BEGIN; SELECT pg_advisory_xact_lock(1)");
  second.run("BEGIN; SELECT pg_advisory_xact_lock(2)");
  server.send_and_block(first, "SELECT pg_advisory_xact_lock(2)");
  second.send("SELECT pg_advisory_xact_lock(1)");
  CHECK(first.reply().sqlstate + second.reply().sqlstate == "40P01");
}

TEST_CASE("TPC-B with 16 clients goes on under a limit of 2") {
  // With no search for deadlocks to fall back on.
  Server server(two_slots, "deadlock_timeout = 1h");
  const std::string pgbench = Installation::get().program("pgbench");
  run_to_end({pgbench, "--initialize", "--quiet", server.cluster.address("ann")});
  run_to_end({pgbench, "--client=16", "--transactions=40", server.cluster.address("ann")});
  CHECK(server.admin.number("SELECT count(*) FROM pgbench_history") == 640);
  CHECK(server.total("admitted >= 5 * 640, refused") == "t|0");
}

TEST_CASE("A dblink to the same server times out, unless its role is exempt") {
  Server server(R"({"total": {"max_concurrency": 1, "queue_timeout": "100ms"}})");
  server.admin.run(fmt::format(R"(
    CREATE FUNCTION call_back() RETURNS int SECURITY DEFINER LANGUAGE sql AS
    $$ SELECT * FROM public.dblink('{}', 'SELECT 5') AS result (n int) $$)",
                               server.cluster.address("bob")));
  Session session = server.connect();
  CHECK(session.attempt("SELECT call_back()").sqlstate == "53000");
  server.admin.run("ALTER ROLE bob SET laneway.bypass = on");
  CHECK(session.run("SELECT call_back()") == "5");
}

TEST_CASE("A waiter pins its snapshot and its table locks only until its queue times out") {
  Server server(one_slot);
  CHECK(server.total("queue_timeout") == "00:01:00");
  Session holder = server.holder();
  Session reader = server.waiter("SELECT * FROM things");
  const auto pins = [&] {
    return server.row("pg_stat_activity", reader, "backend_xmin IS NOT NULL") +
           server.row("pg_locks", reader, "count(*) FILTER (WHERE relation = 'things'::regclass)");
  };
  CHECK(pins() == "t1");
  server.cancel(reader);
  reader.reply();

  server.configure(R"({"total": {"max_concurrency": 1, "queue_timeout": "20ms"}})");
  CHECK(reader.attempt("SELECT * FROM things").sqlstate == "53000");
  CHECK(pins() == "f0");
  server.open_gate();
}

}  // namespace
}  // namespace laneway::testbed
