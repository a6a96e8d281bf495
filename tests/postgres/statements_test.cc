// Which statements take a slot, and for how long.

#include <deque>
#include <string>

#include "fixture.h"

namespace laneway::testbed {
namespace {

const std::string go_parallel = R"(
  SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0)";

TEST_CASE("A statement waits for a slot, under a wait event of its own") {
  Server server(one_slot);
  Session holder = server.holder();
  Session waiter = server.waiter("SELECT 42");
  server.await(fmt::format("SELECT wait_event FROM pg_stat_activity WHERE pid = {}", waiter.pid()),
               "LanewayQueue");
  CHECK(server.row("laneway_waiting", waiter, "usename, place, reason") ==
        "ann|1|the total limit is full (1 of 1 slots in use)");
  CHECK(server.admin.run(R"(SELECT count(*) FROM laneway_running r JOIN pg_stat_activity a
                            USING (pid, query_id) WHERE r.usename = a.usename)") == "1");
  server.open_gate();
  CHECK(waiter.finish() == "42");
  holder.finish();
  CHECK(server.total("admitted, queued, forced") == "2|1|0");
}

TEST_CASE("Every kind of work queues") {
  Server server(one_slot);
  Session session = server.connect();
  session.run(R"(
    PREPARE prepared AS SELECT count(*) FROM things;
    CREATE INDEX by_id ON things (id);
    CREATE MATERIALIZED VIEW copied AS SELECT id FROM things;
    CREATE PROCEDURE twice() LANGUAGE plpgsql AS
      $$ BEGIN UPDATE things SET n = 1; COMMIT; PERFORM count(*) FROM things; END $$)");
  server.admin.run("GRANT pg_write_server_files TO ann");
  for (const char* sql : {
           "EXECUTE prepared",
           "EXPLAIN ANALYZE SELECT 1",
           "INSERT INTO things VALUES (3, 0) RETURNING id",
           "WITH gone AS (DELETE FROM things WHERE id = 3) SELECT 1",
           "MERGE INTO things t USING many m ON t.id = m.id WHEN MATCHED THEN UPDATE SET n = 2",
           "CREATE TABLE made AS SELECT 1",
           "COPY things TO '/dev/null'",
           "COPY (SELECT 1) TO '/dev/null'",
           "VACUUM things",
           "ANALYZE things",
           "CREATE INDEX ON things (n)",
           "REINDEX TABLE things",
           "CLUSTER things USING by_id",
           "ALTER TABLE things ALTER n TYPE bigint",
           "REFRESH MATERIALIZED VIEW copied",
           "DO $$ BEGIN PERFORM count(*) FROM things; END $$",
           "CALL twice()",
       }) {
    INFO(sql);
    const std::int64_t before = std::stoll(server.total("admitted"));
    Session holder = server.holder(at_gate, "bob");
    server.send_and_queue(session, sql);
    server.open_gate();
    session.finish();
    holder.finish();
    server.close_gate();
    CHECK(std::stoll(server.total("admitted")) == before + 2);
  }
}

TEST_CASE("Settings, plans and the ends of transactions do not queue") {
  Server server(R"({"total": {"max_concurrency": 0, "when_full": "reject"}})");
  Session session = server.connect();
  session.run("BEGIN; SET work_mem = '8MB'; SHOW work_mem; EXPLAIN SELECT 1; COMMIT; BEGIN");
  CHECK(session.attempt("SELECT 1").sqlstate == "53000");
  session.run("ROLLBACK");
  CHECK(server.total("admitted, refused") == "0|1");
}

TEST_CASE("A statement of the extended protocol queues each time that it is executed") {
  Server server(one_slot);
  Session session = server.connect();
  PQclear(PQprepare(session.connection(), "add", "SELECT $1::int + 1", 1, nullptr));
  for (int round = 0; round < 2; ++round) {
    Session holder = server.holder();
    const char* argument = "4";
    PQsendQueryPrepared(session.connection(), "add", 1, &argument, nullptr, nullptr, 0);
    server.await("SELECT count(*) FROM laneway_waiting", "1");
    server.open_gate();
    CHECK(session.finish() == "5");
    server.close_gate();
  }
}

TEST_CASE("Nested queries share one slot, also when their errors are caught") {
  Server server(one_slot);
  Session session = server.connect();
  session.run(R"(CREATE FUNCTION nested() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
    FOR attempt IN 1..3 LOOP
      BEGIN PERFORM 1 / n FROM things; EXCEPTION WHEN division_by_zero THEN NULL; END;
    END LOOP;
    ANALYZE things;
    PERFORM pg_advisory_xact_lock_shared(0);
    RETURN 1; END $$)");
  server.send_and_block(session, "SELECT nested()");
  CHECK(server.total("admitted, slots_in_use") == "1|1");
  server.open_gate();
  CHECK(session.finish() == "1");
  CHECK(session.attempt("SELECT 1 / n FROM things").sqlstate == "22012");
  CHECK(server.total("admitted, slots_in_use") == "2|0");
}

TEST_CASE("An idle cursor holds nothing, and each FETCH takes a slot") {
  Server server(one_slot);
  Session session = server.connect();
  session.run("BEGIN; DECLARE a CURSOR FOR TABLE many; DECLARE b CURSOR FOR TABLE things");
  CHECK(session.run("FETCH a") == "1");
  CHECK(session.run("FETCH b") == "1|0");
  CHECK(server.total("admitted, slots_in_use") == "2|0");
  Session holder = server.holder();
  server.send_and_queue(session, "FETCH a");
  server.open_gate();
  CHECK(session.finish() == "2");
}

TEST_CASE("A holdable cursor takes a slot while COMMIT stores it, and none afterwards") {
  Server server(one_slot);
  Session session = server.connect();
  session.run("BEGIN; DECLARE kept CURSOR WITH HOLD FOR TABLE many");
  Session holder = server.holder();
  server.send_and_queue(session, "COMMIT");
  SECTION("It gets one") {
    server.open_gate();
    session.finish();
    holder.finish();
    CHECK(session.run("FETCH kept") == "1");
    CHECK(server.total("slots_in_use") == "0");
  }
  SECTION("It is cancelled") {
    server.cancel(session);
    CHECK(session.reply().sqlstate == "57014");
    CHECK(session.attempt("FETCH kept").sqlstate == "34000");
    server.open_gate();
  }
}

TEST_CASE("A write keeps its slot for its triggers, and a deferred trigger never queues") {
  Server server(one_slot, "deadlock_timeout = 1h");
  Session session = server.connect();
  session.run(R"(
    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN PERFORM pg_advisory_xact_lock_shared(0); RETURN NULL; END $$;
    CREATE FUNCTION copy_row() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN INSERT INTO many VALUES (-1); RETURN NULL; END $$;
    CREATE TRIGGER at_once AFTER INSERT ON things EXECUTE FUNCTION pause();
    CREATE CONSTRAINT TRIGGER deferred AFTER DELETE ON things INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION copy_row())");
  session.run("BEGIN; DELETE FROM things WHERE id = 1");
  Session holder = server.holder("INSERT INTO things VALUES (3, 0)");
  CHECK(server.total("admitted, slots_in_use") == "2|1");
  session.run("COMMIT");
  CHECK(server.admin.run("SELECT count(*) FROM many WHERE id = -1") == "1");
  CHECK(server.total("forced, queued") == "1|0");
  server.cancel(holder);
  CHECK(holder.reply().sqlstate == "57014");
}

TEST_CASE("A parallel plan's width is charged to its leader") {
  const auto [config, slots] = GENERATE(table<std::string, std::string>({
      {R"({"total": {"max_concurrency": 4}})", "3"},
      {one_slot, "1"},
      {R"({"groups": [{"name": "all", "max_concurrency": 2, "subgroups": [{"name": "${USER}"}]}],
           "selectors": [{"group": "all.${USER}"}]})",
       "2"},
  }));
  Server server(config);
  server.admin.run(R"(CREATE FUNCTION paused(int) RETURNS boolean PARALLEL SAFE LANGUAGE plpgsql AS
    $$ BEGIN IF $1 = 1 THEN PERFORM pg_advisory_xact_lock_shared(0); END IF; RETURN true; END $$)");
  Session session = server.connect();
  session.run(go_parallel + "; SET parallel_leader_participation = off");
  server.send_and_block(session, "SELECT count(*) FROM many WHERE paused(id)");
  CHECK(server.admin.number(fmt::format(
            "SELECT count(*) FROM pg_stat_activity WHERE leader_pid = {}", session.pid())) > 0);
  CHECK(server.total("slots_in_use") == slots);
  server.open_gate();
  CHECK(session.finish() == "20000");
  CHECK(server.total("admitted, refused") == "1|0");
}

TEST_CASE("With no config, a parallel plan behind a backlog takes one slot and no workers") {
  Server server("", "laneway.lane = 'new'\nmax_parallel_workers = 2\n");
  const std::string explain = "EXPLAIN (ANALYZE) SELECT count(*) FROM many";
  Session session = server.connect();
  session.run(go_parallel);
  CHECK_FALSE(contains(session.run(explain), "Workers Launched: 0"));

  const auto slots =
      server.admin.number("SELECT max_concurrency FROM laneway_limits WHERE name = 'new'");
  if (slots + 10 > server.admin.number("SHOW max_connections")) {
    WARN("This machine has too many processors for the test to fill the lane");
    return;
  }
  std::deque<Session> others;
  while (std::ssize(others) < slots) others.push_back(server.holder());
  for (int i = 0; i < 2; ++i) others.push_back(server.waiter());
  server.send_and_queue(session, explain);
  CHECK(server.row("laneway_waiting", session, "slots") == "1");
  server.open_gate();
  CHECK(contains(session.finish(), "Workers Launched: 0"));
  for (Session& other : others) other.finish();
  CHECK_FALSE(contains(session.run(explain), "Workers Launched: 0"));
}

TEST_CASE("A parallel plan still runs if its limit is lowered while it waits") {
  Server server(R"({"total": {"max_concurrency": 3}})");
  Session holder = server.holder();
  Session session = server.connect();
  session.run(go_parallel);
  server.send_and_queue(session, "SELECT count(*) FROM many");
  server.configure(one_slot);
  server.open_gate();
  CHECK(session.finish() == "20000");
}

TEST_CASE("Plans that give way have the same results") {
  Server server(R"({"total": {"gives_way": true}})");
  Session session = server.connect();
  session.run("CREATE INDEX ON many (id)");
  for (const std::string& setting :
       {std::string("RESET ALL"), std::string("SET enable_seqscan = off"),
        std::string("SET enable_indexscan = off"), "RESET ALL;" + go_parallel}) {
    session.run(setting);
    for (const char* sql : {
             "SELECT sum(id) FROM many",
             "SELECT sum(id) FROM many WHERE id % 7 = 0 AND id > 100",
             "SELECT sum(a.id) FROM many a JOIN things t ON a.id % 100 < t.id",
             "SELECT (SELECT count(*) FROM many WHERE id % 5 = t.id) FROM things t",
             "SELECT count(*) FROM generate_series(1, 5000) n WHERE n NOT IN (TABLE many)",
         }) {
      INFO(setting << "; " << sql);
      CHECK(session.run(sql) == server.admin.run(sql));
    }
  }
  CHECK(contains(session.run("RESET ALL; EXPLAIN ANALYZE SELECT * FROM things WHERE id = 1"),
                 "Rows Removed by Filter: 1"));
}

TEST_CASE("With no config, a function that the planner takes for cheap is learned to be long") {
  Server server("");
  Session session = server.connect();
  session.run(R"(CREATE FUNCTION heavy() RETURNS void LANGUAGE plpgsql AS $$
    DECLARE until timestamptz := clock_timestamp() + '400ms';
    BEGIN WHILE clock_timestamp() < until LOOP END LOOP; END $$)");
  const auto lane_of = [&](const std::string& sql) {
    session.run(sql);
    return server.admin.run(fmt::format(
        "SELECT lane FROM laneway_shapes JOIN pg_stat_activity USING (query_id) WHERE pid = {}",
        session.pid()));
  };
  CHECK(eventually([&] { return lane_of("SELECT n FROM things WHERE id = 1") == "short"; }));
  CHECK(eventually([&] { return lane_of("SELECT heavy()") == "long"; }));
  CHECK(lane_of("SELECT n FROM things WHERE id = 2") == "short");
}

}  // namespace
}  // namespace laneway::testbed
