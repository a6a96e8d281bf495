#pragma once

#include <algorithm>
#include <chrono>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/change.h"
#include "laneway/units.h"

namespace laneway::detail {

/// Whether blocked threads may stay awake by yielding the processor. Thread-safe.
///
/// Among threads that pass slots quickly, a yield costs less than a wake-up. Beside a long query it
/// costs that query's whole time slice, and a slot that is granted meanwhile lies unused. So a slow
/// yield stops all yielding for a while, and for longer if the next try goes no better.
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
    if (!is_allowed(began)) return;
    if (!is_allowed(first_try_.load(std::memory_order_relaxed))) change(first_try_, began);
    const Duration lost = ended - began;
    if (lost < slow) return;
    const bool is_again = began - first_try_.load(std::memory_order_relaxed) < 4 * lost;
    const Duration longer = is_again ? 4 * pause_.load(std::memory_order_relaxed) : Duration();
    const Duration pause = std::min(std::max(lost, longer), longest_pause);
    pause_.store(pause, std::memory_order_relaxed);
    resumes_.store(ended + pause, std::memory_order_relaxed);
  }

 private:
  /// Hints, which publish nothing. A race only changes the length of one pause.
  Atomic<TimePoint> resumes_{TimePoint()};
  /// The first yield since then.
  Atomic<TimePoint> first_try_{TimePoint::min()};
  Atomic<Duration> pause_{Duration()};
};

}  // namespace laneway::detail
