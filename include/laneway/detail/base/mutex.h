#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/platform.h"

namespace laneway::detail {

/// `std::mutex`, with Clang's annotations and a way for a long job to take turns with others.
class ABSL_LOCKABLE Mutex {
 public:
  void lock() noexcept ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    if (!mutex_.try_lock()) wait_for_turn();
  }

  void unlock() noexcept ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

  /// One stretch of a long job.
  struct Stretch {
    std::uint32_t came_before;
    TimePoint began;
  };

  [[nodiscard]] Stretch begin_stretch() const noexcept {
    return {came_.load(std::memory_order_relaxed), platform::steady_now()};
  }

  /// Call between `unlock` and `lock`. A thread that locks again at once would beat any that the
  /// unlock has only begun to wake, so this waits for those. If the lock was wanted during `last`,
  /// it also stays away for as long as that took, or a steady stream of queries would fall behind.
  void let_others_in(const std::optional<Stretch>& last) const noexcept {
    const std::uint32_t came = came_.load(std::memory_order_relaxed);
    if (last && last->came_before != came) {
      platform::nap(
          std::min<Duration>(platform::steady_now() - last->began, std::chrono::milliseconds(1)));
    }
    constexpr int most_naps = 8;
    for (int naps = 0; naps < most_naps; ++naps) {
      if (static_cast<std::int32_t>(came - served_.load(std::memory_order_relaxed)) <= 0) return;
      platform::nap();
    }
  }

 private:
  void wait_for_turn() noexcept {
    came_.fetch_add(1, std::memory_order_relaxed);
    // Most holders are gone sooner than a sleep would begin.
    bool is_locked = false;
    for (int tries = 0; tries < 8 && !is_locked; ++tries) {
      for (int pauses = 0; pauses < 16; ++pauses) platform::relax();
      is_locked = mutex_.try_lock();
    }
    if (!is_locked) mutex_.lock();
    served_.store(served_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  platform::Mutex mutex_;
  /// How many threads have begun and ended a wait. Hints to `let_others_in`, which publish nothing.
  Atomic<std::uint32_t> came_{0};
  Atomic<std::uint32_t> served_{0};
};

}  // namespace laneway::detail
