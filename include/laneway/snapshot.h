#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "laneway/limit.h"
#include "laneway/rejection.h"
#include "laneway/units.h"

namespace laneway {

/// Counts of durations from 100 microseconds to an hour, in fixed buckets.
struct Histogram {
  /// The inclusive upper end of each bucket but the last, which has none.
  static constexpr std::array<Duration, 16> bounds = [] {
    using namespace std::chrono_literals;
    return std::array<Duration, 16>{100us, 300us, 1ms, 3ms, 10ms, 30ms, 100ms, 300ms,
                                    1s,    3s,    10s, 30s, 100s, 300s, 1000s, 3600s};
  }();

  std::array<std::uint64_t, bounds.size() + 1> buckets{};
  std::chrono::duration<double> sum{};

  static std::size_t bucket_of(Duration value) noexcept {
    const auto* bound =
        std::find_if(bounds.begin(), bounds.end(), [value](Duration end) { return value <= end; });
    return static_cast<std::size_t>(bound - bounds.begin());
  }

  void record(Duration value) noexcept {
    ++buckets[bucket_of(value)];
    sum += value;
  }

  Histogram& operator+=(const Histogram& other) noexcept {
    for (std::size_t i = 0; i < buckets.size(); ++i) buckets[i] += other.buckets[i];
    sum += other.sum;
    return *this;
  }
};

/// Of admitted queries: how long each waited, and how long each then held its slot.
struct Timings {
  Histogram wait;
  Histogram run;
};

/// What a node knows, by its own clock, about its leases of cluster-wide limits.
enum class LeaseState : std::uint8_t {
  joining,   ///< It has had none yet.
  held,      ///< No other node can take them.
  in_doubt,  ///< ZooKeeper has not confirmed them for half a session timeout.
  lost,      ///< The session has ended, or may have. Other nodes may be using the slots.
};

class RefusalCounts {
 public:
  std::uint64_t& operator[](Reason reason) { return counts_[static_cast<std::size_t>(reason)]; }
  std::uint64_t operator[](Reason reason) const {
    return counts_[static_cast<std::size_t>(reason)];
  }
  [[nodiscard]] std::uint64_t total() const;

  RefusalCounts& operator+=(const RefusalCounts& more) noexcept {
    for (std::size_t i = 0; i < reason_count; ++i) counts_[i] += more.counts_[i];
    return *this;
  }

 private:
  std::array<std::uint64_t, reason_count> counts_{};
};

/// What became of the queries whose path includes a limit, whichever limit decided it.
struct Outcomes {
  std::uint64_t admitted = 0;
  /// How many had to wait, whatever came of it.
  std::uint64_t queued = 0;
  std::uint64_t bypassed = 0;
  /// How many of the admitted were let past a limit by `force`.
  std::uint64_t forced = 0;
  RefusalCounts refused{};

  /// What shadow mode would have done to queries that it admitted.
  std::uint64_t shadow_queued = 0;
  RefusalCounts shadow_refused{};

  /// How often a rule has fired for one of them.
  std::uint64_t rules_fired = 0;

  Outcomes& operator+=(const Outcomes& more) noexcept {
    admitted += more.admitted;
    queued += more.queued;
    bypassed += more.bypassed;
    forced += more.forced;
    refused += more.refused;
    shadow_queued += more.shadow_queued;
    shadow_refused += more.shadow_refused;
    rules_fired += more.rules_fired;
    return *this;
  }
};

/// The state of the total, a lane or a group. A group's figures include its subgroups'.
struct LimitSnapshot {
  enum class Origin : std::uint8_t {
    declared,
    dropped,         ///< Gone from the config, and listed until its last query ends.
    group_template,  ///< The sum over every group made from it, past and present.
    from_template,   ///< Listed while something runs or waits in it, or if it is singled out.
  };

  /// A group's full name; empty for the total.
  std::string name{};
  Origin origin = Origin::declared;
  /// As it applies: percentages and an automatic concurrency are amounts, and both queue bounds are
  /// set.
  Limit limit{};

  std::int64_t running = 0;
  std::int64_t waiting = 0;
  /// Running without a slot, by bypass or because shadow mode would have refused them.
  std::int64_t bypassing = 0;
  std::int64_t slots_in_use = 0;
  Bytes memory_in_use{};
  /// Counted only for queries admitted on a path that has a cost budget.
  double cost_in_use = 0;

  Outcomes outcomes{};
  /// Set with `Options::record_timings`.
  std::optional<Timings> timings{};

  /// For a group: those of `WorkloadGroup::lanes`, sorted by the lane's name.
  std::vector<LimitSnapshot> lanes{};

  /// How much of its fullest quota is used up; 1 is all of it.
  double quota_used = 0;

  /// Of a cluster-wide limit: how many slots this node may use, and whether the cluster's bounds,
  /// which `limit` has, differ from those in this node's config.
  std::int64_t slots_leased = 0;
  bool is_overridden = false;

  /// 1 for the reason, if any, that it lets no more queries start just now, such as `Reason::full`.
  /// A template has the sums of its groups.
  RefusalCounts blocked{};
  /// See `SnapshotOptions::template_groups`.
  bool is_singled_out = false;

  /// False if a query that finds it full is refused at once. Its queries may still wait for another
  /// limit on their path.
  [[nodiscard]] bool queues() const;
};

struct SnapshotOptions {
  /// How many of the groups made from templates to single out: those that have had the most
  /// queries. They are listed even while idle, and have metrics of their own.
  std::size_t template_groups = 0;
};

enum class State : std::uint8_t { open, paused, draining, closed };

/// What the host knows about the machine's memory.
enum class MemoryPressure : std::uint8_t {
  none,
  high,      ///< Budgets that allow overcommit become hard.
  critical,  ///< No query is admitted.
};

/// A scheduler's state. It is exact when no query starts or ends while it is taken.
struct Snapshot {
  State state = State::open;
  MemoryPressure memory_pressure = MemoryPressure::none;
  bool shadow = false;

  LimitSnapshot total{};
  /// Both are sorted by name.
  std::vector<LimitSnapshot> lanes{};
  std::vector<LimitSnapshot> groups{};

  /// How often the scheduler's lock has been taken. A query that finds room seldom adds to it.
  std::uint64_t times_locked = 0;
  /// Set if the scheduler has a coordinator.
  std::optional<LeaseState> lease_state{};

  /// Null if there is no such lane or group.
  [[nodiscard]] const LimitSnapshot* lane(std::string_view name) const;
  [[nodiscard]] const LimitSnapshot* group(std::string_view name) const;
};

}  // namespace laneway
