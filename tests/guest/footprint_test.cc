// Promise 9: what the library takes from its host's heap.

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "support/catch.h"
#include "support/heap.h"
#include "support/one_cpu.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

static_assert(sizeof(Waiter) <= 192 && sizeof(Slot) <= 16);

#ifdef LANEWAY_SANITIZED_HEAP
constexpr int one_off_users = 20'000;  // A million would take minutes.
#else
constexpr int one_off_users = 1'000'000;
#endif

// Long enough for the lock-free path to come and go in both the warm-up and the count.
template <class Work>
std::int64_t warm_allocations(Work work) {
  constexpr int rounds = 1200;
  bool as_expected = true;
  for (int i = 0; i < rounds; ++i) as_expected &= work();
  const std::int64_t before = allocations();
  for (int i = 0; i < rounds; ++i) as_expected &= work();
  const std::int64_t made = allocations() - before;
  CHECK(as_expected);
  return made;
}

TEST_CASE("The heap is watched") {
  const std::int64_t count = allocations();
  const std::int64_t bytes = live_bytes();
  const std::vector<Config> configs(1000);
  const auto scheduler = make_scheduler(configs.back());
  CHECK(allocations() > count);
  CHECK(live_bytes() - bytes > 100'000);
}

TEST_CASE_METHOD(OnOneCpu, "A warm admission, release, hand-off or refusal does not allocate") {
  const std::string long_name(100, 'x');
  Config config = total_of(2);
  config.total.max_memory = 1_GiB;
  config.lanes = {{"low", {.max_cost = 100}}, {long_name, {.queue_timeout = 1h}}};
  config.laning = HiLoLaning{};
  config.groups = {{.name = "etl", .subgroups = {{"daily"}}}, {"${USER}"}};
  config.selectors = {{.source = "adhoc", .group = "${USER}"}};
  const bool selects = GENERATE(false, true);
  if (!selects) config.selectors.clear();
  const bool observed = GENERATE(false, true);
  const Rig rig(config, {.observer = observed ? Observer([](const Event&) {}) : nullptr,
                         .record_timings = observed,
                         .use_membarrier = GENERATE(true, false)});

  const std::vector<std::pair<std::string, Query>> queries = {
      {"plain", {}},
      {"laned by priority", {.priority = -1, .cost = 1}},
      {"named by text", {.lane = long_name, .group = "etl.daily"}},
      {"named by handle", {.lane = *rig->lane("low"), .group = *rig->group("etl")}},
      {"with memory", {.memory = 1_MiB}},
      {"with an id", {.user = long_name, .id = long_name}},
      {"in a template", {.user = long_name, .source = "adhoc"}}};
  for (const auto& named : queries) {
    INFO(named.first << ", selectors " << selects << ", observed " << observed);
    const Query& query = named.second;
    CHECK(warm_allocations([&] { return static_cast<bool>(rig->acquire(query)); }) == 0);

    const Slot first = rig->acquire(query);
    Slot second = rig->acquire(query);
    CHECK(warm_allocations([&] { return !rig->try_acquire(query); }) == 0);

    Client next;
    CHECK(warm_allocations([&] {
            next.submit(*rig, query);
            second.release();
            second = std::move(next.slot);
            return static_cast<bool>(second);
          }) == 0);
    CHECK(warm_allocations([&] {
            next.submit(*rig, query);
            return next.waiter.cancel();
          }) == 0);
  }
}

TEST_CASE_METHOD(
    OnOneCpu,
    "A path that was warmed just after a shortage does not allocate once that is forgotten") {
  const Rig rig({.total = {.max_concurrency = 1}, .lanes = {{"low"}}});
  REQUIRE((rig->acquire() && !rig->try_acquire()));
  REQUIRE(rig->acquire({.lane = "low"}));
  const std::int64_t before = allocations();
  for (int i = 0; i < 3000; ++i) static_cast<void>(rig->acquire({.lane = "low"}));
  const std::int64_t made = allocations() - before;
  CHECK(made == 0);
}

TEST_CASE_METHOD(OnOneCpu, "Learning does not allocate, even for an overrun or a new shape") {
  Config config = self_tuning_config();
  config.laning = LearnedLaning{.threshold = 1s};
  const Rig rig(config);
  const bool repeats = GENERATE(true, false);
  const Duration cpu_time = GENERATE(Duration(1ms), Duration(2s));
  std::uint64_t shape = 0;
  CHECK(warm_allocations([&] {
          const Slot slot = rig->acquire({.user = "ann", .fingerprint = repeats ? 1 : ++shape});
          return slot.checkpoint({.memory = 1_MiB, .cpu_time = cpu_time});
        }) == 0);
}

TEST_CASE_METHOD(OnOneCpu, "Refusing names that clients invent does not allocate") {
  const Rig rig({});
  std::array<char, 40> text{};
  int count = 0;
  CHECK(warm_allocations([&] {
          fmt::format_to(text.data(), "{:040}", ++count);
          const std::string_view name(text.data(), text.size());
          return !rig->acquire({.lane = name}) && !rig->acquire({.group = name});
        }) == 0);
}

TEST_CASE_METHOD(OnOneCpu, "Thousands of refused slots can be held with no allocation") {
  const Rig rig(total_of(0));
  std::vector<Slot> held(4000);
  for (Slot& slot : held) slot = rig->try_acquire();
  // The rest stay in the way of the search.
  const std::size_t replaced = GENERATE(1U, 100U, 4000U);
  std::size_t next = 0;
  const auto replace_some = [&] {
    for (int i = 0; i < 10; ++i, ++next) held[next % replaced] = rig->try_acquire();
    return held.front().rejection().reason() == Reason::paused;
  };
  CHECK(warm_allocations(replace_some) == 0);
}

TEST_CASE_METHOD(OnOneCpu, "Refused slots past those thousands leave no memory behind") {
  const Rig rig(total_of(0));
  std::vector<Slot> held(20'000);
  REQUIRE_FALSE(rig->try_acquire());
  const std::int64_t before = live_bytes();
  for (Slot& slot : held) slot = rig->try_acquire();
  const std::int64_t taken = live_bytes() - before;
  held.clear();
  const std::int64_t left = live_bytes() - before;
  CHECK(taken > 1'000'000);
  CHECK(left < 10'000);
}

TEST_CASE_METHOD(OnOneCpu, "A million one-off users leave memory flat") {
  Config config = total_of(4);
  config.groups = {{.name = "adhoc", .subgroups = {{"${USER}", {.max_concurrency = 1}}}}};
  config.selectors = {{.group = "adhoc.${USER}"}};
  const Rig rig(config);

  // Half of the clients run while the other half wait.
  std::array<Client, 8> clients;
  int users = 0;
  const auto bytes_after = [&](int total) {
    for (; users < total; ++users) {
      Client& client = clients[static_cast<std::size_t>(users) % clients.size()];
      client.slot.release();
      client.submit(*rig, {.user = fmt::format("user{:07}", users)});
    }
    return live_bytes();
  };
  const std::int64_t early = bytes_after(10'000);
  const std::int64_t late = bytes_after(one_off_users);
  fmt::print("From 10000 one-off users to {}, the heap grew by {} bytes\n", users, late - early);
  CHECK(late - early < 16 * 1024);
  CHECK(rig->snapshot().total.outcomes.admitted == one_off_users - 4);
}

TEST_CASE_METHOD(OnOneCpu, "Users of one group are remembered only if they come back") {
  const Rig rig({.groups = {{"etl"}}, .selectors = {{.user = "loader", .group = "etl"}}});
  const auto send = [&rig](int first, int count) {
    for (int user = first; user < first + count; ++user) {
      if (!rig->acquire({.user = fmt::format("user{:07}", user)})) FAIL("refused");
    }
  };
  send(0, 1000);
  const std::int64_t early = live_bytes();
  send(1000, 10'000);
  CHECK(live_bytes() - early < 16 * 1024);

  for (int round = 0; round < 8; ++round) send(0, 1000);
  const std::int64_t before = allocations();
  send(0, 1000);
  CHECK(allocations() - before < 20);
}

TEST_CASE_METHOD(OnOneCpu, "Users who come back now and then do not raise what is kept for good") {
  const Config config =
      GENERATE(Config{.groups = {{"etl"}}, .selectors = {{.user = "loader", .group = "etl"}}},
               Config{.groups = {{"${USER}"}}, .selectors = {{.group = "${USER}"}}});
  const Rig rig(config);
  const auto send = [&rig](int user) {
    if (!rig->acquire({.user = fmt::format("user{:07}", user)})) FAIL("refused");
  };
  int users = 0;
  const auto bytes_after = [&](int total) {
    for (; users < total; ++users) {
      send(users);
      if (users % 25 == 0) send(users - 2000);
    }
    return live_bytes();
  };

  SECTION("One in 25 comes a second time") {
    const std::int64_t early = bytes_after(5000);
    CHECK(bytes_after(25'000) - early < 16 * 1024);
  }

  SECTION("Regular users come again after each reconfigure") {
    const auto send_regulars = [&](int rounds) {
      for (int round = 0; round < rounds; ++round) {
        REQUIRE(rig->reconfigure(config).ok());
        for (int user = 0; user < 500; ++user) send(1'000'000 + user);
      }
    };
    send_regulars(3);
    const std::int64_t early = live_bytes();
    send_regulars(12);
    CHECK(bytes_after(2000) - early < 64 * 1024);
  }
}

TEST_CASE_METHOD(OnOneCpu, "One-off users with a rate leave memory flat") {
  const Rig rig({.groups = {{"${USER}", {.rate = Rate{10, 1}}}},
                 .selectors = {{.group = "${USER}"}},
                 .max_template_groups = 200});
  int users = 0;
  const auto bytes_after = [&](int total) {
    for (; users < total; ++users) {
      if (!rig->try_acquire({.user = fmt::format("user{:07}", users)})) FAIL("refused " << users);
      rig.clock->advance(1ms);
    }
    return live_bytes();
  };
  const std::int64_t early = bytes_after(5000);
  CHECK(bytes_after(20'000) - early < 64 * 1024);
}

TEST_CASE_METHOD(OnOneCpu, "Lanes and groups that come and go leave memory flat") {
  const Rig rig({});
  Slot straggler;
  int versions = 0;
  const auto bytes_after = [&](int total) {
    for (; versions < total; ++versions) {
      const std::string name = fmt::format("name{:07}", versions);
      if (!rig->reconfigure({.lanes = {{name}}, .groups = {{name}}}).ok()) FAIL(name);
      straggler = rig->acquire({.lane = name, .group = name});
    }
    return live_bytes();
  };
  const std::int64_t early = bytes_after(1500);
  CHECK(bytes_after(3000) - early < 16 * 1024);
  CHECK(straggler);
}

TEST_CASE("A scheduler's memory is freed with its last slot") {
  const auto use = [] {
    Rig rig(total_of(2));
    for (int i = 0; i < 3; ++i) static_cast<void>(rig->acquire());
    const Slot plain = rig->acquire();
    const Slot listed = rig->acquire({.id = "listed"});
    Client waiting;
    waiting.submit(*rig, {.timeout = 1s});
    rig.scheduler.reset();
  };
  use();
  const std::int64_t before = live_bytes();
  for (int i = 0; i < 100; ++i) use();
  const std::int64_t after = live_bytes();
  CHECK(after == before);
}

}  // namespace
}  // namespace laneway::test
