#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "postgres/desk.h"

namespace laneway::postgres {

/// All of the extension's shared memory: the desks, and how their backends reach the worker.
class Office {
 public:
  /// Call while the library is being preloaded.
  static void reserve();

  Office(std::span<Desk> all_desks, std::span<Pool> all_pools,
         std::span<std::atomic<std::uint64_t>> flags)
      : desks(all_desks), pools(all_pools), flags_(flags) {}

  /// Has the worker visit a desk before it decides anything else, and within a tick.
  void flag(int desk) {
    flags_[static_cast<std::size_t>(desk) / 64] |= std::uint64_t{1} << (desk % 64);
    if (is_dozing) wake_worker();
  }
  /// Has it do so now.
  void ring(int desk) {
    flag(desk);
    wake_worker();
  }

  [[nodiscard]] bool has_flags() const {
    return std::any_of(flags_.begin(), flags_.end(), [](const auto& word) { return word != 0; });
  }
  template <class Visit>
  void take_flags(Visit visit) {
    for (std::size_t index = 0; index < flags_.size(); ++index) {
      if (flags_[index] == 0) continue;
      for (std::uint64_t word = flags_[index].exchange(0); word != 0; word &= word - 1) {
        visit(static_cast<int>(index * 64) + std::countr_zero(word));
      }
    }
  }

  const std::span<Desk> desks;
  const std::span<Pool> pools;

  /// A worker sets this before it first looks at the desks. A stale one costs only a wake-up.
  std::atomic<Latch*> worker_latch = nullptr;
  /// Its next tick is far off. It sets this and then reads the flags, and `flag` does the reverse,
  /// so one of the two sees the other.
  std::atomic<bool> is_dozing = false;

  // The rest publish nothing.

  /// Counts the worker's rounds, of which there is one a second at least while anyone waits.
  std::atomic<std::uint64_t> rounds = 0;
  /// A backend has given up on the worker, so the others need not wait to find that out.
  std::atomic<bool> is_silent = false;
  /// The config has a selector on the text of a statement.
  std::atomic<bool> needs_text = false;
  /// These two are for the next worker.
  std::atomic<TimePoint> worker_started{};
  std::atomic<std::uint64_t> pools_opened = 0;

 private:
  void wake_worker() const {
    if (Latch* latch = worker_latch) SetLatch(latch);
  }

  const std::span<std::atomic<std::uint64_t>> flags_;
};

static_assert(std::atomic<TimePoint>::is_always_lock_free, "A lock would be one process's own");

/// Null unless the library was preloaded.
inline Office* office = nullptr;

/// What `pg_stat_activity` shows of a backend that waits for the worker.
std::uint32_t queue_wait_event();

}  // namespace laneway::postgres
