// Each feature through each interface, where there is room: one acquire and release.

#include <array>
#include <stop_token>

#include "harness/timing.h"
#include "laneway/config/decision_log.h"
#include "laneway/coroutine.h"
#include "laneway/regex.h"
#include "sweep/calls.h"
#include "sweep/scene.h"

namespace laneway::bench {
namespace {

using namespace std::chrono_literals;

// Interfaces

void by_try(benchmark::State& state, Scene& scene) {
  time_call(state, [&] { return run_empty_query(scene.scheduler->try_acquire(scene.next())); });
}

void by_blocking(benchmark::State& state, Scene& scene) {
  const std::stop_source source;
  time_call(state, [&, stop = source.get_token()] {
    return run_empty_query(scene.scheduler->acquire(scene.next(), stop));
  });
}

void by_callback(benchmark::State& state, Scene& scene) {
  Waiter waiter([](Slot /*unused*/) {});
  time_call(state, [&] {
    const std::optional<Slot> slot = scene.scheduler->submit(scene.next(), waiter);
    return slot && run_empty_query(*slot);
  });
}

// Runs `count` queries each time that it is resumed.
Task run_queries(Scene* scene, std::int64_t* count) {
  for (;;) {
    co_await std::suspend_always();
    for (; *count > 0; --*count) {
      const Slot slot = co_await async_acquire(*scene->scheduler, scene->next(), [](auto&&) {});
      if (!run_empty_query(slot)) break;
    }
  }
}

void by_coroutine(benchmark::State& state, Scene& scene) {
  std::int64_t left = 0;
  const Task task = run_queries(&scene, &left);
  time_calls(state, [&](std::int64_t count) {
    left = count;
    task.resume();
    return left == 0;
  });
}

// Those that are preempted keep their slots, so limits fill and queries wait.
void from_a_pool(benchmark::State& state, Scene& scene) {
  constexpr int pool_size = 200;
  for (const Query& query : scene.queries) scene.scheduler->acquire(query).release();
  time_threads(state, pool_size, [&scene](Call call) {
    const std::size_t index = (call.thread * 79 + call.number) % Scene::query_count;
    return run_empty_query(scene.scheduler->acquire(scene.queries[index]));
  });
}

// Features

void add_feature(const std::string& feature, const std::function<Scene()>& make_scene) {
  for (const auto& [name, interface] :
       {std::pair("try", &by_try), std::pair("blocking", &by_blocking),
        std::pair("callback", &by_callback), std::pair("coroutine", &by_coroutine),
        std::pair("pool of 200", &from_a_pool)}) {
    add_case(fmt::format("admit/{}/{}", feature, name), [=, run = interface](auto& state) {
      Scene scene = make_scene();
      run(state, scene);
    });
  }
}

/// A feature that is a change to the hi/lo config, and to each query.
void add_feature(const std::string& feature, const std::function<void(Config&)>& configure,
                 const std::function<void(Query&, CheapRandom&)>& describe = {}) {
  add_feature(feature, [=] {
    Config config = hi_lo_config();
    if (configure) configure(config);
    Scene scene(config);
    for (Query& query : scene.queries) {
      if (describe) describe(query, scene.random);
    }
    return scene;
  });
}

void read_some_days(Query& query, CheapRandom& random) {
  static const absl::Time today = absl::Now();
  static const std::array<Interval, 2> reads{
      {{today - absl::Hours(24), today}, {today - absl::Hours(2400), today}}};
  query.intervals = {&reads[random.below(2)], 1};
  query.segment_count = random.below(2000);
}

void add_strategies() {
  const Thresholds sizes{.duration = absl::Hours(500), .segment_count = 1000};
  add_feature("hi-lo", {}, {});
  add_feature("by cost", [](Config& config) {
    config.lanes = {{"small", {.max_concurrency = 30}}, {"large", {.max_concurrency = 5}}};
    config.laning = CostLaning{1000};
  });
  add_feature(
      "weighted",
      [=](Config& config) {
        config.laning = WeightedLaning{sizes, {}, {{"low", 2}}};
      },
      read_some_days);
  add_feature(
      "thresholds on size",
      [=](Config& config) { config.prioritization = ThresholdPrioritization{sizes}; },
      read_some_days);
  add_feature(
      "threshold on period",
      [](Config& config) { config.prioritization = ThresholdPrioritization{{Period{1}}}; },
      read_some_days);
  add_feature("host's strategies", [](Config& config) {
    config.prioritization = [](const Query& query) { return query.cost > 1000 ? -1 : 0; };
    config.laning = [](const Query&, int priority) { return priority < 0 ? "low" : ""; };
  });
  add_feature("self-tuning", [](Config& config) { config = self_tuning_config(); });
}

void add_limits() {
  add_feature("wide", {}, [](Query& query, CheapRandom& random) {
    query.slots = 2 + static_cast<int>(random.below(6));
  });
  add_feature(
      "memory", [](Config& config) { config.total.max_memory = 64_GiB; },
      [](Query& query, CheapRandom& random) { query.memory = Bytes(1 + random.below(1U << 24U)); });
  add_feature("grant policy", [](Config& config) {
    config.total.max_memory = 64_GiB;
    config.total.memory_grant = FixedShareGrant{};
  });
  add_feature("cost budget", [](Config& config) { config.total.max_cost = 1e6; });
  add_feature("guarantee", [](Config& config) { config.lanes[0].limit.guarantee = {2}; });
  add_feature("reserve", [](Config& config) { config.lanes[0].limit.guarantee = {2, true}; });
  add_feature(
      "filling two reserves",
      [](Config& config) {
        config.lanes[0].limit.guarantee = {1, true};
        config.groups = {{"reports", {.guarantee = {1, true}}}};
      },
      [](Query& query, CheapRandom& /*random*/) { query = {.priority = -1, .group = "reports"}; });
  add_feature("rate", [](Config& config) { config.total.rate = Rate{1e9, 1'000'000}; });
  add_feature("id", [] {
    Scene scene(hi_lo_config());
    scene.spread(&Query::id, "4f3a9c1e-77b2-4d0e-9a51-", 1'000'000);
    return scene;
  });
  add_feature("timings", [] { return Scene(hi_lo_config(), {.record_timings = true}); });
  add_feature("observer", [] { return Scene(hi_lo_config(), {.observer = [](const Event&) {}}); });
}

void add_governing() {
  add_feature("rule on run time", [](Config& config) { config.total.rules = {{.run_time = 1h}}; });
  add_feature("rule on rows", [](Config& config) { config.total.rules = {{.rows = 1'000'000}}; });
  add_feature("rule on CPU time", [](Config& config) { config.total.rules = {{.cpu_time = 1h}}; });
  add_feature("quota of queries", [](Config& config) {
    config.total.quota = {1s, {}, {}, 1'000'000'000};
  });
  add_feature("CPU cap", [](Config& config) { config.total.max_cpu = 100_percent; });
  add_feature("giving way", [](Config& config) { config.lanes[0].limit.gives_way = true; });
  add_feature("shadow mode", [](Config& config) { config.shadow = true; });
  add_feature("bypass", {}, [](Query& query, CheapRandom& /*random*/) { query.bypass = true; });
  add_feature("1000 others in quarantine", [] {
    Scene scene(hi_lo_config());
    for (std::uint64_t other = 1000; other < 2000; ++other) {
      scene.scheduler->quarantine({.fingerprint = other}).IgnoreError();
    }
    return scene;
  });
  add_feature("decision log", [] {
    return Scene(hi_lo_config(), {.observer = DecisionLog::open("/dev/null").value()->observer(),
                                  .measure_cpu_time = true});
  });
  add_feature(
      "self-tuning, no shape twice", [](Config& config) { config = self_tuning_config(); },
      [](Query& query, CheapRandom& random) { query.fingerprint = 1 + random.below(1U << 24U); });
}

void add_groups(unsigned count) {
  add_feature(fmt::format("{} groups", count), [=] {
    Scene scene(tenants_config(count));
    scene.spread(&Query::group, "tenant", count);
    return scene;
  });
  add_feature(fmt::format("template, {} users", count), [=] {
    Config config = hi_lo_config();
    config.groups = {{.name = "adhoc", .subgroups = {{"${USER}", {.max_concurrency = 2}}}}};
    config.selectors = {{.group = "adhoc.${USER}"}};
    Scene scene(config);
    scene.spread(&Query::user, "analyst", count);
    return scene;
  });
}

void add_tenants(unsigned count) {
  add_feature(fmt::format("lane in a template, {} users", count), [=] {
    Config config = hi_lo_config();
    config.groups = {{.name = "${USER}", .lanes = {{"low", {.max_concurrency = 4}}}}};
    config.selectors = {{.group = "${USER}"}};
    Scene scene(config);
    scene.spread(&Query::user, "analyst", count);
    return scene;
  });
  add_feature(fmt::format("self-tuning, {} users", count), [=] {
    Scene scene(self_tuning_config());
    scene.spread(&Query::user, "analyst", count);
    return scene;
  });
}

/// Each of `count` users has a selector and a group.
Config selectors_config(unsigned count, bool by_regex) {
  Config config = tenants_config(count);
  for (unsigned i = 0; i < count; ++i) {
    const std::string user = fmt::format("analyst{}", i);
    config.selectors.push_back({.user = by_regex ? regex_pattern(user + "(@.*)?").value() : user,
                                .group = config.groups[i].name});
  }
  return config;
}

void add_selectors(unsigned count) {
  for (const bool by_regex : {false, true}) {
    add_feature(fmt::format("{} {} selectors", count, by_regex ? "regex" : "exact"), [=] {
      Scene scene(selectors_config(count, by_regex));
      scene.spread(&Query::user, "analyst", count);
      return scene;
    });
  }
}

/// A few users and sources come again and again, and their selectors are among the last.
Scene recurring_users() {
  Scene scene(selectors_config(1000, true));
  scene.spread(&Query::user, "analyst99", 10);
  scene.spread(&Query::source, "dashboard", 4);
  return scene;
}

}  // namespace

void add_admission_cases() {
  add_strategies();
  add_limits();
  add_governing();
  for (const unsigned count : {10U, 10'000U}) {
    add_groups(count);
    add_tenants(count);
  }
  for (const unsigned count : {10U, 1000U}) add_selectors(count);
  add_feature("1000 regex selectors, recurring users", recurring_users);
}

}  // namespace laneway::bench
