#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "laneway/clock.h"
#include "laneway/coordinator.h"
#include "laneway/detail/base/lazy.h"
#include "laneway/detail/parking/deliveries.h"
#include "laneway/detail/parking/sleeper.h"
#include "laneway/detail/shards/query_copy.h"

namespace laneway::detail {

/// What has been decided under the lock and must be done after it: waking threads, and anything
/// that runs or destroys host code. It owns all that it needs, since by then another thread may
/// have destroyed the scheduler.
class Outbox {
 public:
  struct Errands {
    const std::function<void()>* first = nullptr;
    std::shared_ptr<const Observer> observer;
    absl::InlinedVector<Tidings, 4> events;
    std::shared_ptr<Timer> timer;
    std::optional<Alarm> alarm;
    std::vector<std::stop_source> stops;
    std::shared_ptr<Coordinator> coordinator;
    /// Released last.
    std::vector<std::shared_ptr<const void>> references;
  };

  void add(Decided& decided, bool blocks_thread) noexcept {
    Ended& ended = ended_.get();
    blocks_thread ? ended.sleepers.push_back(decided) : ended.callbacks.add(decided);
  }

  /// The rarer work, which costs nothing until it is asked for.
  Errands& errands() { return errands_.get(); }

  /// Gives the callbacks that the calling thread is in the middle of running.
  using CurrentDeliveries = Deliveries*& (*)() noexcept;

  /// Leaves it empty.
  void send(CurrentDeliveries current) noexcept {
    if (!ended_ && !errands_) return;
    send_all(current);
    ended_.reset();
    errands_.reset();
  }

 private:
  struct Ended {
    List<Decided, Deliveries> sleepers;
    Deliveries callbacks;
  };

  void send_all(CurrentDeliveries current) noexcept {
    while (ended_ && !ended_->sleepers.empty()) {
      static_cast<Sleeper*>(ended_->sleepers.pop_front().wait)->finish();
    }
    std::optional<Deliveries::Run> run;
    if (ended_ && !ended_->callbacks.empty()) run.emplace(ended_->callbacks, current());
    if (errands_) run_errands();
  }

  [[gnu::noinline]] void run_errands() noexcept {
    if (errands_->first != nullptr) (*errands_->first)();
    // Early, because later timeouts count on this alarm, and an observer may take its time.
    if (errands_->alarm) errands_->timer->schedule(std::move(*errands_->alarm));
    if (errands_->coordinator) errands_->coordinator->wake();
    for (Tidings& tidings : errands_->events) (*errands_->observer)(tidings.event());
    for (std::stop_source& stop : errands_->stops) stop.request_stop();
  }

  Lazy<Ended> ended_;
  Lazy<Errands> errands_;
};

}  // namespace laneway::detail
