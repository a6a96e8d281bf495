// How long an operator's call holds up an admission, with 10,000 groups and 100,000 waiters.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "backlog.h"
#include "full_queries.h"
#include "harness/open_loop.h"
#include "topics/topics.h"
#include "wording.h"

namespace laneway::bench {
namespace {

constexpr unsigned busy_groups = 10'000;
constexpr std::size_t waiters_per_busy_group = 10;
constexpr std::size_t busy_waiters = busy_groups * waiters_per_busy_group;

/// The timed queries have a group to themselves, so only the operator can hold them up.
constexpr const char* timed_group = "timed";
constexpr int timed_group_slots = 4;

Config busy_config() {
  Config config = tenants_config(busy_groups, 3 * busy_groups);
  for (WorkloadGroup& group : config.groups) group.limit.max_concurrency = 1;
  config.groups.push_back({timed_group, {.max_concurrency = timed_group_slots}});
  return config;
}

/// Gives each group one running query and its waiters. All have ids, so that they are listed.
bool fill_groups(Backlog& backlog) {
  CheapRandom random;
  bool as_planned = true;
  for (std::size_t i = 0; i < busy_groups + busy_waiters; ++i) {
    const std::string group = tenant_name(i % busy_groups);
    const std::string id = random_id(random);
    const Query query{.priority = static_cast<int>(random.below(4)), .group = group, .id = id};
    as_planned &= i < busy_groups ? backlog.run(query) : backlog.queue(query);
  }
  return as_planned;
}

// The admissions

enum class Route : std::uint8_t { with_room, through_the_queue };

/// Sends a query that has to queue for the slots that another holds, and then releases those.
class QueuedAdmission {
 public:
  explicit QueuedAdmission(QueryScheduler& scheduler) : scheduler_(scheduler) {}

  bool operator()(const Query& query) {
    Slot ahead = scheduler_.acquire({.group = timed_group, .slots = timed_group_slots});
    if (!ahead || scheduler_.submit(query, waiter_).has_value()) return false;
    ahead.release();
    // The operator's thread may be the one that calls back.
    while (!answered_.exchange(false)) {
    }
    return run_empty_query(Slot(std::move(answer_)));
  }

 private:
  QueryScheduler& scheduler_;
  Slot answer_;
  std::atomic<bool> answered_ = false;  // Passes `answer_` from the callback to the sender.
  Waiter waiter_{[this](Slot slot) {
    answer_ = std::move(slot);
    answered_ = true;
  }};
};

// The operator's calls

/// Prepares a call, untimed.
using PrepareCall = std::function<Operate(QueryScheduler&)>;

PrepareCall inspection(bool (*inspect)(const QueryScheduler&)) {
  return [inspect](QueryScheduler& scheduler) -> Operate {
    return [inspect, &scheduler](std::size_t /*number*/) { return inspect(scheduler); };
  };
}

/// Makes the change and undoes it, by turns.
PrepareCall reconfiguration(void (*change)(Config&)) {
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
  config.total.max_concurrency = 4 * busy_groups;
  for (WorkloadGroup& group : config.groups) {
    if (group.name != timed_group) group.limit.max_concurrency = 2;
  }
}

void change_ageing(Config& config) { config.priority_ageing = std::chrono::seconds(1); }

void time_busy_scheduler(benchmark::State& state, Route route, const PrepareCall& prepare) {
  const auto scheduler = make_scheduler(busy_config(), {.record_timings = true});
  Backlog backlog(*scheduler);
  if (!fill_groups(backlog)) return state.SkipWithError("a group was not filled");

  FullQueries queries(1, 1);
  QueuedAdmission queue_and_run(*scheduler);
  const Admit admit = [&](std::size_t number) {
    Query query = queries[number];
    query.group = timed_group;
    return route == Route::with_room ? run_empty_query(scheduler->acquire(query))
                                     : queue_and_run(query);
  };
  time_stalls(state, admit, prepare(*scheduler));
}

/// The crowd's queries take no time, so the timed group usually has room and few take the lock.
void time_busy_crowd(benchmark::State& state, const std::vector<PrepareCall>& calls) {
  time_recovery(state, large_crowd, [&]() -> Disturbance {
    const std::shared_ptr<QueryScheduler> scheduler =
        make_scheduler(busy_config(), {.record_timings = true});
    const auto backlog = std::make_shared<Backlog>(*scheduler);
    const bool is_filled = fill_groups(*backlog);
    std::vector<Operate> prepared;
    for (const PrepareCall& prepare : calls) prepared.push_back(prepare(*scheduler));
    CheapRandom random;
    return {[scheduler, backlog, id = random_id(random)](std::size_t /*number*/) {
              return run_empty_query(scheduler->acquire({.group = timed_group, .id = id}));
            },
            [=](std::size_t number) {
              return is_filled && std::ranges::all_of(
                                      prepared, [&](const Operate& call) { return call(number); });
            }};
  });
}

}  // namespace

void add_stall_rows(Comparisons& rows) {
  std::vector<PrepareCall> calls;
  const PrepareCall no_call = [](QueryScheduler&) { return keep_busy; };
  const auto add = [&](const char* call, const PrepareCall& prepare) {
    calls.push_back(prepare);
    for (const Route route : {Route::with_room, Route::through_the_queue}) {
      const auto during = [route](const PrepareCall& prepare_call) {
        return [=](benchmark::State& state) { time_busy_scheduler(state, route, prepare_call); };
      };
      const std::string stall =
          route == Route::with_room ? "stall with room" : "stall in the queue";
      const std::string work = fmt::format("{}, {}", stall, call);
      rows.push_back({work,
                      {own_label, work, during(prepare)},
                      {{noise_label, stall, during(no_call)}},
                      Ceiling{std::chrono::milliseconds(1)},
                      Figure::longest_stall});
    }
  };
  add("snapshot", inspection([](const QueryScheduler& scheduler) {
        return scheduler.snapshot().groups.size() > busy_groups;
      }));
  add("listing the first 1,000 waiting", inspection([](const QueryScheduler& scheduler) {
        return scheduler.waiting(1000).size() == 1000;
      }));
  add("listing all waiting", inspection([](const QueryScheduler& scheduler) {
        return scheduler.waiting(busy_waiters).size() == busy_waiters;
      }));
  add("listing all running", inspection([](const QueryScheduler& scheduler) {
        return scheduler.running().size() >= busy_groups;
      }));
  add("reconfigure one limit", reconfiguration(raise_one_limit));
  add("reconfigure every limit", reconfiguration(raise_every_limit));
  add("reconfigure ageing", reconfiguration(change_ageing));

  const std::string scene =
      counted(large_crowd.threads, "thread") + ", " + counted(busy_waiters, "waiter");
  const Contender own(own_label, scene,
                      [=](benchmark::State& state) { time_busy_crowd(state, calls); });
  const Contender floor(noise_label, scene,
                        [=](benchmark::State& state) { time_busy_crowd(state, {no_call}); });
  rows.push_back({"recovery from every call, " + scene, own, {floor}, {}, Figure::recovery});
  rows.push_back({"stall before recovery, " + scene, own, {floor}, {}, Figure::longest_stall});
}

}  // namespace laneway::bench
