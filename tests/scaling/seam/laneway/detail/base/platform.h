#pragma once

// Takes the place of the scheduler's own. With one thread, nothing ever waits.

#include <cstdint>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/restartable.h"
#include "laneway/units.h"

namespace laneway::detail {
class Deliveries;
}

namespace laneway::detail::platform {

class Mutex {
 public:
  void lock() noexcept {
    ++scaling::current_costs().locks;
    scaling::note_write(this);
  }
  bool try_lock() noexcept {
    lock();
    return true;
  }
  void unlock() noexcept {}
};

inline std::uint32_t cpu_count() noexcept { return scaling::cpu_count; }
inline std::uint32_t current_cpu() noexcept { return scaling::current_cpu(); }
inline std::uintptr_t this_thread_id() noexcept { return 2; }
inline std::uint64_t ticks() noexcept { return 0; }
inline TimePoint steady_now() noexcept { return {}; }
inline void wait_on(Atomic<std::uint32_t>& /*word*/, std::uint32_t /*expected*/,
                    Duration /*timeout*/) noexcept {}
inline void wake_one(Atomic<std::uint32_t>* /*word*/) noexcept {}
inline void relax() noexcept {}
inline void nap(Duration /*length*/ = {}) noexcept {}
inline void yield() noexcept {}
inline void back_off(int /*attempts*/) noexcept {}
inline bool register_for_restarts() noexcept { return true; }

inline bool restart_all() noexcept {
  ++scaling::current_costs().restarts;
  return true;
}

inline Deliveries*& current_deliveries() noexcept {
  static Deliveries* current = nullptr;
  return current;
}

}  // namespace laneway::detail::platform
