#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "laneway/detail/base/change.h"
#include "laneway/detail/limits/demand.h"
#include "laneway/slot.h"

namespace laneway::detail {

struct Path;

/// What rules and quotas measure, with times in nanoseconds.
template <class Number>
struct Measures {
  Number rows{};
  Number bytes{};
  Number memory{};
  Number cpu{};
};

/// What a query's checkpoints have to do, other than look at its `Alerts`.
enum class Duty : std::uint8_t {
  measure_cpu,
  sample_cpu,  ///< The same, but only from its first checkpoint to its last.
  give_way,
  pause,
  wait_turn,
};

/// The least use at which the scheduler has to hear of a query again.
struct Alerts {
  Measures<std::int64_t> at{no_bound, no_bound, no_bound, no_bound};
  Duration run_time = Duration::max();
  Flags<Duty> duties{};
  /// The CPU time at which `Duty::give_way` begins.
  std::int64_t give_way_from = 0;
};

/// What has been done to a query, and lasts if a yield has to give it a new ticket.
struct History {
  /// For use that began before there was a meter: its next report is not billed.
  static constexpr std::int64_t unknown = -1;

  /// See `Slot::stop_at`.
  TimePoint deadline = never;
  std::int64_t billed_cpu = 0;
  std::int64_t billed_bytes = 0;
  /// Each by its limit's serial and its `Judgement::key`.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> fired{};
  std::int64_t lowered_by = 0;
  std::string moved_to{};
  /// Whether it has run for longer than a quick query would, and when that is next noted.
  bool has_overrun = false;
  Duration next_overrun{};
};

/// What is known of a running query that is under rules, quotas or caps. Its atomics are shared
/// with the threads that call its checkpoints, and publish nothing. The rest is guarded as its
/// ticket is.
struct Watch : History {
  void set_alerts(const Alerts& next) noexcept {
    change(alerts.rows, next.at.rows);
    change(alerts.bytes, next.at.bytes);
    change(alerts.memory, next.at.memory);
    change(alerts.cpu, next.at.cpu);
    change(give_way_from, next.give_way_from);
    change(duties, next.duties);
  }

  /// Returns whether the usage is short of every alert.
  bool note(const Usage& usage) noexcept {
    // Two threads that report at once may keep the lesser figure, until the next does.
    const auto raise = [](Atomic<std::int64_t>& most, std::int64_t value) {
      if (value > most.load(std::memory_order_relaxed))
        most.store(value, std::memory_order_relaxed);
    };
    const Measures<std::int64_t> told{usage.rows, usage.bytes.count(), usage.memory.count(),
                                      usage.cpu_time.value_or(Duration()).count()};
    raise(used.rows, told.rows);
    raise(used.bytes, told.bytes);
    raise(used.cpu, told.cpu);
    raise(most_memory, told.memory);
    used.memory.store(told.memory, std::memory_order_relaxed);
    return !is_past_alert(told);
  }

  [[nodiscard]] Measures<std::int64_t> use() const noexcept {
    return {used.rows.load(std::memory_order_relaxed), used.bytes.load(std::memory_order_relaxed),
            used.memory.load(std::memory_order_relaxed), used.cpu.load(std::memory_order_relaxed)};
  }

  [[nodiscard]] Usage most_used() const noexcept {
    const Measures<std::int64_t> most = use();
    return {most.rows, Bytes(most.bytes), Bytes(most_memory.load(std::memory_order_relaxed)),
            most.cpu > 0 ? std::optional(Duration(most.cpu)) : std::nullopt};
  }

  [[nodiscard]] bool is_past_alert(const Measures<std::int64_t>& now) const noexcept {
    return now.rows >= alerts.rows.load(std::memory_order_relaxed) ||
           now.bytes >= alerts.bytes.load(std::memory_order_relaxed) ||
           now.memory >= alerts.memory.load(std::memory_order_relaxed) ||
           now.cpu >= alerts.cpu.load(std::memory_order_relaxed);
  }

  [[nodiscard]] bool gives_way() const noexcept {
    return duties.load(std::memory_order_relaxed).has(Duty::give_way) &&
           used.cpu.load(std::memory_order_relaxed) >=
               give_way_from.load(std::memory_order_relaxed);
  }

  void clear() noexcept {
    for (auto* measure : {&used.rows, &used.bytes, &used.memory, &used.cpu, &most_memory}) {
      change(*measure, 0);
    }
    static_cast<History&>(*this) = {};
    change(next_look, first_look);
    lowered_since_answer = 0;
    is_metered = false;
    turn = Turn::none;
    change(paused_until, TimePoint::min());
  }

  Measures<Atomic<std::int64_t>> used;
  Measures<Atomic<std::int64_t>> alerts;
  Atomic<Flags<Duty>> duties{};
  Atomic<std::int64_t> most_memory{0};
  Atomic<std::int64_t> give_way_from{0};
  /// The age at which a checkpoint next tells the learner how much of it was spent computing.
  static constexpr Duration first_look = std::chrono::milliseconds(10);
  Atomic<Duration> next_look{first_look};
  Atomic<TimePoint> paused_until{TimePoint::min()};
  /// One while a thread waits for the query's turn on behalf of its others, which sleep on this.
  Atomic<std::uint32_t> is_waiting_turn{0};

  /// Why it has to queue again.
  enum class Turn : std::uint8_t { none, lowered, moved } turn = Turn::none;
  /// Whether its path had meters when it was last governed.
  bool is_metered = false;
  /// When its deadline or a rule on time is next due, while it is in the scheduler's heap of those.
  TimePoint due = never;
  /// The part of `lowered_by` that its slot's priority does not show.
  std::int64_t lowered_since_answer = 0;
  /// The paths that it was moved from, whose names its holder may still be using.
  std::vector<Path*> left;
};

}  // namespace laneway::detail
