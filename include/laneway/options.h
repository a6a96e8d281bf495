#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "laneway/clock.h"
#include "laneway/observer.h"

namespace laneway {

class Coordinator;

/// How a scheduler fits into its host. Unlike the `Config`, these are fixed for its life.
struct Options {
  /// Null means `std::chrono::steady_clock`.
  std::shared_ptr<Clock> clock{};
  /// Null means the clock's timer or else a thread, started when a callback first has to time out.
  std::shared_ptr<Timer> timer{};

  /// With either of these, every query reads the clock as it starts and as it ends.
  Observer observer{};
  bool record_timings = false;
  /// Measures every query's CPU time for `Event::usage`, as a rule on CPU time would.
  bool measure_cpu_time = false;

  /// What caps on CPU and automatic limits go by. Unset means as many as the process may use.
  std::optional<std::int64_t> processors{};

  /// Set this to false where calling Linux's `membarrier` would kill the process. Where the call is
  /// missing or just fails, the scheduler notices, and uses atomic instructions instead.
  bool use_membarrier = true;

  /// Needed for limits with `Scope::cluster`; see <laneway/zookeeper.h>.
  std::shared_ptr<Coordinator> coordinator{};

  /// The size of the pool whose threads call `acquire`. Whatever the config's queues allow, waiters
  /// then leave an eighth of them free, and at least one, for queries that have room or rank
  /// higher.
  std::optional<std::int64_t> handler_threads{};
};

}  // namespace laneway
