// Whether a large pool collapses after an operator's long calls.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "busy_scheduler.h"
#include "full_queries.h"
#include "topics/topics.h"
#include "wording.h"

namespace laneway::bench {
namespace {

constexpr unsigned cold_groups = 100'000;

std::vector<std::string> id_for_each_thread() {
  CheapRandom random(3);
  std::vector<std::string> ids(large_crowd.threads);
  for (std::string& id : ids) id = random_id(random);
  return ids;
}

/// Stands in for the operator's calls, for about as long.
bool keep_busy_for_long(std::size_t /*number*/) {
  spin_until(Stopwatch::now() + std::chrono::seconds(1));
  return true;
}

/// Each query is the first of its group.
Disturbance cold_start(bool makes_calls) {
  const std::shared_ptr<QueryScheduler> scheduler =
      make_scheduler(tenants_config(cold_groups), {.record_timings = true});
  std::vector<std::string> groups;
  for (const std::size_t group : shuffled(cold_groups)) groups.push_back(tenant_name(group));
  const Admit admit = [=, ids = id_for_each_thread()](std::size_t number) {
    return run_empty_query(scheduler->acquire(
        {.group = groups[number % groups.size()], .id = ids[number % ids.size()]}));
  };
  const Operate take_snapshot = [=](std::size_t /*number*/) {
    return scheduler->snapshot().groups.size() >= cold_groups;
  };
  return {admit, makes_calls ? take_snapshot : keep_busy};
}

Operate every_call(const std::shared_ptr<BusyScheduler>& busy, bool makes_calls) {
  std::vector<Operate> calls;
  for (const OperatorCall& call : operator_calls()) calls.push_back(call.prepare(*busy->scheduler));
  return [=](std::size_t number) {
    const auto make = [number](const Operate& call) { return call(number); };
    return busy->is_filled &&
           (makes_calls ? std::ranges::all_of(calls, make) : keep_busy_for_long(number));
  };
}

/// The queries take no time, so their group usually has room.
Admit blocking_admission(const std::shared_ptr<BusyScheduler>& busy) {
  return [busy, ids = id_for_each_thread()](std::size_t number) {
    return run_empty_query(
        busy->scheduler->acquire({.group = timed_group, .id = ids[number % ids.size()]}));
  };
}

Disturbance with_room(bool makes_calls) {
  const auto busy = std::make_shared<BusyScheduler>();
  return {blocking_admission(busy), every_call(busy, makes_calls)};
}

/// A group that is handed whole between sleeping threads serves one of them for each wake-up, as
/// any first-come queue does. That can be fewer than arrive, so they are spread over a few.
Disturbance through_the_queue(bool makes_calls) {
  const auto busy = std::make_shared<BusyScheduler>();
  const auto senders = std::make_shared<std::vector<QueuedAdmission>>(large_crowd.threads);
  const Admit admit = [=, ids = id_for_each_thread()](std::size_t number) {
    const std::size_t thread = number % senders->size();
    const Query query{.group = timed_groups[thread % timed_groups.size()], .id = ids[thread]};
    return (*senders)[thread](*busy->scheduler, query);
  };
  return {admit, every_call(busy, makes_calls)};
}

/// The calls begin as a query ends that has kept every thread waiting, which takes a period.
Disturbance all_blocked(bool makes_calls) {
  const auto busy = std::make_shared<BusyScheduler>();
  const auto asking = std::make_shared<std::atomic<std::size_t>>(0);
  const Admit admit = [asking, acquire = blocking_admission(busy)](std::size_t number) {
    ++*asking;
    const bool is_admitted = acquire(number);
    --*asking;
    return is_admitted;
  };
  const Operate block_all = [=, calls = every_call(busy, makes_calls)](std::size_t number) {
    Slot wide = busy->scheduler->acquire({.group = timed_group, .slots = timed_group_slots});
    if (!wide) return false;
    while (*asking < large_crowd.threads) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    wide.release();
    return calls(number);
  };
  return {admit, block_all};
}

}  // namespace

void add_recovery_rows(Comparisons& rows) {
  const auto add = [&rows](const std::string& traffic, Disturbance (*set_up)(bool)) {
    const auto run = [set_up](bool makes_calls) {
      return [=](benchmark::State& state) {
        time_recovery(state, large_crowd, [=] { return set_up(makes_calls); });
      };
    };
    const std::string scene = counted(large_crowd.threads, "thread") + ", " + traffic;
    const Contender own(own_label, scene, run(true));
    const Contender floor(noise_label, scene, run(false));
    rows.push_back({"recovery, " + scene, own, {floor}, {}, Figure::recovery});
    rows.push_back({"stall before recovery, " + scene, own, {floor}, {}, Figure::longest_stall});
  };
  add("with room", with_room);
  add("through the queue", through_the_queue);
  add("all blocked", all_blocked);
  add(counted(cold_groups, "cold group"), cold_start);
}

}  // namespace laneway::bench
