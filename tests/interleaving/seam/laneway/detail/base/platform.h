#pragma once

// Takes the place of the scheduler's own; see platform.cc.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/restartable.h"
#include "laneway/units.h"

namespace laneway::detail {
class Deliveries;
}

namespace laneway::detail::platform {

struct Mutex {
  void lock() noexcept;
  void unlock() noexcept;
  /// The scheduler tries only on its way to waiting, so a failure would add nothing but schedules.
  bool try_lock() noexcept {
    lock();
    return true;
  }

  interleaving::Word is_held{0};
  /// The position of the latest `unlock` in the schedule.
  std::optional<std::size_t> unlocked_at;
};

std::uint32_t cpu_count() noexcept;
std::uint32_t current_cpu() noexcept;
std::uintptr_t this_thread_id() noexcept;
inline std::uint64_t ticks() noexcept { return 0; }
inline TimePoint steady_now() noexcept { return {}; }
void wait_on(Atomic<std::uint32_t>& word, std::uint32_t expected, Duration timeout) noexcept;
void wake_one(Atomic<std::uint32_t>* word) noexcept;
void relax() noexcept;
inline void yield() noexcept { relax(); }
inline void nap(Duration /*length*/ = {}) noexcept {}
void back_off(int attempts) noexcept;
bool register_for_restarts() noexcept;
bool restart_all() noexcept;
Deliveries*& current_deliveries() noexcept;

}  // namespace laneway::detail::platform
