#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "laneway/rule.h"
#include "laneway/units.h"

namespace laneway {

/// Apache Doris has had two sets of group properties. Both are always accepted; the edition picks
/// the defaults that differ and the columns of SHOW WORKLOAD GROUPS.
enum class DorisEdition : std::uint8_t {
  tag,      ///< The older: `cpu_share`, `memory_limit`, `tag`.
  percent,  ///< The newer: `max_memory_percent`, `slot_memory_policy`.
};

enum class SlotMemoryPolicy : std::uint8_t { none, fixed, dynamic };

/// A workload group's properties, under their own names and in their own units. One that is unset
/// has its default.
struct DorisProperties {
  using Number = std::optional<std::int64_t>;

  Number max_concurrency{};
  Number max_queue_size{};
  Number queue_timeout{};
  Number memory_low_watermark{};
  Number memory_high_watermark{};
  Number scan_thread_num{};
  Number max_remote_scan_thread_num{};
  Number min_remote_scan_thread_num{};
  Number read_bytes_per_second{};
  Number remote_read_bytes_per_second{};

  // The tag edition's.
  Number cpu_share{};
  Number cpu_hard_limit{};
  std::optional<Percent> memory_limit{};
  std::optional<bool> enable_memory_overcommit{};
  std::set<std::string> tags{};

  // The percent edition's.
  Number min_cpu_percent{};
  Number max_cpu_percent{};
  Number min_memory_percent{};
  Number max_memory_percent{};
  Number write_buffer_ratio{};
  std::optional<SlotMemoryPolicy> slot_memory_policy{};

  friend bool operator==(const DorisProperties&, const DorisProperties&) = default;
};

/// `name FOR compute_group`. A compute group is the backends of one `tag.location` or
/// `tag.compute_group_name`.
struct DorisGroupKey {
  std::string name{};
  /// Empty for the default one; see `DorisCatalog::binds_groups`.
  std::string compute_group{};

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that an ordering is compared with.
  friend auto operator<=>(const DorisGroupKey&, const DorisGroupKey&) = default;
};

struct DorisGroup {
  /// Counts from 1, in order of creation.
  std::int64_t id = 0;
  DorisProperties properties{};

  friend bool operator==(const DorisGroup&, const DorisGroup&) = default;
};

struct DorisPolicy {
  /// Counts from 1, in order of creation.
  std::int64_t id = 0;
  /// As SHOW prints them.
  std::string conditions{};
  std::string actions{};
  /// Unset if no rule can say the same.
  std::optional<Rule> rule{};

  bool enabled = true;
  std::int64_t priority = 0;
  /// Empty if it is for every query.
  std::string workload_group{};
  /// How often it has been altered.
  std::int64_t version = 0;

  friend bool operator==(const DorisPolicy&, const DorisPolicy&) = default;
};

/// The group that always exists, and the location of a backend that was given none.
inline constexpr std::string_view doris_normal_group = "normal";
inline constexpr std::string_view doris_default_location = "default";

struct DorisBackend {
  /// `tag.location`, which says whose replicas it holds, or else `tag.compute_group_name`.
  std::string location{doris_default_location};
  /// `tag.workload_group`: which tagged groups apply on it.
  std::set<std::string> tags{};

  friend bool operator==(const DorisBackend&, const DorisBackend&) = default;
};

/// How many of a table's replicas each location holds.
using ReplicaAllocation = std::map<std::string, std::int64_t>;

/// What SET GLOBAL has set, for every session that sets none of its own.
struct DorisGlobals {
  /// It goes before any user's default. Empty if it is not set.
  std::string workload_group{};
  std::optional<int> query_slot_count{};

  friend bool operator==(const DorisGlobals&, const DorisGlobals&) = default;
};

/// What Doris statements have declared. A plain value; see `<laneway/doris_placement.h>` for the
/// questions that it answers.
struct DorisCatalog {
  template <class Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  /// A new cluster's catalog, which has only `normal`.
  explicit DorisCatalog(DorisEdition chosen_edition = DorisEdition::tag);

  DorisEdition edition;
  /// Whether a group with no tag and no compute group applies only in the default compute group, as
  /// in the newer edition, and not on every backend.
  bool binds_groups;
  DorisGlobals globals;
  std::map<DorisGroupKey, DorisGroup> groups;
  std::int64_t last_group_id = 0;
  /// Each user's `default_workload_group`.
  ByName<std::string> default_groups;
  ByName<DorisPolicy> policies;
  std::int64_t last_policy_id = 0;
  /// By "host:port".
  ByName<DorisBackend> backends;
  ByName<ReplicaAllocation> tables;

  friend bool operator==(const DorisCatalog&, const DorisCatalog&) = default;
};

}  // namespace laneway
