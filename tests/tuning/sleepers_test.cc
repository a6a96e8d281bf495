// `self_tuning_config()` with queries that wait for disks, commits and locks.

#include <fmt/format.h>

#include <chrono>

#include "script.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

TEST_CASE("the limit grows quickly for queries that sleep") {
  const Engine engine{.has_checkpoints = GENERATE(true, false)};
  const Shapes shapes = GENERATE(Shapes::none, Shapes::one);
  Script script;
  const double gap = 0.08 / static_cast<double>(processors());
  script.add({.work = 2, .fingerprint = 1, .sleeps = true}, 750 * processors(), gap, shapes)
      .run(engine);
  fmt::print("Of {} sleepers a second, {} were refused\n", 1 / gap,
             script.count(Fate::Kind::refused, 2));
  // From a limit of 1 there are fewer runs to learn from.
  CHECK(script.count(Fate::Kind::refused, 2, processors() > 1 ? 20 : 30) == 0);
  CHECK(script.slowest(2, 45) < 2.1);
}

TEST_CASE("quick queries do not wait behind a first burst of sleepers that look like them") {
  const Shapes shapes = GENERATE(Shapes::none, Shapes::never_repeating);
  Script script;
  script.add({.work = 0.3, .sleeps = true}, 20 * processors(), 0, shapes);
  script.add({.work = 2e-4}, 100, 0.01, shapes).run();
  CHECK(script.slowest(2e-4) < 0.03);
  CHECK(script.slowest(2e-4, 0.03) < 1e-3);
  CHECK(script.count(Fate::Kind::finished, 0.3) == 20 * processors());
  CHECK(script.report.most_outside_long <= 8 * processors());
}

TEST_CASE("wide sleepers raise the limit as far as narrow ones do") {
  Script script;
  const auto cores = static_cast<double>(processors());
  script.add({.work = 1, .sleeps = true, .width = 4}, 60 * processors(), 1 / (6 * cores)).run();
  CHECK(script.slowest(1, 2) < 1.01);
}

TEST_CASE("a limit that sleepers have raised falls again") {
  Script script;
  const auto cores = static_cast<double>(processors());
  script.add({.work = 0.5, .fingerprint = 1, .sleeps = true}, 100 * processors(), 0.02 / cores)
      .run();
  REQUIRE(script.long_limit() >= 25 * processors());

  SECTION("when those that come next compute") {
    script.tasks.clear();
    script.add({.arrives = 5, .work = 0.2, .fingerprint = 2}, 8 * processors()).run();
    CHECK(script.long_limit() <= 4 * processors());
  }
  SECTION("while it is idle, before the next burst can use it") {
    script.rig.clock->advance(std::chrono::minutes(10));
    std::vector<Slot> running;
    while (Slot slot = script.rig->try_acquire({.fingerprint = 1})) {
      running.push_back(std::move(slot));
    }
    CHECK(script.long_limit() <= std::max<std::int64_t>(processors(), 2));
    CHECK(std::ssize(running) <= 9 * processors());
  }
  SECTION("but not while long queries keep it full") {
    std::vector<Slot> running;
    while (std::ssize(running) < 25 * processors()) {
      REQUIRE(running.emplace_back(script.rig->try_acquire({.lane = "long"})));
    }
    script.rig.clock->advance(std::chrono::minutes(10));
    running.pop_back();
    CHECK(script.long_limit() >= 25 * processors());
  }
}

// As PostgreSQL is: a shape for each statement, no checkpoints, and clients that wait their turn.
TEST_CASE("with no checkpoints, point reads stay quick beside looping reports and writes",
          "[sizes]") {
  constexpr double read = 5e-5;
  constexpr double report = 0.1;
  constexpr double commit = 8e-3;
  Config config = self_tuning_config(processors());
  config.lanes[1].limit.max_concurrency = AutoConcurrency{.min = 1};
  Script script{.rig = Rig(config)};
  const Task write{.work = commit, .fingerprint = 3, .sleeps = true};
  const auto add_writers = [&](std::int64_t count) {
    Task looping = write;
    looping.loops = true;
    script.add(looping, count, commit / static_cast<double>(count));
  };
  double reports_begin = 0;
  double least_writers = 0;

  SECTION("that commit") {
    add_writers(8 * processors());
    least_writers = 5;
  }
  SECTION("that have raised the limit before the reports come") {
    add_writers(16 * processors());
    reports_begin = 1.5;
    least_writers = 5;
  }
  SECTION("that pile up behind a lock, however quick they otherwise are") {
    script.add({.work = 2 * read, .fingerprint = 3}, 400, 0.01);
    script.add({.arrives = 2, .work = 0.3, .fingerprint = 3, .sleeps = true}, 8 * processors(),
               0.03 / static_cast<double>(processors()));
  }
  script.add({.arrives = reports_begin, .work = report, .fingerprint = 1, .loops = true},
             45 * processors());
  script.add({.work = read, .fingerprint = 2}, 2000, 0.002).run({.has_checkpoints = false}, 4.1);

  CHECK(script.count(Fate::Kind::finished, read) == 2000);
  // At worst one waits for a write to commit.
  CHECK(script.slowest(read, 0.5) < commit + 0.002);
  CHECK(script.busy_with(report, reports_begin, 4.1) >= 0.8);
  CHECK(script.busy_with(commit, 0, 4.1) >= least_writers);
}

}  // namespace
}  // namespace laneway::test
