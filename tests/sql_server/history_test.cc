// What the live page is told.

#include "sql_server/history.h"

#include <deque>

#include "served.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;
using sql_server::History;

const sql_server::LimitKey the_total{"total", ""};

Snapshot with_users(std::size_t count, std::uint64_t admitted) {
  Snapshot snapshot;
  for (std::size_t i = 0; i < count; ++i) {
    snapshot.groups.push_back({.name = "user" + std::to_string(i),
                               .origin = LimitSnapshot::Origin::from_template,
                               .outcomes = {.admitted = admitted},
                               .is_singled_out = true});
  }
  return snapshot;
}

TEST_CASE("the history has what happened in each step, and forgets it after five minutes") {
  const TimePoint start{};
  History history(start);
  Snapshot snapshot;
  snapshot.total.outcomes.admitted = 5;
  history.record(snapshot, start + 1s);
  history.record(snapshot, start + 2s);
  snapshot.total.outcomes.admitted = 7;
  snapshot.total.outcomes.refused[Reason::queue_full] = 3;
  snapshot.total.outcomes.refused[Reason::cancelled] = 4;
  snapshot.total.waiting = 9;
  history.record(snapshot, start + 30s);

  const std::vector<History::Step> steps = history.steps_of(the_total);
  REQUIRE(steps.size() == 3);
  CHECK(steps[0].activity.admitted == 5);
  CHECK(steps[1].activity.admitted == 0);
  CHECK(steps[2].activity.admitted == 2);
  CHECK(steps[2].activity.refused() == 3);
  CHECK(steps[2].waiting == 9);
  CHECK(steps[2].end - steps[2].start == 28s);
  CHECK(history.activity_of(the_total, start).admitted == 7);
  CHECK(history.activity_of(the_total, start + 1s).admitted == 2);

  snapshot.total.waiting = 0;
  for (auto time = 31s; time <= 330s; ++time) history.record(snapshot, start + time);
  CHECK(history.steps_of(the_total).size() == 300);
  CHECK(history.activity_of(the_total, start).refused() == 0);
}

TEST_CASE("the history does not take a per-user group's whole past for one step") {
  const TimePoint start{};
  History history(start);
  const auto admitted = [&](std::size_t user, Duration since) {
    return history.activity_of({"from_template", "user" + std::to_string(user)}, start + since)
        .admitted;
  };
  constexpr std::size_t most = History::snapshot_options.template_groups;
  history.record(with_users(most, 50), start + 1s);
  CHECK(admitted(0, 0s) == 50);

  // It may have been there before, beyond those that were listed.
  history.record(with_users(most + 1, 60), start + 2s);
  CHECK(admitted(0, 1s) == 10);
  CHECK(admitted(most, 1s) == 0);

  // Freed, and made again.
  history.record(with_users(1, 2), start + 3s);
  CHECK(admitted(0, 2s) == 2);
}

TEST_CASE("the overview stays small among thousands of groups, and puts the full one first") {
  Config config;
  for (int i = 0; i < 2000; ++i) {
    config.groups.push_back({"team" + std::to_string(i), {.max_concurrency = 1}});
  }
  const Served served(config);
  const Slot slot = served.scheduler().acquire({.group = "team1500"});

  const std::string body = served.get("/overview").body;
  CHECK(body.size() < 16'000);
  const json overview = json::parse(body);
  CHECK(overview.at("limits").at("rows").at(0).at("name") == "team1500");
  CHECK(overview.at("blocked").at("count") == 1);

  const json last = json::parse(served.get("/overview?find=TEAM19&limits=99").body).at("limits");
  CHECK(last.at("found") == 111);
  CHECK(last.at("first") == 110);
  CHECK(served.get("/overview?limits=-1").status == 400);
  CHECK(served.get("/overview?kind=%FF&name=%00&find=%FF").status == 200);
}

TEST_CASE("per-user groups have metrics of their own only on request") {
  const Config config{.groups = {{"${USER}"}}, .selectors = {{.group = "${USER}"}}};
  const std::size_t wanted = GENERATE(0U, 1U);
  const Served served({config}, 8, {.template_groups = wanted});
  for (const char* user : {"ana", "ben", "ben"}) {
    REQUIRE(served.sql("SELECT 1", {{"user", user}}).status == 200);
  }
  for (const char* path : {"/metrics", "/metrics.json"}) {
    CHECK(contains(served.get(path).body, "\"ben\"") == (wanted == 1));
    CHECK_FALSE(contains(served.get(path).body, "\"ana\""));
  }
}

}  // namespace
}  // namespace laneway::test
