#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <optional>

namespace laneway::detail {

/// This thread's time slice. Since Linux 6.12, a thread that wakes preempts one whose slice is
/// longer, so a long one gives way between checkpoints too. Unlike a lower priority, it can be
/// undone without privilege. Older kernels ignore it.
class TimeSlice {
 public:
  static constexpr std::uint64_t longest_nanoseconds = 100'000'000;

  static TimeSlice& here() noexcept {
    thread_local TimeSlice own;
    return own;
  }

  void lengthen() noexcept {
    if (!usual_) usual_ = exchange(0, longest_nanoseconds);
  }

  void restore() noexcept {
    if (usual_) exchange(0, *usual_);
    usual_.reset();
  }

  /// Returns the slice that it had. Thread zero is the caller.
  static std::uint64_t exchange(pid_t thread, std::uint64_t slice) noexcept {
    Attributes attributes{};
    if (syscall(SYS_sched_getattr, thread, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER) {
      return 0;
    }
    const std::uint64_t before = attributes.slice;
    attributes.slice = slice;
    syscall(SYS_sched_setattr, thread, &attributes, 0);
    return before;
  }

 private:
  /// The kernel's `sched_attr`, which glibc lacks before 2.41.
  struct Attributes {
    std::uint32_t size;
    std::uint32_t policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice;
    std::uint64_t deadline;
    std::uint64_t period;
  };

  std::optional<std::uint64_t> usual_;
};

}  // namespace laneway::detail
