#pragma once

#include <sys/types.h>

#include "laneway/detail/rules/time_slice.h"

// For a host that calls `Slot::try_checkpoint` on behalf of a thread in another process. Where it
// advises giving way, a long time slice lets threads that wake preempt that one at once. They do
// nothing before Linux 6.12, or to another user's thread.
namespace laneway {

inline void lengthen_time_slice(pid_t thread) noexcept {
  detail::TimeSlice::exchange(thread, detail::TimeSlice::longest_nanoseconds);
}

/// Gives it the kernel's default.
inline void restore_time_slice(pid_t thread) noexcept { detail::TimeSlice::exchange(thread, 0); }

}  // namespace laneway
