#pragma once

#include <algorithm>
#include <chrono>

#include "laneway/detail/base/atomic.h"
#include "laneway/units.h"

namespace laneway::detail {

/// Whether blocked threads may stay awake by yielding the processor. Thread-safe.
///
/// Among threads that pass slots quickly, a yield costs less than a wake-up. Beside a long query it
/// costs that query's whole time slice, and a slot that is granted meanwhile lies unused. So a slow
/// yield stops all yielding for a while, and for longer each time that it soon happens again.
class Yielding {
 public:
  /// Less than a time slice, and more than a turn for each thread that stays awake.
  static constexpr Duration slow = std::chrono::microseconds(500);
  static constexpr Duration longest_pause = std::chrono::seconds(1);

  [[nodiscard]] bool is_allowed(TimePoint now) const noexcept {
    return now >= resumes_.load(std::memory_order_relaxed);
  }

  void note_yield(TimePoint began, TimePoint ended) noexcept {
    // Many threads lose the same slice, which counts once.
    if (ended - began < slow || !is_allowed(began)) return;
    const Duration last = pause_.load(std::memory_order_relaxed);
    const bool is_again = began - last < resumes_.load(std::memory_order_relaxed);
    const Duration pause = std::min(is_again ? 4 * last : ended - began, longest_pause);
    pause_.store(pause, std::memory_order_relaxed);
    resumes_.store(ended + pause, std::memory_order_relaxed);
  }

 private:
  /// Hints, which publish nothing. A race only changes the length of one pause.
  Atomic<TimePoint> resumes_{TimePoint::min()};
  Atomic<Duration> pause_{Duration()};
};

}  // namespace laneway::detail
