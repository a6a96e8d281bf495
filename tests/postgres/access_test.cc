// Who goes where, who may change that, and who may see it.

#include <vector>

#include "fixture.h"

namespace laneway::testbed {
namespace {

const std::string many_groups = R"({
  "lanes": [{"name": "small"}, {"name": "large"}],
  "laning": {"type": "cost", "threshold": 100},
  "groups": [{"name": "by_role"}, {"name": "by_membership"}, {"name": "by_database"},
             {"name": "by_application"}, {"name": "by_type"}, {"name": "by_text"}],
  "selectors": [
    {"source": "dashboard", "group": "by_application"},
    {"tags": ["database:template1"], "group": "by_database"},
    {"user_group": "staff", "group": "by_membership"},
    {"query_type": "create index", "group": "by_type"},
    {"text": {"regex": "SELECT 'marked.*"}, "group": "by_text"},
    {"user": "bob", "group": "by_role"}
  ]})";

/// The lane and group that a statement is counted in.
std::string path_of(Server& server, Session& session, const std::string& sql = "SELECT 1") {
  server.admin.run("CREATE TEMP TABLE before AS TABLE laneway_limits");
  session.run(sql);
  return server.admin.run(R"(
    SELECT string_agg(name, ' ' ORDER BY kind DESC) FROM laneway_limits now
      JOIN before USING (kind, name) WHERE now.admitted > before.admitted;
    DROP TABLE before)");
}

TEST_CASE("Role, membership, database, application, command and text reach the selectors") {
  Server server(many_groups);
  Session ann = server.connect();
  Session bob = server.connect("bob");
  Session elsewhere = server.cluster.connect("ann", "template1");
  CHECK(path_of(server, ann) == "small default");
  CHECK(path_of(server, ann, "SELECT count(*) FROM many") == "large default");
  CHECK(path_of(server, bob) == "small by_role");
  CHECK(path_of(server, elsewhere) == "small by_database");
  CHECK(path_of(server, ann, "CREATE INDEX ON things (n)") == "small by_type");
  CHECK(path_of(server, ann, "SHOW work_mem; SELECT 'marked'") == "small by_text");
  std::string long_text = "SELECT 'marked ";
  for (int count = 0; count < 2000; ++count) long_text += "é";
  CHECK(path_of(server, ann, long_text + "'") == "small by_text");

  server.admin.run("CREATE ROLE analysts ROLE ann; CREATE ROLE staff ROLE analysts");
  CHECK(path_of(server, ann) == "small by_membership");
  server.admin.run("REVOKE staff FROM analysts");
  CHECK(path_of(server, ann) == "small default");
  CHECK(path_of(server, ann, "SET application_name = dashboard; SELECT 1") ==
        "small by_application");
}

TEST_CASE("A superuser sets a role's group, lane and priority") {
  Server server(many_groups);
  server.admin.run(R"(ALTER ROLE bob SET laneway.workload_group = by_type;
                      ALTER ROLE bob SET laneway.lane = large;
                      ALTER ROLE bob SET laneway.priority = 5)");
  Session bob = server.holder(at_gate, "bob");
  CHECK(server.row("laneway_running", bob, "lane, group_name, priority") == "large|by_type|5");
  server.open_gate();
  CHECK(contains(
      server.admin.attempt("SET laneway.workload_group = '" + std::string(1025, 'x') + "'").error,
      "at most 1024 bytes"));
}

TEST_CASE("An ordinary role cannot raise its own standing") {
  Server server(many_groups);
  Session ann = server.connect();
  for (const std::string setting :
       {"laneway.bypass = on", "laneway.priority = 9", "laneway.workload_group = by_role",
        "laneway.lane = small", "laneway.exempt_superusers = on", "compute_query_id = off"}) {
    INFO(setting);
    CHECK(ann.attempt("SET " + setting).sqlstate == "42501");
    CHECK(ann.attempt("ALTER ROLE ann SET " + setting).sqlstate == "42501");
  }
  CHECK(ann.attempt("SET laneway.mode = off").sqlstate == "55P02");
  CHECK_THROWS(Session(server.cluster.address("ann") + " options='-c laneway.bypass=on'"));

  server.admin.run(R"(GRANT bob TO ann; ALTER ROLE bob SET laneway.bypass = on;
    CREATE FUNCTION as_superuser() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT 1')");
  CHECK(path_of(server, ann, "SELECT as_superuser()") == "small default");
  CHECK(path_of(server, ann, "SET ROLE bob; SELECT 1") == "small default");
}

TEST_CASE("Waiters leave connections free, and a superuser always gets in") {
  Cluster cluster;
  Server server(cluster, R"({"total": {"max_concurrency": 0, "max_queue_size": 1000}})",
                "max_connections = 12");
  CHECK(server.total("max_queue_size") == "7");
  std::vector<Session> waiters;
  for (int count = 0; count < 7; ++count) waiters.push_back(server.waiter());
  CHECK(server.connect().attempt("SELECT 1").sqlstate == "53000");
  CHECK(server.connect("postgres").run("SELECT 1") == "1");

  // Unless it asks to be limited.
  CHECK(server.connect("postgres")
            .attempt("SET laneway.exempt_superusers = off; SELECT 1")
            .sqlstate == "53000");
  server.configure("");
  for (Session& waiter : waiters) waiter.finish();
  CHECK(server.total("max_queue_size") == "7");
}

TEST_CASE("The views show a user no more of others than pg_stat_activity does") {
  Server server(R"({"groups": [{"name": "${USER}", "max_concurrency": 2}], "order": "shortest",
                    "lanes": [{"name": "held", "max_concurrency": 0}],
                    "selectors": [{"group": "${USER}"}]})");
  Session ann_holds = server.holder();
  Session bob_holds = server.holder(at_gate, "bob");
  Session bob = server.connect("bob");
  server.admin.run("ALTER ROLE ann SET laneway.lane = held");
  Session ann_waits = server.waiter();

  const std::string everyone = R"(SELECT count(*) FILTER (WHERE usename = 'ann'), count(*)
    FROM (SELECT usename FROM laneway_running UNION ALL SELECT usename FROM laneway_waiting) rows)";
  const std::string groups = "SELECT count(*) FROM laneway_limits WHERE name = 'ann'";
  CHECK(bob.run(everyone) == "0|2");
  CHECK(bob.run(groups) == "0");
  for (const char* sql : {"TABLE laneway_shapes", "TABLE laneway_status", "SELECT laneway_shapes()",
                          "SELECT laneway_status()", "SELECT laneway_metrics()"}) {
    CHECK(bob.attempt(sql).sqlstate == "42501");
  }
  server.admin.run("GRANT ann TO bob");
  CHECK(bob.run(everyone) == "2|4");
  server.admin.run("REVOKE ann FROM bob; GRANT pg_monitor TO bob");
  CHECK(bob.run(everyone) == "2|4");
  CHECK(bob.run(groups) == "1");
  CHECK(bob.run("SELECT count(*) > 0 FROM laneway_shapes") == "t");
  CHECK(contains(bob.run("SELECT laneway_metrics()"), "# TYPE laneway_"));
  server.cancel(ann_waits);
  server.open_gate();
}

TEST_CASE("Odd names stay text, and a long report arrives whole") {
  std::string groups;
  for (int count = 0; count < 2000; ++count) groups += fmt::format(R"({{"name": "g{}"}},)", count);
  Server server(R"({"groups": [)" + groups + R"({"name": "${USER}"}],
                    "selectors": [{"group": "${USER}"}]})");
  CHECK(server.admin.run("SELECT count(DISTINCT name) FROM laneway_limits WHERE name ~ '^g\\d'") ==
        "2000");
  server.admin.run("CREATE ROLE \"%s'\n\\é\" LOGIN");
  Session odd = server.holder(at_gate, "'%s\\'\n\\\\é'");
  CHECK(server.row("laneway_running", odd, "usename") == "%s'\n\\é");
  server.open_gate();
}

}  // namespace
}  // namespace laneway::testbed
