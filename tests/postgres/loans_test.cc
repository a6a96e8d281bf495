// Backends that send quick statements one after another run them on loans, without asking. Any
// look at a view ends the loans, so these tests warm a session up last.

#include <vector>

#include "fixture.h"

namespace laneway::testbed {
namespace {

/// Has one shape, and waits at the gate if the key is 0.
std::string lock_of(int key) { return fmt::format("SELECT pg_advisory_xact_lock_shared({})", key); }

void warm_up(Session& session, const std::string& sql = lock_of(1)) {
  for (int count = 0; count < 20; ++count) session.run(sql);
}

TEST_CASE("Every statement on a loan is counted") {
  Server server(one_slot);
  std::string many_statements;
  for (int count = 0; count < 2000; ++count) many_statements += "SELECT 1; SELECT 1, 2;";
  server.connect().run(many_statements);
  CHECK(server.total("admitted, queued, forced, slots_in_use") == "4000|0|0|0");
}

TEST_CASE("An idle loan refuses nobody") {
  Server server(R"({"total": {"max_concurrency": 1, "when_full": "reject"}})");
  Session first = server.connect();
  Session second = server.connect();
  for (int round = 0; round < 30; ++round) warm_up(round % 2 == 0 ? first : second);
  CHECK(server.total("admitted, refused") == "600|0");
}

TEST_CASE("A statement that runs long on a loan holds its slot, even through a restart") {
  Server server(one_slot);
  Session borrower = server.connect();
  Session other = server.connect();
  warm_up(borrower);
  server.send_and_block(borrower, lock_of(0));
  if (GENERATE(false, true)) server.restart_worker();
  server.send_and_queue(other, "SELECT 1");
  CHECK(server.row("laneway_running", borrower, "slots") == "1");
  server.open_gate();
  CHECK(other.finish() == "1");
}

TEST_CASE("Rules reach a statement on a loan") {
  Server server(R"({"total": {"rules": [{"run_time": "500ms", "action": "cancel"}]}})");
  Session borrower = server.connect();
  warm_up(borrower);
  CHECK(borrower.attempt(lock_of(0)).sqlstate == "57014");
}

TEST_CASE("A loan does not carry over to another path") {
  Server server(R"({
    "lanes": [{"name": "small"}, {"name": "large", "max_concurrency": 0, "when_full": "reject"}],
    "laning": {"type": "cost", "threshold": 10000},
    "groups": [{"name": "shut", "max_concurrency": 0, "when_full": "reject"}],
    "selectors": [{"source": "shut", "group": "shut"}, {"user_group": "staff", "group": "shut"}]})");
  Session session = server.connect();
  const auto series = [](int size) {
    return fmt::format("SELECT count(*) FROM generate_series(1, {})", size);
  };
  warm_up(session, series(5));
  std::string next = series(5);
  SECTION("By its cost") { next = series(5'000'000); }
  SECTION("By its application") { session.run("SET application_name = shut"); }
  SECTION("By a grant") { server.admin.run("CREATE ROLE staff ROLE ann"); }
  CHECK(session.attempt(next).sqlstate == "53000");
}

TEST_CASE("A permit lapses once its statement belongs elsewhere, though its pool is lent again") {
  const auto with_threshold = [](int cost) {
    return fmt::format(
        R"({{"laning": {{"type": "cost", "threshold": {}}}, "lanes": [{{"name": "small"}},
                           {{"name": "large", "max_concurrency": 0, "when_full": "reject"}}]}})",
        cost);
  };
  Server server(with_threshold(1000));
  Session session = server.connect();
  Session other = server.connect();
  warm_up(session, "TABLE things");
  server.configure(with_threshold(1));
  warm_up(other);
  CHECK(session.attempt("TABLE things").sqlstate == "53000");
}

TEST_CASE("No more statements run at once than the limit, however loans come and go") {
  Server server(two_slots);
  // Each takes one of two locks, and fails if both are taken.
  server.admin.run(R"(CREATE FUNCTION take_turn() RETURNS void LANGUAGE plpgsql AS $$
    DECLARE key int := CASE WHEN pg_try_advisory_lock(1) THEN 1 WHEN pg_try_advisory_lock(2) THEN 2 END;
    BEGIN
      IF key IS NULL THEN
        -- The other may just have moved from the one lock to the other.
        ASSERT (SELECT count(DISTINCT pid) FROM pg_locks WHERE locktype = 'advisory' AND objid > 0) < 2;
      ELSE
        PERFORM pg_sleep(CASE WHEN random() < 0.02 THEN 0.001 END), pg_advisory_unlock(key);
      END IF;
    END $$)");
  const std::filesystem::path script = server.cluster.folder() / "turn.sql";
  write_file(script,
             "SELECT take_turn();\n\\set pause random(0, 1) * random(0, 600)\n\\sleep :pause us\n");
  run_to_end({Installation::get().program("pgbench"), "--no-vacuum", "--client=4", "--jobs=4",
              "--transactions=1000", "--file", script, server.cluster.address("ann")});
  CHECK(server.total("admitted, forced") == "4000|0");
}

}  // namespace
}  // namespace laneway::testbed
