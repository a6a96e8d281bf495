// Rules, quotas and caps in a replay.

#include <chrono>
#include <string>
#include <vector>

#include "reading.h"
#include "replay/caveats.h"
#include "replay/simulation.h"

namespace laneway::replay {
namespace {

using namespace std::chrono_literals;

Outcome replayed(const std::string& csv, const Config& config) {
  absl::StatusOr<Outcome> outcome = simulate(trace_of(csv), config);
  REQUIRE(outcome.ok());
  return *std::move(outcome);
}

Config one_slot_under(const Rule& rule) {
  return {.total = {.max_concurrency = 1, .rules = {rule}}};
}

TEST_CASE("a query that a rule on time cancels ends then, and frees its slot") {
  const Outcome outcome =
      replayed("arrival_s,duration_s\n0,100\n1,2\n20,9\n40,50\n",
               one_slot_under({.name = "slow", .run_time = 10s, .action = RuleAction::cancel}));
  CHECK(outcome.total().admitted == 4);
  CHECK(outcome.total().stopped == 2);
  CHECK(outcome.total().wait.max == 9s);
  CHECK(outcome.length == 50s);
  CHECK(outcome.firings == std::vector<Firings>{{"slow", RuleAction::cancel, 2}});
}

TEST_CASE("logged use grows evenly, and stops a query part of the way") {
  Rule rule = GENERATE(Rule{.rows = 100}, Rule{.bytes = 1_KiB}, Rule{.memory = 2_KiB},
                       Rule{.cpu_time = 5s});
  rule.action = RuleAction::cancel;
  const Outcome outcome = replayed(
      "arrival_s,duration_s,scan_rows,scan_bytes,memory,cpu_time_s\n0,32,400,4096,8192,20\n"
      "1,1,-1,,,1\n",
      one_slot_under(rule));
  CHECK(outcome.total().stopped == 1);
  CHECK(outcome.length == 9s);
}

TEST_CASE("a moved query waits its turn in the new lane, and then does the rest of its work") {
  const bool may_wait = GENERATE(true, false);
  const Config config{
      .lanes = {
          {"fast", {.rules = {{.run_time = 2s, .action = RuleAction::move, .lane = "slow"}}}},
          {"slow",
           {.max_concurrency = 1, .when_full = may_wait ? WhenFull::wait : WhenFull::reject}}}};
  const Outcome outcome = replayed("arrival_s,duration_s,lane\n0,10,slow\n0,5,fast\n", config);
  CHECK(outcome.total().admitted == 2);
  CHECK(outcome.limits.at(1).stopped == (may_wait ? 0 : 1));
  CHECK(outcome.length == (may_wait ? 13s : 10s));
}

TEST_CASE("a lowered query lets a waiter go first") {
  const Outcome outcome =
      replayed("arrival_s,duration_s\n0,10\n1,3\n",
               one_slot_under({.run_time = 2s, .action = RuleAction::lower_priority}));
  CHECK(outcome.total().wait.max == 1s);
  CHECK(outcome.total().peak_running == 1);
  CHECK(outcome.length == 13s);
}

TEST_CASE("a quarantined shape is refused after its first query is stopped") {
  const Outcome outcome =
      replayed("arrival_s,duration_s,fingerprint\n0,9,a\n2,9,a\n3,0,b\n",
               one_slot_under({.run_time = 1s, .action = RuleAction::cancel, .quarantine = 1h}));
  CHECK(outcome.total().admitted == 2);
  CHECK(outcome.refusals.at(0).reason == Reason::quarantined);
}

TEST_CASE("a quota holds later queries, and a read rate stretches a query") {
  const std::string log = "arrival_s,duration_s,cpu_time_s,scan_bytes\n0,0,9,0\n0,1,0,102400\n";
  const Outcome held = replayed(log, {.total = {.quota = Quota{.period = 1min, .cpu_time = 6s}}});
  CHECK(std::chrono::round<std::chrono::seconds>(held.total().wait.max) == 30s);
  const Outcome stretched = replayed(log, {.total = {.max_read_rate = 1_KiB}});
  CHECK(stretched.length > 98s);
  CHECK(stretched.length < 102s);
}

TEST_CASE("replay says what use the config goes by and the log lacks") {
  const Config config{.total = {.rules = {{.run_time = 1s, .rows = 5}},
                                .quota = Quota{.cpu_time = 1s},
                                .max_cpu = 50_percent}};
  CHECK(caveats_of(trace_of("arrival,duration,scan_rows\n0,1,2\n"), config) ==
        std::vector<std::string>{
            "it has rules, quotas or caps that go by cpu-time, which the log lacks. --cpu-time "
            "names a column for it.",
            "without --processors, max_cpu and gives_way slow no query."});
}

TEST_CASE("Doris's and Trino's logs give a query's use") {
  const std::string log = GENERATE(
      "2026-05-04 10:00:01,000 [query] |Timestamp=2026-05-04 10:00:00.000|Time(ms)=1000|"
      "ScanBytes=2048|ScanRows=7|IsQuery=true|Stmt=select 1|CpuTimeMS=1500\n",
      R"({"createTime":"2026-05-04T10:00:00Z","endTime":"2026-05-04T10:00:01Z","statistics":)"
      R"({"executionTime":1,"cpuTime":1.5,"physicalInputBytes":2048,"physicalInputRows":7}})");
  const Row row = trace_of(log).rows.at(0);
  CHECK(row.rows == 7);
  CHECK(row.bytes == 2_KiB);
  CHECK(row.cpu_time == 1500ms);
}

}  // namespace
}  // namespace laneway::replay
