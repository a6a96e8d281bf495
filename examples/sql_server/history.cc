#include "sql_server/history.h"

#include <laneway/metrics.h>

#include <algorithm>

namespace laneway::sql_server {
namespace {

using Origin = LimitSnapshot::Origin;

// A limit that was dropped and made again counts from zero.
Activity change_between(const Activity& before, const Activity& after) {
  Activity change{.admitted = after.admitted - before.admitted,
                  .waited = after.waited - before.waited};
  bool was_reset = after.admitted < before.admitted || after.waited < before.waited;
  for (std::size_t i = 0; i < reason_count; ++i) {
    const auto reason = static_cast<Reason>(i);
    was_reset |= after.unstarted[reason] < before.unstarted[reason];
    change.unstarted[reason] = after.unstarted[reason] - before.unstarted[reason];
  }
  return was_reset ? after : change;
}

}  // namespace

Activity Activity::of(const LimitSnapshot& limit) {
  return {limit.outcomes.admitted, limit.outcomes.refused,
          limit.timings.value_or(Timings()).wait.sum};
}

Activity& Activity::operator+=(const Activity& more) {
  admitted += more.admitted;
  unstarted += more.unstarted;
  waited += more.waited;
  return *this;
}

void History::record(const Snapshot& snapshot, TimePoint now) {
  if (now <= times_.back()) return;
  std::map<LimitKey, Activity> totals;
  for (const LabelledLimit& labelled : labelled_limits(snapshot)) {
    const LimitKey key(labelled.kind, labelled.name);
    const LimitSnapshot* limit = labelled.figures;
    const Activity total = Activity::of(*limit);
    if (!totals.emplace(key, total).second) continue;
    Step step{times_.back(), now, limit->running, limit->waiting};
    if (const auto before = totals_.find(key); before != totals_.end()) {
      step.activity = change_between(before->second, total);
    } else if (listed_all_groups_ || limit->origin != Origin::from_template) {
      step.activity = total;
    }
    const bool is_idle = step.running + step.waiting == 0 &&
                         step.activity.admitted + step.activity.unstarted.total() == 0;
    if (!is_idle) busy_steps_[key].push_back(step);
  }
  totals_ = std::move(totals);
  const auto singled_out = std::count_if(snapshot.groups.begin(), snapshot.groups.end(),
                                         [](const auto& group) { return group.is_singled_out; });
  listed_all_groups_ = std::cmp_less(singled_out, snapshot_options.template_groups);

  times_.push_back(now);
  while (times_[1] <= now - span) times_.pop_front();
  for (auto& [key, steps] : busy_steps_) {
    while (!steps.empty() && steps.front().start < times_.front()) steps.pop_front();
  }
  std::erase_if(busy_steps_, [](const auto& limit) { return limit.second.empty(); });
}

std::vector<History::Step> History::steps_of(const LimitKey& limit) const {
  std::vector<Step> steps;
  for (std::size_t i = 1; i < times_.size(); ++i) steps.push_back({times_[i - 1], times_[i]});
  if (const auto busy = busy_steps_.find(limit); busy != busy_steps_.end()) {
    for (const Step& step : busy->second) {
      const auto at = std::lower_bound(times_.begin(), times_.end(), step.start) - times_.begin();
      steps[static_cast<std::size_t>(at)] = step;
    }
  }
  return steps;
}

Activity History::activity_of(const LimitKey& limit, TimePoint since) const {
  Activity sum;
  if (const auto busy = busy_steps_.find(limit); busy != busy_steps_.end()) {
    const std::deque<Step>& steps = busy->second;
    for (auto step = steps.rbegin(); step != steps.rend() && step->end > since; ++step) {
      sum += step->activity;
    }
  }
  return sum;
}

}  // namespace laneway::sql_server
