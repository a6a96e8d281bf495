#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include "laneway/detail/base/platform.h"
#include "laneway/detail/parking/wait.h"
#include "laneway/detail/parking/yielding.h"

namespace laneway::detail {

struct Core;

/// A blocked thread, on that thread's stack.
class Sleeper : public Wait, public Hook<Sleeper> {
 public:
  /// Threads that block at least this often are likely to get their slots within microseconds.
  static constexpr Duration brisk_pace = std::chrono::microseconds(100);
  /// In a longer queue, those that stay awake only take turns on the processor from those that run.
  static constexpr std::int64_t longest_brisk_queue = 128;

  /// Returns when finished or nudged, after `timeout`, or for no reason. True if finished.
  bool sleep(Duration timeout) noexcept {
    std::uint32_t seen = awake;
    if (signal_.compare_exchange_strong(seen, asleep)) platform::wait_on(signal_, asleep, timeout);
    seen = signal_.load();
    while (seen != finished && !signal_.compare_exchange_strong(seen, awake)) {
    }
    return seen == finished;
  }

  /// Stays awake for a moment first, since a wake-up costs many times a short hand-off. True if
  /// finished.
  bool linger(Yielding& yielding) noexcept {
    if (!expects_short_wait) return false;
    for (int spins = is_next ? 150 : 0; spins > 0; --spins) {
      if (is_finished()) return true;
      platform::relax();
    }
    TimePoint now = platform::steady_now();
    for (int yields = 0; yields < 32 && yielding.is_allowed(now) && !is_finished(); ++yields) {
      platform::yield();
      const TimePoint began = std::exchange(now, platform::steady_now());
      yielding.note_yield(began, now);
    }
    return is_finished();
  }

  /// Makes it look at the scheduler again. Call under the lock, before it is finished.
  void nudge() noexcept { send(nudged); }

  /// Its thread may return, and so destroy it, before this does.
  void finish() noexcept { send(finished); }

  // Written under the lock, by its own thread only.
  std::shared_ptr<Core> core;  ///< Kept alive until the thread is done with it.
  TimePoint wake_at = never;
  bool is_next = false;
  bool expects_short_wait = false;

 private:
  static constexpr std::uint32_t awake = 0;
  static constexpr std::uint32_t asleep = 1;
  static constexpr std::uint32_t nudged = 2;
  static constexpr std::uint32_t finished = 3;

  [[nodiscard]] bool is_finished() const noexcept {
    return signal_.load(std::memory_order_acquire) == finished;
  }

  void send(std::uint32_t signal) noexcept {
    Atomic<std::uint32_t>* word = &signal_;
    if (word->exchange(signal) == asleep) platform::wake_one(word);
  }

  /// `finish` publishes the decision, and the release behind it, to `sleep` and `linger`.
  Atomic<std::uint32_t> signal_{awake};
};

}  // namespace laneway::detail
