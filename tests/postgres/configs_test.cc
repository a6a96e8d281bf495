#include <algorithm>

#include "fixture.h"

namespace laneway::testbed {
namespace {

TEST_CASE("A reload raises a limit under those who wait") {
  Server server(one_slot);
  Session holder = server.holder();
  Session waiter = server.waiter();
  server.configure(two_slots);
  CHECK(waiter.finish() == "1");
  CHECK(server.total("max_concurrency, slots_in_use") == "2|1");
  server.open_gate();
}

TEST_CASE("A bad file keeps the old config, also for the next worker, and is logged") {
  Server server(two_slots);
  server.configure("{\n  \"total\": {\"max_concurency\": 9}}");
  const std::string cause = R"(laneway.json:2:13: unknown key "max_concurency")";
  CHECK(contains(server.log(), cause));
  CHECK(contains(server.admin.run("SELECT config_error FROM laneway_status"), cause));
  CHECK(server.total("max_concurrency") == "2");
  server.restart_worker();
  CHECK(server.total("max_concurrency") == "2");

  server.configure("", "laneway.config_file = 'missing.json'");
  CHECK(contains(server.log(), "missing.json"));
  server.configure("", "laneway.config_file = 'base'");
  server.configure(R"({"total": {"max_concurrency": 5, "scope": "cluster"}})");
  CHECK(contains(server.admin.run("SELECT config_error FROM laneway_status"), "laneway.json: "));
  CHECK(server.total("max_concurrency") == "2");

  server.configure("\xEF\xBB\xBF" + one_slot + "\r\n");
  CHECK(server.admin.run("SELECT config_source, config_error IS NULL FROM laneway_status") ==
        "laneway.json|t");
  CHECK(server.total("max_concurrency") == "1");
}

TEST_CASE("A config of any dialect limits statements") {
  const auto [name, text] = GENERATE(table<std::string, std::string>({
      {"runtime.properties", "druid.query.scheduler.numThreads=1\n"},
      {"drill.sql",
       "ALTER SYSTEM SET `exec.queue.enable` = true;\n"
       "ALTER SYSTEM SET `exec.queue.small` = 1;\n"},
      {"doris.sql",
       "CREATE WORKLOAD GROUP etl PROPERTIES ('max_concurrency' = '1');\n"
       "SET PROPERTY FOR 'ann' 'default_workload_group' = 'etl';\n"},
      {"trino.json", R"({"rootGroups": [{"name": "all", "hardConcurrencyLimit": 1, "maxQueued": 5,
                         "softMemoryLimit": "50%"}], "selectors": [{"group": "all"}]})"},
  }));
  INFO(name);
  Server server("");
  server.configure("", server.cluster.config_file(text, name));
  REQUIRE(server.admin.run("SELECT config_source, config_error FROM laneway_status") == name + "|");
  Session holder = server.holder();
  Session second = server.connect();
  second.send("SELECT 1");
  server.await("SELECT queued + refused FROM laneway_limits WHERE kind = 'total'", "1");
  server.open_gate();
}

TEST_CASE("Shadow mode only counts, and off does not even count") {
  Server server(one_slot);
  Session holder = server.holder();
  const std::string mode = GENERATE("shadow", "off");
  Session waiter = server.waiter();
  server.configure(one_slot, "laneway.mode = " + mode);
  CHECK(waiter.finish() == "1");
  const std::int64_t before = std::stoll(server.total("shadow_queued"));
  CHECK(server.connect().run("SELECT 2") == "2");
  CHECK(std::stoll(server.total("shadow_queued")) - before == (mode == "shadow" ? 1 : 0));

  server.configure(one_slot);
  server.send_and_queue(waiter, "SELECT 3");
  server.open_gate();
}

TEST_CASE("Settings that PostgreSQL cannot apply are logged") {
  Server server(R"({"total": {"max_cpu": "50%", "queue_timeout": "forever"}})");
  CHECK(contains(server.log(), "not applied in PostgreSQL"));
  CHECK(contains(server.log(), "can wait for ever"));
}

TEST_CASE("The decision log has a line for each statement, and follows a rotation") {
  Server server(one_slot);
  const std::filesystem::path path = server.cluster.data() / "decisions.jsonl";
  const auto lines_with = [&](const std::string& part) {
    const std::string text = read_file(path);
    int count = 0;
    for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
    return count;
  };
  Session session = server.connect();
  session.run("SELECT 'not logged'");
  const std::string setting = "laneway.decision_log = 'decisions.jsonl'";
  server.configure(one_slot, setting);
  for (int count = 0; count < 50; ++count) session.run("SELECT 1");
  server.configure(R"({"total": {"max_concurrency": 0, "when_full": "reject"}})", setting);
  CHECK(server.connect("bob").attempt("SELECT 1").sqlstate == "53000");
  CHECK(eventually([&] { return lines_with("\"bob\"") == 1; }));
  CHECK(lines_with("\"ann\"") == 50);
  CHECK(server.admin.run("SELECT decisions_logged, decisions_dropped FROM laneway_status") ==
        "51|0");

  std::filesystem::remove(path);
  server.configure(one_slot, setting);
  session.run("SELECT 1");
  CHECK(eventually([&] { return lines_with("\"ann\"") == 1; }));

  server.configure(one_slot, "laneway.decision_log = 'no/such/folder'");
  CHECK(contains(server.log(), "no/such/folder"));
  CHECK(session.run("SELECT 1") == "1");
}

}  // namespace
}  // namespace laneway::testbed
