#pragma once

#include <laneway/snapshot.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace laneway::sql_server {

/// A limit's kind and name, as in the metrics.
using LimitKey = std::pair<std::string, std::string>;

/// What became of a limit's queries over some time.
struct Activity {
  /// Of `limit`'s whole life.
  static Activity of(const LimitSnapshot& limit);

  Activity& operator+=(const Activity& more);

  /// Leaves out those that were cancelled, which no limit turned away.
  [[nodiscard]] std::uint64_t refused() const {
    return unstarted.total() - unstarted[Reason::cancelled];
  }

  std::uint64_t admitted = 0;
  RefusalCounts unstarted{};
  /// Summed over the admitted.
  std::chrono::duration<double> waited{};
};

/// The last few minutes of every limit, from snapshots. An idle limit takes no room in it.
/// Not thread-safe.
class History {
 public:
  static constexpr std::chrono::minutes span{5};

  /// From one snapshot to the next. The gauges are those of its end.
  struct Step {
    TimePoint start{};
    TimePoint end{};
    std::int64_t running = 0;
    std::int64_t waiting = 0;
    Activity activity{};
  };

  /// What the snapshots must be taken with.
  static constexpr SnapshotOptions snapshot_options{.template_groups = 1000};

  explicit History(TimePoint start) : times_{start} {}

  void record(const Snapshot& snapshot, TimePoint now);

  /// Oldest first, idle ones included.
  [[nodiscard]] std::vector<Step> steps_of(const LimitKey& limit) const;
  /// The sum of the steps that ended after `since`.
  [[nodiscard]] Activity activity_of(const LimitKey& limit, TimePoint since) const;

 private:
  /// When each step began, and when the last ended.
  std::deque<TimePoint> times_;
  std::map<LimitKey, std::deque<Step>> busy_steps_;
  /// The counters of the last snapshot.
  std::map<LimitKey, Activity> totals_;
  /// If it had room for every per-user group, one that it did not list is new.
  bool listed_all_groups_ = true;
};

}  // namespace laneway::sql_server
