#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "laneway/rule.h"
#include "laneway/units.h"

namespace laneway {

struct Unlimited {
  friend constexpr bool operator==(Unlimited, Unlimited) = default;
};
inline constexpr Unlimited unlimited{};

/// A concurrency that the scheduler finds by itself: the point past which more of it gets no more
/// work done. It starts at the number of processors.
struct AutoConcurrency {
  std::int64_t min = 1;
  std::int64_t max = 1024;
  /// If set, the limit's queue holds no more than this many waiters for each of its present slots.
  std::optional<std::int64_t> queue_per_slot{};

  friend constexpr bool operator==(const AutoConcurrency&, const AutoConcurrency&) = default;
};

/// An upper bound: `unlimited`, an amount or, where `Relative`, a percentage. Zero means zero.
template <class Amount, bool Relative>
class Bound {
 public:
  constexpr Bound() = default;
  constexpr Bound(Unlimited /*unused*/) noexcept {}
  constexpr Bound(Percent share) noexcept requires Relative : value_(share) {}

  constexpr Bound(AutoConcurrency range) noexcept requires(Relative&& std::is_integral_v<Amount>)
      : value_(range) {}

  template <class Value>
  requires std::same_as<Value, Amount> ||(std::integral<Value>&& std::is_arithmetic_v<Amount>)  //
      constexpr Bound(Value amount) noexcept
      : value_(static_cast<Amount>(amount)) {}

  [[nodiscard]] constexpr bool is_unlimited() const noexcept {
    return std::holds_alternative<Unlimited>(value_);
  }
  /// For an automatic bound, the most that it can be.
  [[nodiscard]] constexpr std::optional<Amount> amount() const noexcept {
    return automatic() ? std::optional(static_cast<Amount>(automatic()->max)) : get<Amount>();
  }
  [[nodiscard]] constexpr std::optional<AutoConcurrency> automatic() const noexcept {
    return get<AutoConcurrency>();
  }
  [[nodiscard]] constexpr std::optional<Percent> percent() const noexcept { return get<Percent>(); }

  friend constexpr bool operator==(const Bound&, const Bound&) = default;

 private:
  template <class Kind>
  [[nodiscard]] constexpr std::optional<Kind> get() const noexcept {
    const Kind* held = std::get_if<Kind>(&value_);
    return held != nullptr ? std::optional(*held) : std::nullopt;
  }

  std::variant<Unlimited, Amount, Percent, AutoConcurrency> value_;
};

/// Slots, or `AutoConcurrency`. A percentage is of the nearest enclosing limit that is not
/// unlimited, rounded up.
using Concurrency = Bound<std::int64_t, true>;
using QueueSize = Bound<std::int64_t, false>;
/// A percentage is of `Config::memory_size`, rounded down.
using MemoryBudget = Bound<Bytes, true>;
using CostBudget = Bound<double, false>;

/// Each query is granted what it asks for in `Query::memory`.
struct RequestedGrant {
  friend bool operator==(const RequestedGrant&, const RequestedGrant&) = default;
};

/// A fixed size for each slot, booked at admission.
struct PerSlotGrant {
  Bytes bytes{};
  friend bool operator==(const PerSlotGrant&, const PerSlotGrant&) = default;
};

/// `share` of the limit's `max_memory`, split evenly over its `max_concurrency` and booked at
/// admission. This is Doris's `fixed` slot policy.
struct FixedShareGrant {
  Percent share{100};
  friend bool operator==(const FixedShareGrant&, const FixedShareGrant&) = default;
};

/// `share` of the limit's `max_memory`, split over the slots in use at the moment of asking. It
/// changes as queries come and go, so it is not booked. This is Doris's `dynamic` slot policy.
struct DynamicShareGrant {
  Percent share{100};
  friend bool operator==(const DynamicShareGrant&, const DynamicShareGrant&) = default;
};

/// What `Slot::memory()` gives a query that asks for no memory itself. The first limit on the
/// query's path that sets a policy decides: its lane, its group, each ancestor, the total.
using MemoryGrant = std::variant<RequestedGrant, PerSlotGrant, FixedShareGrant, DynamicShareGrant>;

/// Drill's way to divide a node's memory between a small and a large lane.
struct RatioSplit {
  std::int64_t small_slots = 0;
  std::int64_t large_slots = 0;
  double ratio = 10;     ///< How many small grants make a large one.
  double reserve = 0.2;  ///< The fraction of memory that is granted to nobody.
};

struct RatioGrants {
  PerSlotGrant small;
  PerSlotGrant large;
};

/// The grants that use up `memory`, less the reserve, when both lanes are full.
RatioGrants ratio_grants(Bytes memory, const RatioSplit& split);

/// The process's cgroup memory limit or, if it has none, the machine's memory.
Bytes detect_memory_size();

/// What happens to a query that arrives at a limit with no room for it.
enum class WhenFull : std::uint8_t { wait, reject };

/// Whose queries a limit counts.
enum class Scope : std::uint8_t {
  node,     ///< This scheduler's.
  cluster,  ///< Those of every scheduler that shares it through `Options::coordinator`.
};

/// Slots that a lane or group can count on.
struct Guarantee {
  std::int64_t slots = 0;
  /// By default idle slots are lent out, and the owner is first in line to get them back. Reserved
  /// slots stay empty instead, so the owner never waits for a borrower.
  bool reserved = false;

  friend bool operator==(const Guarantee&, const Guarantee&) = default;
};

/// At most `burst + per_second * t` queries start in any `t` seconds.
struct Rate {
  double per_second = 1;
  std::int64_t burst = 1;

  friend bool operator==(const Rate&, const Rate&) = default;
};

inline constexpr std::int64_t default_total_queue_size = 1024;
inline constexpr std::chrono::seconds default_total_queue_timeout{60};

/// The bounds of the total, of a lane or of a workload group. A query runs when every limit on its
/// path has room for it. A concurrency or budget of zero pauses the limit.
struct Limit {
  Concurrency max_concurrency = unlimited;

  /// Left unset, the total takes the defaults above, and a lane or group adds no bound.
  std::optional<QueueSize> max_queue_size{};
  std::optional<Timeout> queue_timeout{};

  WhenFull when_full = WhenFull::wait;

  /// Bounds the memory booked by running queries.
  MemoryBudget max_memory = unlimited;
  /// Lets queries pass `max_memory` while the host reports no memory pressure.
  bool memory_overcommit = false;
  MemoryGrant memory_grant{};

  /// Bounds the summed `Query::cost` of running queries. A query that is over it runs by itself.
  CostBudget max_cost = unlimited;

  Guarantee guarantee{};
  std::optional<Rate> rate{};

  /// A cluster-wide limit needs `max_concurrency`, and can have no budget, guarantee or rate.
  Scope scope = Scope::node;

  /// Lets a query start whenever less than `max_memory` is booked, however much it books itself.
  bool soft_memory = false;

  /// For its queries while they run. None of these applies to a query that bypasses.
  std::vector<Rule> rules{};
  std::optional<Quota> quota{};
  /// Of the processors that this process may use, and in bytes a second. Its queries pause at their
  /// checkpoints to keep within these together.
  std::optional<Percent> max_cpu{};
  std::optional<Bytes> max_read_rate{};
  /// At their checkpoints, its queries let any other thread that is ready run first.
  bool gives_way = false;

  friend bool operator==(const Limit&, const Limit&) = default;
};

}  // namespace laneway
