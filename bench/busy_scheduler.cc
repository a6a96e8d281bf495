#include "busy_scheduler.h"

#include <array>
#include <chrono>

#include "full_queries.h"

namespace laneway::bench {
namespace {

Config busy_config() {
  Config config = tenants_config(busy_groups, std::int64_t{4} * busy_groups);
  for (WorkloadGroup& group : config.groups) group.limit.max_concurrency = 1;
  for (const char* name : timed_groups) {
    config.groups.push_back({name, {.max_concurrency = timed_group_slots}});
  }
  return config;
}

auto inspection(bool (*inspect)(const QueryScheduler&)) {
  return [inspect](QueryScheduler& scheduler) -> Operate {
    return [inspect, &scheduler](std::size_t /*number*/) { return inspect(scheduler); };
  };
}

/// Makes the change and undoes it, by turns.
auto reconfiguration(void (*change)(Config&)) {
  return [change](QueryScheduler& scheduler) -> Operate {
    std::array<Config, 2> configs{busy_config(), busy_config()};
    change(configs.front());
    return [configs = std::move(configs), &scheduler](std::size_t number) {
      return scheduler.reconfigure(configs[number % configs.size()]).ok();
    };
  };
}

void raise_one_limit(Config& config) { config.groups.front().limit.max_concurrency = 2; }

/// The first time, this starts a waiter in every group.
void raise_every_limit(Config& config) {
  config.total.max_concurrency = 5 * busy_groups;
  for (WorkloadGroup& group : config.groups) {
    if (group.limit.max_concurrency == 1) group.limit.max_concurrency = 2;
  }
}

void change_ageing(Config& config) { config.priority_ageing = std::chrono::seconds(1); }

constexpr int flood = 10'000;

/// The first time, this starts a flood of waiters in one group.
Operate let_in_a_flood(QueryScheduler& scheduler) {
  const auto backlog = std::make_shared<Backlog>(scheduler);
  const std::string group = tenant_name(0);
  CheapRandom random(2);
  bool is_flooded = true;
  for (int i = 0; i < flood; ++i) {
    is_flooded &= backlog->queue({.group = group, .id = random_id(random)});
  }
  // The group's own queries go first.
  const auto raise = [](Config& config) {
    config.groups.front().limit.max_concurrency = flood + 1 + busy_waiters / busy_groups;
  };
  const Operate reconfigure = reconfiguration(raise)(scheduler);
  return [=](std::size_t number) {
    return is_flooded && reconfigure(number) && backlog->running() == flood;
  };
}

}  // namespace

BusyScheduler::BusyScheduler()
    : scheduler(make_scheduler(busy_config(), {.record_timings = true})) {
  CheapRandom random;
  for (std::size_t i = 0; i < busy_groups + busy_waiters; ++i) {
    const std::string group = tenant_name(i % busy_groups);
    const std::string id = random_id(random);
    const Query query{.priority = static_cast<int>(random.below(4)), .group = group, .id = id};
    is_filled &= i < busy_groups ? backlog.run(query) : backlog.queue(query);
  }
}

std::vector<OperatorCall> operator_calls() {
  return {
      {"snapshot", inspection([](const QueryScheduler& scheduler) {
         return scheduler.snapshot().groups.size() > busy_groups;
       })},
      {"listing the first 1,000 waiting", inspection([](const QueryScheduler& scheduler) {
         return scheduler.waiting(1000).size() == 1000;
       })},
      {"listing all waiting", inspection([](const QueryScheduler& scheduler) {
         return scheduler.waiting(busy_waiters).size() == busy_waiters;
       })},
      {"listing all running", inspection([](const QueryScheduler& scheduler) {
         return scheduler.running().size() >= busy_groups;
       })},
      {"reconfigure one limit", reconfiguration(raise_one_limit)},
      {"reconfigure every limit", reconfiguration(raise_every_limit)},
      {"reconfigure ageing", reconfiguration(change_ageing)},
      {"reconfigure one limit by 10,000", let_in_a_flood},
  };
}

}  // namespace laneway::bench
