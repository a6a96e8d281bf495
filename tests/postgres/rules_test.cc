#include "fixture.h"

namespace laneway::testbed {
namespace {

std::string with_rule(const std::string& condition) {
  return R"({"total": {"rules": [{"name": "runaway", "action": "cancel", )" + condition + "}]}}";
}

TEST_CASE("A rule cancels the statement, and says so") {
  const auto [condition, sql] = GENERATE(table<std::string, std::string>({
      {R"("run_time": "50ms")", "SELECT pg_sleep(600)"},
      {R"("run_time": "50ms")", at_gate},
      {R"("cpu_time": "50ms")", "SELECT count(*) FROM many a, many b, many c"},
      {R"("cpu_time": "50ms")", "DO $$ BEGIN LOOP END LOOP; END $$"},
      {R"("rows": 100)", "SELECT pg_sleep(CASE id WHEN 200 THEN 600 END) FROM many"},
      // It has written, so it never asked.
      {R"("run_time": "50ms")", "UPDATE things SET n = 1; SELECT pg_sleep(600)"},
      {R"("run_time": "50ms")", R"(DO $$ BEGIN
         BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END;
         PERFORM pg_sleep(600); END $$)"},
  }));
  INFO(sql);
  Server server(with_rule(condition));
  Session session = server.connect();
  const Reply reply = session.attempt(sql);
  CHECK(reply.sqlstate == "57014");
  CHECK(contains(reply.error, "\"runaway\""));
  CHECK(server.total("rules_fired") == "1");
  CHECK(session.run("SHOW search_path") == "test, public");
}

TEST_CASE("A rule counts the CPU time of parallel workers") {
  Server server(with_rule(R"("cpu_time": "300ms")"));
  Session session = server.connect();
  session.run(R"(SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0;
                 SET parallel_leader_participation = off)");
  CHECK(contains(session.attempt("SELECT count(*) FROM many a, many b, many c").error, "runaway"));
}

TEST_CASE("Time in the queue or asleep is not CPU time") {
  Server server(with_rule(R"("cpu_time": "200ms")"));
  server.connect().run("SELECT pg_sleep(0.4)");
  CHECK(server.total("rules_fired") == "0");
}

TEST_CASE("A rule's cancel never hits the next statement") {
  Server server(with_rule(R"("run_time": "3ms")"));
  Session session = server.connect();
  int stopped = 0;
  for (int round = 0; round < 150; ++round) {
    const Reply reply = session.attempt(
        fmt::format("SELECT pg_sleep({} / 1000.0)", round % 10 == 0 ? 600'000 : round % 10));
    CHECK((reply.error.empty() || contains(reply.error, "runaway")));
    stopped += reply.error.empty() ? 0 : 1;
    CHECK(session.attempt("EXPLAIN TABLE many").error.empty());
  }
  CHECK(stopped >= 15);
}

TEST_CASE("A statement that a rule has put in quarantine is refused") {
  Server server(with_rule(R"("run_time": "500ms", "quarantine": "1h")"));
  Session session = server.connect();
  CHECK(session.attempt("SELECT pg_sleep(600)").sqlstate == "57014");
  CHECK(session.attempt("SELECT pg_sleep(0)").sqlstate == "53000");
  CHECK(session.run("SELECT 1") == "1");
}

TEST_CASE("CPU time uses up a quota") {
  Server server(R"({"groups": [{"name": "${USER}", "when_full": "reject",
                                "quota": {"period": "1000h", "cpu_time": "30ms"}}],
                    "selectors": [{"group": "${USER}"}]})");
  Session session = server.connect();
  Reply reply;
  REQUIRE(eventually([&] {
    reply = session.attempt("SELECT count(*) FROM many, things");
    return !reply.error.empty();
  }));
  CHECK(reply.sqlstate == "53000");
  CHECK(contains(reply.error, "quota"));
  CHECK(server.connect("bob").run("SELECT 1") == "1");
}

}  // namespace
}  // namespace laneway::testbed
