// Promise 7: what a query costs does not grow with the rest. These count work, and time nothing.

#include <deque>
#include <string>

#include "support/catch.h"
#include "support/heap.h"
#include "support/one_cpu.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

Config per_user(Concurrency slots, const Limit& each) {
  Config config = total_of(slots);
  config.groups = {{"${USER}", each}, {"other"}};
  config.selectors = {{.group = "${USER}"}};
  return config;
}

template <class Work>
std::uint64_t locks_for(const QueryScheduler& scheduler, Work work) {
  // A snapshot's figure is from its start, so the next one includes its own locks.
  const std::uint64_t first = scheduler.snapshot().times_locked;
  const std::uint64_t second = scheduler.snapshot().times_locked;
  work();
  return scheduler.snapshot().times_locked - second - (second - first);
}

// A thread that moves to another processor takes the lock to get credit there, hence the slack.
void check_takes_no_lock(QueryScheduler& scheduler, const Query& query) {
  constexpr int queries = 5000;
  int admitted = 0;
  const auto send = [&] {
    for (int i = 0; i < queries; ++i) admitted += scheduler.try_acquire(query) ? 1 : 0;
  };
  send();
  CHECK(locks_for(scheduler, send) < queries / 50);
  CHECK(admitted == 2 * queries);
}

TEST_CASE_METHOD(OnOneCpu,
                 "Users who each wait for their own memory cost an unrelated query no lock") {
  const Rig rig(per_user(10'000, {.max_memory = 10_MiB}));
  std::deque<Client> clients;
  for (int i = 0; i < 2 * 600; ++i) {
    clients.emplace_back().submit(*rig, {.user = std::to_string(i / 2), .memory = 6_MiB});
  }
  REQUIRE(rig->snapshot().total.waiting == 600);
  check_takes_no_lock(*rig, {.group = "other", .memory = 1_MiB, .id = "unrelated"});
}

TEST_CASE_METHOD(OnOneCpu, "A query that fills a lane's reserve and a group's takes no lock") {
  const Limit reserved = {.guarantee = {.slots = 1, .reserved = true}};
  const Rig rig(
      {.total = {.max_concurrency = 8}, .lanes = {{"l", reserved}}, .groups = {{"g", reserved}}});
  check_takes_no_lock(*rig, {.lane = "l", .group = "g"});
}

TEST_CASE_METHOD(OnOneCpu, "A rush of quick shapes that never repeat is learned in batches") {
  const Rig rig(self_tuning_config(processors()));
  std::uint64_t shapes = 0;
  const auto run = [&](Duration run_time) {
    const Slot slot = rig->try_acquire({.fingerprint = ++shapes});
    rig.clock->advance(run_time);
  };
  const auto rush = [&] {
    for (int i = 0; i < 2000; ++i) run(std::chrono::microseconds(20));
  };
  rush();
  CHECK(locks_for(*rig, rush) < 100);
  rig.clock->advance(std::chrono::milliseconds(1));
  run(std::chrono::microseconds(20));
  CHECK(rig->classify({.fingerprint = shapes})->lane == "short");
}

TEST_CASE_METHOD(OnOneCpu, "A long stranger that ends amid a rush is learned at once") {
  const Rig rig({.order = Order::shortest});
  const auto rush = [&rig] {
    for (int i = 0; i < 200; ++i) {
      const Slot slot = rig->try_acquire({.fingerprint = 1});
      rig.clock->advance(std::chrono::microseconds(20));
    }
  };
  rush();
  Slot stranger = rig->try_acquire({.fingerprint = 2});
  rush();
  CHECK(locks_for(*rig, [&] { stranger.release(); }) == 1);
}

TEST_CASE("An operator's call lets go of the lock every few hundred groups or waiters") {
  constexpr int users = 2000;
  constexpr int waiters = 10'000;
  const Config config = per_user(0, {});
  const Rig rig(config);
  std::deque<Client> clients(waiters);
  for (int i = 0; Client & client : clients) {
    client.submit(*rig, {.user = std::to_string(i++ % users), .id = "q"});
  }
  constexpr int longest_stretch = 300;
  CHECK(locks_for(*rig, [&] { REQUIRE(rig->snapshot().total.waiting == waiters); }) >
        users / longest_stretch);
  CHECK(locks_for(*rig, [&] { REQUIRE(rig->waiting(10).size() == 10); }) >
        waiters / longest_stretch);
  CHECK(locks_for(*rig, [&] { REQUIRE(rig->running().empty()); }) > waiters / longest_stretch);
  CHECK(locks_for(*rig, [&] { REQUIRE(rig->reconfigure(config).ok()); }) >
        waiters / longest_stretch);
  const std::uint64_t before = rig->snapshot().times_locked;
  const std::uint64_t for_a_snapshot = rig->snapshot().times_locked - before;
  rig->close();
  CHECK(rig->snapshot().times_locked - before > 2 * for_a_snapshot + waiters / longest_stretch);
}

class CountingMatcher final : public Matcher {
 public:
  bool match(std::string_view /*text*/, Captures& /*captures*/) const override {
    ++calls;
    return false;
  }

  mutable int calls = 0;
};

TEST_CASE_METHOD(OnOneCpu, "Selectors are not run again for a user and source that keep coming") {
  constexpr int selectors = 1000;
  const auto matcher = std::make_shared<CountingMatcher>();
  Config config = total_of(8);
  config.groups = {{"g"}};
  config.selectors.assign(selectors, {.user = matcher, .group = "g"});
  config.selectors.push_back(GENERATE(Selector{.source = "bi", .group = "g"},
                                      Selector{.query_type = "select", .group = "g"}));
  const Rig rig(config);
  constexpr int queries = 5000;
  int in_group = 0;
  for (int i = 0; i < queries; ++i) {
    const Slot slot = rig->try_acquire({.user = "ann", .source = "bi", .query_type = "select"});
    in_group += slot.group() == "g" ? 1 : 0;
  }
  CHECK(in_group == queries);
  // Once for each processor that this thread has been on.
  CHECK(matcher->calls / selectors < queries / 50);
  CHECK(rig->try_acquire({.user = "ann", .source = "etl"}).group() == "default");
}

TEST_CASE("A handle for a group that is later dropped keeps only its text") {
  const Rig rig(total_of(8));
  const auto come_and_go = [&rig](int first, int count) {
    for (int i = first; i < first + count; ++i) {
      const std::string name = fmt::format("group{}", i);
      REQUIRE(rig->reconfigure({.groups = {{name}}}).ok());
      REQUIRE(rig->try_acquire({.group = rig->group(name).value()}));
    }
  };
  come_and_go(0, 100);
  const std::int64_t before = live_bytes();
  come_and_go(100, 1000);
  CHECK((live_bytes() - before) / 1000 < 128);
}

}  // namespace
}  // namespace laneway::test
