#pragma once

#include <unistd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "laneway/detail/base/mutex.h"
#include "laneway/detail/learning/tuner.h"
#include "laneway/detail/leases/leased_limits.h"
#include "laneway/detail/parking/parking.h"
#include "laneway/detail/rules/patrol.h"
#include "laneway/detail/shards/id_index.h"
#include "laneway/detail/shards/loans.h"

namespace laneway::detail {

/// Everything that the scheduler's lock guards. Only a `Transaction` gives it out.
struct Books {
  Books(Core& core, const Options& options) : tickets(core, nullptr), parking(options) {}

  [[nodiscard]] bool is_idle() const noexcept {
    return ledger.total().used.queries == 0 && ledger.queue.empty() && bypassing == 0;
  }

  State state = State::open;
  MemoryPressure pressure = MemoryPressure::none;
  bool shadow = false;
  std::int64_t bypassing = 0;
  std::uint64_t transactions = 0;
  Ticker ticker;
  /// The host's clock is read before the lock is taken, so it can seem to go back.
  TimePoint latest_time = TimePoint::min();

  Ledger ledger;
  Tuner tuner{ledger};
  LeasedLimits leases{ledger};
  TicketPool tickets;
  IdIndex ids;
  Loans loans;
  Parking parking;
  Patrol patrol;
  WatchList watch_list;
  /// Scratch space for `Search::next`.
  std::vector<Node*> to_shut;

  /// Null once the `QueryScheduler` is gone, as is the observer.
  std::shared_ptr<const Plan> plan;
  std::shared_ptr<const Observer> observer;
  /// While a reconfigure is adopting the running queries, the shards have no plan.
  std::int32_t reconfigures = 0;
  /// The text of the handles that the host has asked for.
  std::set<std::string, std::less<>> handles;
  /// Set from when the `QueryScheduler` goes until the last slot is back.
  std::shared_ptr<Core> self;
};

/// The scheduler behind `QueryScheduler`: the shards, and the books behind one lock. It lives as
/// long as its `QueryScheduler`, any slot or waiter of it, and any blocked thread.
struct Core : std::enable_shared_from_this<Core> {
  explicit Core(const Options& options)
      : shards(*this, options.use_membarrier),
        clock(options.clock),
        records_timings(options.record_timings),
        is_observed(options.observer),
        host{is_observed, options.measure_cpu_time, options.processors},
        handler_threads(options.handler_threads),
        coordinator(options.coordinator),
        books(*this, options) {}

  [[nodiscard]] TimePoint now() const {
    return clock ? clock->now() : std::chrono::steady_clock::now();
  }

  /// The host's clock is host code, so it is read ahead of any lock, whether it is needed or not.
  [[nodiscard]] TimePoint host_time() const {
    if (clock) [[unlikely]]
      return clock->now();
    return Now::unread;
  }

  Shards shards;
  const std::shared_ptr<Clock> clock;
  const bool records_timings;
  const bool is_observed;
  const HostSettings host;
  const std::optional<std::int64_t> handler_threads;
  const std::shared_ptr<Coordinator> coordinator;
  /// Each copy of Laneway in a process has its own thread-locals, so all use the creator's.
  const Outbox::CurrentDeliveries current_deliveries = platform::current_deliveries;
  const pid_t process = getpid();
  /// Written only by `QueryScheduler::create`.
  bool is_attached = false;
  /// When the cluster's leases run out. Written under the lock; publishes nothing.
  Atomic<TimePoint> leases_end{TimePoint::min()};
  /// When the shards are next searched for queries under rules on time. Written under the lock, and
  /// put off only before such a search; publishes nothing.
  Atomic<TimePoint> next_round{never};
  Yielding yielding;

  alignas(64) Mutex mutex;
  /// Whether anyone waited when the last transaction ended. Read by `should_yield`; publishes
  /// nothing.
  Atomic<bool> has_waiters{false};
  Books books ABSL_GUARDED_BY(mutex);
};

}  // namespace laneway::detail
