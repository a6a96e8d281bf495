// Whether a large pool collapses after one long call by an operator.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "full_queries.h"
#include "harness/open_loop.h"
#include "topics/topics.h"
#include "wording.h"

namespace laneway::bench {
namespace {

constexpr unsigned crowd_groups = 100'000;

Disturbance set_up_crowd(bool takes_snapshot) {
  const std::shared_ptr<QueryScheduler> scheduler =
      make_scheduler(tenants_config(crowd_groups), {.record_timings = true});
  std::vector<std::string> groups;
  for (const std::size_t group : shuffled(crowd_groups)) groups.push_back(tenant_name(group));
  CheapRandom random;
  std::vector<std::string> ids(large_crowd.threads);
  for (std::string& id : ids) id = random_id(random);

  const Admit admit = [=](std::size_t number) {
    return run_empty_query(scheduler->acquire(
        {.group = groups[number % groups.size()], .id = ids[number % ids.size()]}));
  };
  const Operate take_snapshot = [=](std::size_t /*number*/) {
    return scheduler->snapshot().groups.size() >= crowd_groups;
  };
  return {admit, takes_snapshot ? take_snapshot : keep_busy};
}

void time_crowd(benchmark::State& state, bool takes_snapshot) {
  time_recovery(state, large_crowd, [=] { return set_up_crowd(takes_snapshot); });
}

}  // namespace

void add_recovery_rows(Comparisons& rows) {
  const std::string scene =
      counted(large_crowd.threads, "thread") + ", " + counted(crowd_groups, "group");
  const Contender own(own_label, scene, [](benchmark::State& state) { time_crowd(state, true); });
  const Contender floor(noise_label, scene,
                        [](benchmark::State& state) { time_crowd(state, false); });
  rows.push_back({"recovery from a snapshot, " + scene, own, {floor}, {}, Figure::recovery});
  rows.push_back({"stall before recovery, " + scene, own, {floor}, {}, Figure::longest_stall});
}

}  // namespace laneway::bench
