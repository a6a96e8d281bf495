#pragma once

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <mutex>
#include <thread>

#include "absl/time/time.h"
#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/restartable.h"
#include "laneway/units.h"

namespace laneway::detail {
class Deliveries;
}

// What admissions and releases ask of the operating system and the processor.
namespace laneway::detail::platform {

using Mutex = std::mutex;

/// How many processors the machine can have, whichever of them this process may use.
inline std::uint32_t cpu_count() noexcept {
  return static_cast<std::uint32_t>(std::max(sysconf(_SC_NPROCESSORS_CONF), 1L));
}

/// Out of date as soon as it is read, and perhaps not below `cpu_count`.
inline std::uint32_t current_cpu() noexcept {
  const std::uint32_t cpu = restartable::current_cpu();
  if (cpu < restartable::unknown_cpu) [[likely]]
    return cpu;
  return static_cast<std::uint32_t>(sched_getcpu());
}

/// A number that no other live thread has, and never 0 or 1. It is read afresh each time, for the
/// sake of fibers that move between threads.
inline std::uintptr_t this_thread_id() noexcept {
  std::uintptr_t id = 0;
#if defined(__x86_64__)
  asm volatile("mov %%fs:0, %0" : "=r"(id));
#elif defined(__aarch64__)
  asm volatile("mrs %0, tpidr_el0" : "=r"(id));
#else
  id = static_cast<std::uintptr_t>(syscall(SYS_gettid)) + 1;
#endif
  return id;
}

/// The processor's cycle counter, or zero if it has none.
inline std::uint64_t ticks() noexcept {
  std::uint64_t count = 0;
#if defined(__x86_64__)
  count = __builtin_ia32_rdtsc();
#endif
  return count;
}

inline TimePoint steady_now() noexcept { return std::chrono::steady_clock::now(); }

/// Sleeps while `word` is `expected`, for at most `timeout`. May return early.
inline void wait_on(Atomic<std::uint32_t>& word, std::uint32_t expected,
                    Duration timeout) noexcept {
  const timespec relative = absl::ToTimespec(absl::FromChrono(timeout));
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected,
          timeout == Duration::max() ? nullptr : &relative, nullptr, 0);
}

/// Wakes one thread in `wait_on`. The word's memory may have been freed.
inline void wake_one(Atomic<std::uint32_t>* word) noexcept {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

/// One turn of a short spin.
inline void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// By default, for about as long as it takes another thread to wake.
inline void nap(Duration length = std::chrono::microseconds(20)) noexcept {
  std::this_thread::sleep_for(length);
}

/// Beside a long query this gives away a whole time slice; see `Yielding`.
inline void yield() noexcept { std::this_thread::yield(); }

/// Waits for another thread to take a short step: by spinning at first, and then by ever longer
/// naps. The kernel favours a thread that wakes, and not one that has yielded.
inline void back_off(int attempts) noexcept {
  constexpr int spins = 512;
  attempts < spins ? relax()
                   : nap(std::chrono::microseconds(3 * std::min(attempts - spins + 1, 300)));
}

/// Whether restartable sequences and `restart_all` are available.
inline bool register_for_restarts() noexcept {
  return restartable::is_available() &&
         syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0) == 0;
}

/// Makes every thread of the process abandon its restartable sequence and pass a memory barrier.
/// False if the system has taken to refusing that, in which case this has waited for long enough to
/// have the same effect.
inline bool restart_all() noexcept {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 0, 0) == 0) return true;
  // A sandbox was tightened after start-up. A sequence ends or is preempted by the next timer
  // interrupt.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return false;
}

/// The callbacks that this thread is in the middle of running, if any.
inline Deliveries*& current_deliveries() noexcept {
  thread_local Deliveries* current = nullptr;
  return current;
}

}  // namespace laneway::detail::platform
