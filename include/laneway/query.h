#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "laneway/units.h"

namespace laneway {

/// The name of a lane or group: text that the caller keeps alive during the call, or a handle from
/// `QueryScheduler::lane` or `group`, which is the same text kept alive by the scheduler.
using Name = std::string_view;

/// A half-open stretch of calendar time that a query reads or a segment holds.
struct Interval {
  absl::Time start;
  absl::Time end;

  [[nodiscard]] absl::Duration length() const { return end - start; }

  friend bool operator==(const Interval&, const Interval&) = default;
};

/// A length of calendar time: whole months, whose length varies, and a fixed rest.
struct Period {
  std::int32_t months = 0;
  absl::Duration rest{};

  /// This long before `time`, in UTC. A month before 31 December is 30 November.
  [[nodiscard]] absl::Time before(absl::Time time) const;

  friend bool operator==(const Period&, const Period&) = default;
};

/// Sorts intervals and joins those that overlap or touch, as `Query::intervals` expects.
std::vector<Interval> merge_intervals(std::vector<Interval> intervals);

/// The summed length of the distinct intervals, as `Query::segment_range` expects.
absl::Duration distinct_length(std::vector<Interval> segments);

class Slot;

/// The longest query id, and the longest value that a group template takes, in bytes.
inline constexpr std::size_t max_name_size = 1024;

/// What the scheduler needs to know about a query. Every field is optional. It owns nothing, and
/// what it points to need only live until the call that takes it returns.
struct Query {
  /// Higher goes first.
  int priority = 0;
  /// Overrides the laning strategy.
  Name lane{};
  /// Overrides the selectors. A subgroup goes by its full name: "adhoc.reports".
  Name group{};
  std::string_view user{};
  /// The planner's estimate, in the unit of `CostLaning::threshold` and `Limit::max_cost`.
  double cost = 0;
  /// How many slots it takes at each limit on its path.
  int slots = 1;
  /// Admits at once, uses no slot and is counted apart. For the host to set, never the client.
  bool bypass = false;
  /// Booked at admission. Left at zero, `Limit::memory_grant` decides.
  Bytes memory{};

  /// The wait ends at the earliest of these two and the timeouts of the limits on the path.
  Timeout timeout = forever;
  TimePoint deadline = never;

  /// Lets the query be cancelled and listed. Ids need not be unique.
  std::string_view id{};
  /// A subquery runs under its parent's slot, so it cannot deadlock on it. The slot is given back
  /// when the parent and all its subqueries have released it.
  const Slot* parent = nullptr;

  /// The same for queries of one shape, such as a hash of the text without its literals. Run times
  /// are learned by it. Zero means that there is none.
  std::uint64_t fingerprint = 0;

  // For selectors. The first two default to `user`.
  std::string_view original_user{};
  std::string_view authenticated_user{};
  std::span<const std::string_view> user_groups{};
  std::string_view source{};
  std::span<const std::string_view> tags{};
  std::string_view query_type{};

  // For thresholds.
  /// The time ranges that it reads, without overlaps; see `merge_intervals`.
  std::span<const Interval> intervals{};
  std::int64_t segment_count = 0;
  /// The time that its segments cover; see `distinct_length`.
  absl::Duration segment_range{};

  // For selectors too. An estimate of zero is none, and that of memory defaults to `memory`.
  std::string_view text{};
  absl::Duration estimated_run_time{};
  absl::Duration estimated_cpu_time{};
  Bytes estimated_memory{};
};

}  // namespace laneway
