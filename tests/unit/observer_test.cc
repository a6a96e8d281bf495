#include <array>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "fmt/ranges.h"
#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("An observer sees each step of each query") {
  std::vector<std::string> seen;
  const auto observe = [&seen](const Event& event) {
    constexpr std::array kinds = {"queued", "admitted", "refused", "released"};
    seen.push_back(fmt::format("{} {} {}/{} p{} {}s {}", event.id.view(),
                               kinds.at(static_cast<std::size_t>(event.kind)), event.lane.view(),
                               event.group.view(), event.priority, event.elapsed / 1s,
                               event.rejection.reason()));
  };
  const Rig rig({.total = {.max_concurrency = 1}, .lanes = {{"low"}}}, {.observer = observe});
  Slot a = rig->acquire({.priority = 3, .lane = "low", .id = "a"});
  Client b;
  Client c;
  b.submit(*rig, {.id = "b"});
  c.submit(*rig, {.timeout = 1s, .id = "c"});
  CHECK_FALSE(rig->try_acquire({.id = "d"}));
  rig.clock->advance(2s);
  a.release();
  rig.clock->advance(5s);
  b.slot.release();
  CHECK(seen == std::vector<std::string>{
                    "a admitted low/default p3 0s none", "b queued /default p0 0s none",
                    "c queued /default p0 0s none", "d refused /default p0 0s full",
                    "c refused /default p0 1s timed_out", "a released low/default p3 2s none",
                    "b admitted /default p0 2s none", "b released /default p0 5s none"});
}

TEST_CASE("An event has the query as it arrived, its times and its usage") {
  const bool waits = GENERATE(false, true);
  std::vector<std::string> seen;
  TimePoint origin;
  const auto observe = [&](const Event& event) {
    if (event.kind != Event::Kind::released || event.query->user.empty()) return;
    const Query& query = *event.query;
    seen.push_back(fmt::format(
        "{} {} {} {} {} cost {} from {} to {} waited {} rows {} cpu {}", query.user.size(),
        query.source, fmt::join(query.tags, "+"), fmt::join(query.user_groups, "+"),
        query.fingerprint, query.cost, (event.arrived - origin) / 1s, (event.time - origin) / 1s,
        event.waited / 1s, event.usage.rows, event.usage.cpu_time.value_or(-1s) / 1s));
  };
  const Rig rig(total_of(1), {.observer = observe});
  for (int warm = 0; warm < 100; ++warm) CHECK(rig->acquire());
  origin = rig->now();
  Slot first = waits ? rig->acquire() : Slot();
  Client client;
  {
    const std::string user(300, 'u');
    const std::array<std::string, 3> texts{"a source that is on the heap", "red", "staff"};
    const std::array<std::string_view, 2> tags{texts[1], "blue"};
    const std::array<std::string_view, 1> groups{texts[2]};
    client.submit(*rig, {.user = user,
                         .cost = 7,
                         .fingerprint = 9,
                         .user_groups = groups,
                         .source = texts[0],
                         .tags = tags});
  }
  rig.clock->advance(2s);
  first.release();
  rig.clock->advance(5s);
  CHECK(client.slot.checkpoint({.rows = 40, .cpu_time = 3s}));
  client.slot.release();
  CHECK(seen == std::vector{fmt::format("300 a source that is on the heap red+blue staff 9 cost 7 "
                                        "from 0 to 7 waited {} rows 40 cpu 3",
                                        waits ? 2 : 0)});
}

TEST_CASE("CPU time is measured for the observer only if the host asks") {
  const bool measures = GENERATE(false, true);
  std::optional<Duration> cpu_time;
  const auto scheduler = make_scheduler(
      total_of(1), {.observer = [&](const Event& event) { cpu_time = event.usage.cpu_time; },
                    .measure_cpu_time = measures});
  Slot slot = scheduler->acquire();
  for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 200;) {
  }
  slot.release();
  CHECK(cpu_time.has_value() == measures);
  CHECK(cpu_time.value_or(1ms) >= 1ms);
}

TEST_CASE("An observer misses nothing on a warm path") {
  std::array<int, 4> counts{};
  const Rig rig(total_of(1), {.observer = [&counts](const Event& event) {
                  ++counts.at(static_cast<std::size_t>(event.kind));
                }});
  for (int i = 0; i < 3000; ++i) {
    const Slot slot = rig->try_acquire();
    if (rig->try_acquire()) FAIL("two ran at once");
  }
  CHECK(counts == std::array{0, 3000, 3000, 3000});
}

TEST_CASE("An observer may acquire and take a snapshot") {
  QueryScheduler* scheduler = nullptr;
  std::int64_t bypassing_seen = 0;
  const Rig rig(total_of(0), {.observer = [&](const Event& event) {
                  if (event.kind != Event::Kind::refused) return;
                  const Slot slot = scheduler->acquire({.bypass = true});
                  bypassing_seen = scheduler->snapshot().total.bypassing;
                }});
  scheduler = rig.scheduler.get();
  CHECK_FALSE(rig->try_acquire());
  CHECK(bypassing_seen == 1);
}

TEST_CASE("Timings record how long admitted queries waited and ran") {
  CHECK_FALSE(Rig({})->snapshot().total.timings);

  const Rig rig(total_of(1), {.record_timings = true});
  Slot first = rig->acquire();
  Client second;
  second.submit(*rig);
  rig.clock->advance(2s);
  first.release();
  rig.clock->advance(5s);
  second.slot.release();

  const Snapshot snapshot = rig->snapshot();
  for (const LimitSnapshot* limit : {&snapshot.total, snapshot.group("default")}) {
    const Timings timings = limit->timings.value();
    CHECK(timings.wait.sum == 2s);
    CHECK(timings.wait.buckets[0] == 1);
    CHECK(timings.run.sum == 7s);
  }
}

}  // namespace
}  // namespace laneway::test
