// What `self_tuning_config()` must do however it is misled.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "jobs.h"
#include "script.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("quick queries are not refused on a machine with room") {
  const Engine engine{.has_checkpoints = GENERATE(true, false)};
  const Shapes shapes = GENERATE(Shapes::none, Shapes::one, Shapes::never_repeating);
  Script script;

  SECTION("in a first burst, or in bursts for ever") {
    for (int burst = 0; burst < 10; ++burst) {
      script.add({.arrives = 10.0 * burst, .work = 2e-4, .fingerprint = 1}, burst == 0 ? 50 : 30, 0,
                 shapes);
    }
    script.run(engine);
    CHECK(script.count(Fate::Kind::finished, 2e-4) == 320);
  }
  SECTION("beside two new queries of ten minutes") {
    script.add({.work = 600}, 2, 0, Shapes::never_repeating);
    script.add({.arrives = 1, .work = 1e-3, .fingerprint = 1}, 120, 1, shapes).run(engine);
    CHECK(script.count(Fate::Kind::finished, 1e-3) == 120);
    CHECK(script.slowest(1e-3) < 0.01);
  }
  SECTION("from a cold start beside four heavy clients for each processor") {
    script.add({.work = 2, .fingerprint = 2}, 4 * processors(), 0, shapes);
    script.add({.arrives = 8, .work = 2, .fingerprint = 2}, 4 * processors(),
               2.0 / static_cast<double>(processors()), shapes);
    script.add({.work = 4e-3, .fingerprint = 1}, 800, 0.02, shapes).run(engine);
    CHECK(script.count(Fate::Kind::finished, 4e-3) == 800);
    CHECK(script.slowest(4e-3) < 0.05);
  }
  SECTION("in a burst of dashboards, where all the others are far quicker") {
    script.add({.work = 2e-5, .fingerprint = 1}, 200, 0.01, shapes);
    script.add({.arrives = 2, .work = 5e-3, .fingerprint = 2}, 3, 0.1, shapes);
    script.add({.arrives = 3, .work = 5e-3, .fingerprint = 2}, 30, 0, shapes).run(engine);
    CHECK(script.count(Fate::Kind::finished, 5e-3) == 33);
  }
}

TEST_CASE("dashboards are short when there is nothing else") {
  Script script;
  script.add({.work = 5e-3, .fingerprint = 1}, 2000, 0.01).run();
  CHECK(script.lane_of(1) == "short");
}

TEST_CASE("with no fingerprints, heavy queries of 30 ms do not come to pass as quick", "[sizes]") {
  Script script;
  const auto cores = static_cast<double>(processors());
  script.add({.work = 0.03}, 400 * processors(), 0.01 / cores);
  script.add({.arrives = GENERATE(0.0, 1.5), .work = 2e-4}, 400, 0.01).run({}, 4);
  CHECK(script.count(Fate::Kind::refused, 2e-4) == 0);
  CHECK(script.slowest(2e-4, 3) < 1e-3);
  CHECK(script.busy_with(0.03, 2.5, 4) >= 0.7);
}

TEST_CASE("however the learner is fooled, a burst of heavy queries is bounded") {
  const Engine engine{.has_checkpoints = GENERATE(true, false)};
  Script script;
  script.add({.work = 2e-4, .fingerprint = 9}, 100, 0.01);
  std::string lane = "long";

  SECTION("by one query of a minute among those of 80 ms") {
    script.add({.arrives = 1, .work = 0.08, .fingerprint = 1}, 50, 0.1);
    script.add({.arrives = 6, .work = 60, .fingerprint = GENERATE(1U, 2U)}, 1);
  }
  SECTION("by errors") {
    script.add({.arrives = 1, .work = 10, .fingerprint = 1}, 1);
    script.add({.arrives = 20, .work = 1e-3, .fingerprint = 1, .fails = true}, 3, 1);
  }
  SECTION("by a shape that was quick once, and is now always killed") {
    script.add({.arrives = 1, .work = 1e-3, .fingerprint = 1}, 1);
    script.add({.arrives = 2, .work = 31, .fingerprint = 1, .killed_at = 30}, 3, 31);
  }
  SECTION("by a shape that is quick nine times in ten") {
    for (int round = 0; round < 5; ++round) {
      script.add({.arrives = 1.0 + 5 * round, .work = 2, .fingerprint = 1}, 1);
      script.add({.arrives = 4.0 + 5 * round, .work = 2e-4, .fingerprint = 1}, 9, 0.1);
    }
    lane = engine.has_checkpoints ? "short" : "new";
  }
  script.run(engine);
  CHECK(script.lane_of(1) == lane);

  script.tasks.clear();
  script.add({.arrives = 200, .work = 1, .fingerprint = 1}, 250);
  script.add({.arrives = 200, .work = 1}, 250, 0, Shapes::never_repeating);
  // Those that are known to be quick get past, once the first of the burst have overrun.
  script.add({.arrives = 201, .work = 2e-4, .fingerprint = 9}, 100, 0.1).run(engine);
  CHECK(script.report.most_outside_long <= 8 * processors());
  CHECK(script.count(Fate::Kind::finished, 2e-4) == 100);
  CHECK(script.lane_of(1) == "long");
}

TEST_CASE("a query that yields is learned from as one run") {
  Rig rig(self_tuning_config(processors()));
  for (int run = 0; run < 4; ++run) {
    Slot slot = rig->acquire({.fingerprint = 1});
    for (int stretch = 0; stretch < 200; ++stretch) {
      rig.clock->advance(5ms);
      slot = rig->yield(std::move(slot), {.fingerprint = 1});
      REQUIRE(slot);
    }
  }
  CHECK(rig->classify({.fingerprint = 1})->lane == "long");
}

TEST_CASE("a query that overruns waits its turn in the long lane, or is told to stop") {
  Config config = self_tuning_config(processors());
  config.laning = LearnedLaning{.threshold = 10ms};
  config.lanes[1].limit = {.max_concurrency = 1, .max_queue_size = 0};
  const Rig rig(config);
  const Slot first = rig->acquire({.fingerprint = 1});
  const Slot second = rig->acquire({.fingerprint = 1});
  const Slot named = rig->acquire({.lane = "new", .fingerprint = 2});
  const std::string_view name_in_use = second.lane();

  CHECK(first.checkpoint({.cpu_time = 10ms}));
  CHECK(first.lane() == "new");
  CHECK(first.checkpoint({.cpu_time = 11ms}));
  CHECK(first.lane() == "long");

  CHECK_FALSE(second.checkpoint({.cpu_time = 11ms}));
  CHECK(second.stop_reason().reason() == Reason::queue_full);
  CHECK(second.stop_reason().limit_name() == "long");
  CHECK(name_in_use == "new");
  CHECK(rig->snapshot().lane("new")->running == 2);

  CHECK(named.checkpoint({.cpu_time = 1h}));
  CHECK(named.lane() == "new");
}

TEST_CASE("a query that overruns keeps its slot while subqueries run in it") {
  Config config = self_tuning_config(processors());
  config.laning = LearnedLaning{.threshold = 10ms};
  config.lanes[1].limit = {.max_concurrency = 1, .max_queue_size = 0, .gives_way = true};
  const Rig rig(config);
  const Slot owner = rig->acquire({.lane = "long"});
  const Slot parent = rig->acquire({});
  Slot subquery = rig->acquire({.parent = &parent});

  CHECK(parent.checkpoint({.cpu_time = 1s}));
  CHECK(subquery.try_checkpoint({.cpu_time = 1s}).step == Advice::Step::give_way);
  CHECK(rig->snapshot().lane("new")->running == 1);
  subquery.release();
  CHECK_FALSE(parent.checkpoint({.cpu_time = 1s}));
}

TEST_CASE("a short query that spills into the lane for strangers keeps its own allowance") {
  Script script;
  script.add({.work = 2e-4, .fingerprint = 1}, 1000, 0.004);
  script.add({.work = 3e-3, .fingerprint = 2}, 20, 0.2);
  script.add({.arrives = 1, .work = 0.5}, 300 * processors(),
             0.01 / static_cast<double>(processors()));
  script.add({.arrives = 3.9, .work = 3e-3, .fingerprint = 2}, 8 * processors()).run();
  CHECK(script.count(Fate::Kind::finished, 3e-3) == 20 + 8 * processors());
  CHECK(script.slowest(3e-3) < 0.1);
}

TEST_CASE("a short lane with no limit takes few strangers") {
  Config config = self_tuning_config(processors());
  config.lanes[0].limit = {};
  const Rig rig(config);
  std::vector<Slot> running(1000);
  for (Slot& slot : running) slot = rig->try_acquire();
  CHECK(rig->snapshot().lane("short")->running == 2 * processors());
}

TEST_CASE("a stranger does not pass a waiter of higher priority") {
  const Rig rig(self_tuning_config(processors()));
  std::vector<Slot> running;
  while (Slot slot = rig->try_acquire()) running.push_back(std::move(slot));
  Client waiter;
  const int priority = GENERATE(0, 1);
  waiter.submit(*rig, {.priority = priority});
  REQUIRE(waiter.slot.lane() == "long");
  while (!waiter.waiter.is_waiting()) {
    running.push_back(std::move(waiter.slot));
    waiter.submit(*rig, {.priority = priority});
  }
  std::erase_if(running, [](const Slot& slot) { return slot.lane() == "short"; });
  CHECK(static_cast<bool>(rig->try_acquire()) == (priority == 0));
}

TEST_CASE("a stall does not shut a quick shape out") {
  Rig rig(self_tuning_config(processors()));
  const auto run_quick = [&rig] {
    const Slot slot = rig->try_acquire({.fingerprint = 1});
    rig.clock->advance(1ms);
    return static_cast<bool>(slot);
  };
  for (int run = 0; run < 10; ++run) run_quick();
  std::vector<Slot> heavy;
  while (Slot slot = rig->try_acquire({.lane = "long"})) heavy.push_back(std::move(slot));
  {
    std::array<Slot, 3> stalled;
    for (Slot& slot : stalled) slot = rig->acquire({.fingerprint = 1});
    rig.clock->advance(500ms);
  }
  REQUIRE(rig->classify({.fingerprint = 1})->lane == "long");
  for (int run = 0; run < 100; ++run) REQUIRE(run_quick());
}

TEST_CASE("a quick query that is wider than its lane still runs") {
  Rig rig(self_tuning_config(processors()));
  const auto slots = static_cast<int>(GENERATE(4, 6) * processors());
  for (int run = 0; run < 3; ++run) CHECK(rig->try_acquire({.slots = slots, .fingerprint = 1}));
}

TEST_CASE("a query that has run for long stays in the long lane through a yield") {
  Config config = self_tuning_config(processors());
  config.lanes[1].limit.max_concurrency = 2;
  Rig rig(config);
  for (int run = 0; run < 3; ++run) {
    const Slot slot = rig->acquire({.fingerprint = 1});
    rig.clock->advance(10s);
  }
  Slot heavy = rig->acquire({.fingerprint = 1});
  rig.clock->advance(10s);
  rig->acquire({.fingerprint = 1}).release();
  REQUIRE(rig->classify({.fingerprint = 1})->lane != "long");
  const Slot resumed = rig->yield(std::move(heavy), {.fingerprint = 1});
  CHECK(resumed.lane() == "long");
}

TEST_CASE("a waiter that lacks more than a trial does not spill into the long lane") {
  Config config = self_tuning_config(processors());
  config.total.max_memory = 1_GiB;
  const Rig rig(config);
  const Slot owner = rig->acquire({.memory = 1_GiB});
  std::vector<Slot> running;
  while (Slot slot = rig->try_acquire()) running.push_back(std::move(slot));
  Client short_of_memory;
  short_of_memory.submit(*rig, {.memory = 1_MiB});
  CHECK(rig->waiting().at(0).lane == "new");
}

TEST_CASE("the long lane's limit does not rise on what it takes from the queries on trial") {
  Script script;
  const auto cores = static_cast<double>(processors());
  script.add({.work = 0.005}, 12'000, 0.004 / cores).run({.has_checkpoints = false, .knee = 1000});
  CHECK(script.long_limit() <= 4 * processors());
}

TEST_CASE("in shadow mode an overrun is learned from, and nothing is moved") {
  Config config = self_tuning_config(processors());
  config.shadow = true;
  const Rig rig(config);
  std::array<Slot, 3> slots;
  for (Slot& slot : slots) {
    slot = rig->acquire({.fingerprint = 1});
    CHECK(slot.try_checkpoint({.cpu_time = 1s}).step == Advice::Step::go_on);
    CHECK(slot.lane() == "new");
  }
  CHECK(rig->classify({.fingerprint = 1})->lane == "long");
}

TEST_CASE("one query of an hour does not make another group's queries seem late") {
  Config config = total_of(2);
  config.refuse_late = true;
  config.groups = {{"reports"}, {"app"}};
  Rig rig(config);
  const bool is_first = GENERATE(false, true);
  const std::uint64_t fingerprint = GENERATE(0U, 1U);
  for (int run = 0; run < 200; ++run) {
    const bool is_report = run == (is_first ? 0 : 199);
    const Slot slot = rig->acquire(
        {.group = is_report ? "reports" : "app", .fingerprint = is_report ? 2 : fingerprint});
    rig.clock->advance(is_report ? Duration(1h) : 10ms);
  }
  std::array<Client, 6> clients;
  for (Client& client : clients) {
    client.submit(*rig, {.group = "app", .timeout = 1s, .fingerprint = fingerprint});
  }
  REQUIRE(clients.back().waiter.is_waiting());
  CHECK(rig->waiting().back().expected_wait < 40ms);
}

TEST_CASE("a query of an hour may wait behind those that are soon done") {
  Config config = total_of(1);
  config.refuse_late = true;
  Rig rig(config);
  for (int run = 0; run < 20; ++run) {
    const Slot slot = rig->acquire({.fingerprint = run == 0 ? 2U : 1U});
    rig.clock->advance(run == 0 ? Duration(1h) : 10ms);
  }
  const Slot running = rig->acquire({.fingerprint = 1});
  Client report;
  report.submit(*rig, {.timeout = 1s, .fingerprint = 2});
  CHECK(report.waiter.is_waiting());
}

TEST_CASE("users share the long lane, and its queue") {
  Script script;
  const auto cores = static_cast<double>(processors());
  script.add({.work = 0.1, .fingerprint = 1, .user = "flood"}, 2000 * processors(), 0.01 / cores);
  script.add({.work = 0.11, .fingerprint = 2, .user = "calm"}, 60 * processors(), 0.33 / cores)
      .run();
  CHECK(script.count(Fate::Kind::finished, 0.11) == 60 * processors());
  CHECK(script.rig->classify({})->group == implicit_group);
}

TEST_CASE("a quick shape that has stalled does not wait behind wide strangers") {
  const Rig rig(self_tuning_config(processors()));
  const Query read{.fingerprint = 1};
  for (int run = 0; run < 200; ++run) {
    const Slot slot = rig->acquire(read);
    rig.clock->advance(100us);
  }
  {
    const std::array stalled{rig->acquire(read), rig->acquire(read), rig->acquire(read)};
    rig.clock->advance(45ms);
  }
  REQUIRE(rig->classify(read)->lane == "new");
  std::deque<Client> reports(8);
  const int width = static_cast<int>(2 * processors() + 1);
  for (Client& report : reports) report.submit(*rig, {.slots = width, .fingerprint = 2});
  REQUIRE(rig->snapshot().lane("new")->slots_in_use % width == 0);
  REQUIRE(rig->snapshot().lane("new")->waiting > 0);
  CHECK(rig->try_acquire(read).lane() == "short");
}

// As in PostgreSQL, where many clients connect at once and then send their first report.
TEST_CASE("point reads that a crowded machine holds up do not wait for a first burst of reports") {
  Config config = self_tuning_config(processors());
  config.lanes[0].limit = {};
  const Rig rig(config);
  const Query read{.fingerprint = 1};
  const auto run_reads = [&](std::size_t at_once, Duration run_time) {
    std::vector<Slot> running(at_once);
    for (Slot& slot : running) slot = rig->try_acquire(read);
    rig.clock->advance(run_time);
    for (const Slot& slot : running) (void)slot.try_checkpoint({.cpu_time = 30us});
  };
  for (int run = 0; run < 2000; ++run) run_reads(1, 30us);
  std::deque<Client> reports(90);
  const int width = GENERATE(1, 3);
  const auto send_reports = [&] {
    for (Client& report : reports) report.submit(*rig, {.slots = width, .fingerprint = 2});
  };

  SECTION("one after another") {
    for (int run = 0; run < 8; ++run) run_reads(2, 8ms);
    send_reports();
  }
  SECTION("all at once, for long") {
    run_reads(8, 200ms);
    send_reports();
  }
  std::deque<Client> readers(8);
  for (Client& reader : readers) reader.submit(*rig, read);
  rig.clock->advance(30us);
  REQUIRE(readers[0].slot);
  (void)readers[0].slot.try_checkpoint({.cpu_time = 30us});
  readers[0].slot.release();
  for (const Client& reader : readers) CHECK_FALSE(reader.waiter.is_waiting());
}

}  // namespace
}  // namespace laneway::test
