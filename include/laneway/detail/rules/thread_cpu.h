#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <utility>

#include "laneway/detail/base/now.h"

namespace laneway::detail {

/// Lets something that takes a system call be done every few dozen microseconds at most.
class Throttle {
 public:
  bool is_due() noexcept {
    constexpr std::uint64_t least_ticks = 100'000;
    const std::uint64_t ticks = platform::ticks();
    if (ticks != 0 && ticks - last_ < least_ticks) return false;
    last_ = ticks;
    return true;
  }

 private:
  std::uint64_t last_ = 0;
};

/// Shares one thread's CPU time out among the queries that it runs. What it has used since it last
/// looked goes to the query that is calling, which suits a pool and an event loop alike.
class ThreadCpu {
 public:
  static ThreadCpu& here() noexcept {
    thread_local ThreadCpu own;
    return own;
  }

  [[nodiscard]] bool is_running(const void* query) const noexcept { return query == query_; }

  /// Returns what it has used since it last looked.
  Duration switch_to(const void* query) noexcept {
    // The thread's clock takes a system call. Just after one, the thread has run all the time
    // since, or else the next reading makes up for it.
    constexpr std::chrono::microseconds longest_guess(50);
    const TimePoint now = ticker_.now();
    if (now > read_at_ + longest_guess) {
      timespec time{};
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      read_ = absl::ToChronoNanoseconds(absl::DurationFromTimespec(time));
      read_at_ = now;
    }
    const Duration used = std::max(used_, read_ + (now - read_at_));
    query_ = query;
    return used - std::exchange(used_, used);
  }

  /// For a query whose host measures it.
  void stop_measuring() noexcept { query_ = nullptr; }

  Throttle reading;
  Throttle giving_way;

 private:
  const void* query_ = nullptr;
  Duration used_{};
  Duration read_{};
  TimePoint read_at_ = TimePoint::min();
  Ticker ticker_;
};

}  // namespace laneway::detail
