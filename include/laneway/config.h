#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "laneway/limit.h"
#include "laneway/selector.h"
#include "laneway/strategies.h"

namespace laneway {

/// A kind of work, such as "low" or "large". A query is in at most one lane.
struct Lane {
  std::string name{};
  Limit limit{};

  friend bool operator==(const Lane&, const Lane&) = default;
};

/// Whose work a query is. A query is in exactly one group, and is charged to its ancestors too.
struct WorkloadGroup {
  /// One step of the full name, which joins the steps with dots: "adhoc.reports". A name with
  /// variables, such as "${USER}", is a template: selectors make a group of it for each value.
  std::string name{};
  Limit limit{};

  /// Siblings that have waiters share slot time in proportion to their weights.
  double weight = 1;

  /// Settings that the host enforces, such as a CPU cap. `Slot::attribute` hands them over.
  std::map<std::string, std::string> attributes{};

  std::vector<WorkloadGroup> subgroups{};

  /// Limits on this group's queries, and its subgroups', in some of the config's lanes. In a
  /// template, each group has its own. They can have no guarantee and cannot be cluster-wide.
  std::vector<Lane> lanes{};

  friend bool operator==(const WorkloadGroup&, const WorkloadGroup&) = default;
};

inline constexpr std::size_t max_lanes = 256;
inline constexpr std::size_t max_group_depth = 16;
/// On one limit.
inline constexpr std::size_t max_rules = 64;

/// The group that exists without being declared.
inline constexpr std::string_view implicit_group = "default";

/// Never promotes a waiter: a steady stream of urgent queries can starve the rest.
inline constexpr Timeout strict_priority = forever;

/// What happens to a query that names a lane which is not declared.
enum class UnknownLane : std::uint8_t {
  reject,
  classify,  ///< It counts as naming none.
};

/// How waiters of one priority are ranked.
enum class Order : std::uint8_t {
  arrival,
  /// By the run time learned for `Query::fingerprint`. A waiter that has been passed for too long
  /// goes to the front of its priority, and only then does it age.
  shortest,
};

/// Who is turned away when a query would have to wait in a queue that is full.
enum class WhenQueueFull : std::uint8_t {
  /// A waiter, if the newcomer ranks higher, or its group or lane has less than its share of
  /// places.
  displace,
  refuse,  ///< Always the newcomer.
};

/// Everything that a scheduler decides by. A plain value: build it in code or load it from a file.
struct Config {
  Limit total{};

  std::vector<Lane> lanes{};
  LaningStrategy laning{};
  UnknownLane unknown_lane = UnknownLane::reject;

  PrioritizationStrategy prioritization{};
  /// Waiting this long counts as one level of priority. See also `strict_priority`.
  Timeout priority_ageing = std::chrono::seconds(5);

  std::vector<WorkloadGroup> groups{};
  std::vector<Selector> selectors{};
  /// The group of a query that names none and matches no selector. Unset, such a query is refused.
  std::optional<std::string> default_group = std::string(implicit_group);
  /// The most groups made from templates that can be in use at once.
  std::int64_t max_template_groups = 10'000;

  /// What memory percentages are of. Unset, it is `detect_memory_size()`.
  std::optional<Bytes> memory_size{};

  /// Decides and counts, but admits every query.
  bool shadow = false;

  Order order = Order::arrival;
  /// Makes `Query::deadline` the time by which a query has to finish. One that would wait too long
  /// for that, or for its timeout, is refused at once.
  bool refuse_late = false;
  /// How many fingerprints' run times are remembered, if anything here learns them.
  std::int64_t max_shapes = 16'384;

  WhenQueueFull when_queue_full = WhenQueueFull::displace;

  friend bool operator==(const Config&, const Config&) = default;
};

/// A config that needs no labels and no numbers: quick queries run, heavy ones give way under an
/// automatic limit, and users share fairly. It does best with `Query::fingerprint` and checkpoints.
/// Give the same `processors` as in `Options`, if any.
Config self_tuning_config(std::optional<std::int64_t> processors = {});

/// An `InvalidArgument` error that starts with the field at fault, such as
/// `lanes["low"].max_concurrency: must not be negative`.
absl::Status validate(const Config& config);

}  // namespace laneway
