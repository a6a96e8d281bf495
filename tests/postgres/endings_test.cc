// Each way for a wait or a run to be cut short. The fixture checks that none leaks a slot.

#include <random>
#include <vector>

#include "fixture.h"

namespace laneway::testbed {
namespace {

TEST_CASE("A waiter that is cancelled, terminated or timed out leaves the queue") {
  Server server(one_slot);
  Session session = server.connect();
  // An open cursor must not confuse it.
  session.run("BEGIN; DECLARE open CURSOR FOR TABLE many; FETCH open; SAVEPOINT before");
  Session holder = server.holder();
  SECTION("Cancel") {
    server.send_and_queue(session, "SELECT 1");
    server.cancel(session);
    CHECK(session.reply().sqlstate == "57014");
    // The next request is not given the answer to the last.
    session.run("ROLLBACK TO before");
    server.send_and_queue(session, "FETCH open");
    server.cancel(session);
    CHECK(session.reply().sqlstate == "57014");
  }
  SECTION("Termination") {
    server.send_and_queue(session, "SELECT 1");
    server.terminate(session);
    CHECK_FALSE(session.reply().error.empty());
  }
  SECTION("statement_timeout") {
    session.run("SET statement_timeout = '200ms'");
    CHECK(contains(session.attempt("SELECT 1").error, "statement timeout"));
  }
  server.await("SELECT count(*) FROM laneway_waiting", "0");
  CHECK(server.total("slots_in_use, admitted") == "1|2");
  server.open_gate();
}

TEST_CASE("A holder that is cancelled or terminated passes its slot on") {
  Server server(one_slot);
  const bool is_terminated = GENERATE(false, true);
  Session holder = server.holder();
  Session waiter = server.waiter();
  is_terminated ? server.terminate(holder) : server.cancel(holder);
  CHECK(waiter.finish() == "1");
  CHECK_FALSE(holder.reply().error.empty());
}

TEST_CASE("The INSERT of a client that has gone does not run") {
  Server server(one_slot);
  const bool is_freed_at_once = GENERATE(false, true);
  Session holder = server.holder();
  Session writer = server.waiter("INSERT INTO things VALUES (3, 0)");
  writer.disconnect();
  if (is_freed_at_once) server.open_gate();
  server.await(fmt::format("SELECT count(*) FROM pg_stat_activity WHERE pid = {}", writer.pid()),
               "0");
  CHECK(server.admin.run("SELECT count(*) FROM things") == "2");
  if (!is_freed_at_once) server.open_gate();
}

TEST_CASE("Refusals have SQLSTATE class 53, and leave the session usable") {
  Server server(R"({"total": {"max_concurrency": 1, "max_queue_size": 1}})");
  Session holder = server.holder();
  Session waiter = server.waiter();
  Session session = server.connect();
  const Reply refused = session.attempt("SELECT 1");
  CHECK(refused.sqlstate == "53000");
  CHECK(contains(refused.error, "queue"));
  CHECK(contains(refused.error, "Try again in"));
  server.open_gate();
  waiter.finish();
  CHECK(session.run("SELECT 1") == "1");

  server.admin.run("ALTER ROLE bob SET laneway.workload_group = 'missing'");
  const Reply lost = server.connect("bob").attempt("SELECT 1");
  CHECK(lost.sqlstate == "53400");
  CHECK(contains(lost.error, "missing"));
}

TEST_CASE("Timeouts may race with grants and with the search for deadlocks") {
  Server server(one_slot, "deadlock_timeout = 2ms");
  Session owner = server.connect();
  Session other = server.connect();
  owner.run("SELECT pg_advisory_lock(7)");
  std::mt19937 random(7);
  int timeouts = 0;
  for (int round = 0; round < 150; ++round) {
    const auto with_timeout = [&](const char* sql) {
      return fmt::format("SET LOCAL statement_timeout = {}; {}", 1 + random() % 6, sql);
    };
    other.send(with_timeout("SELECT pg_advisory_xact_lock(7)"));
    const Reply reply = owner.attempt(with_timeout("SELECT pg_sleep(0.001)"));
    CHECK((reply.error.empty() || reply.sqlstate == "57014"));
    timeouts += other.reply().sqlstate == "57014" ? 1 : 0;
  }
  CHECK(timeouts == 150);
}

}  // namespace
}  // namespace laneway::testbed
