#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "laneway/detail/parking/wait.h"
#include "laneway/slot.h"

namespace laneway {

namespace detail {
class Arrival;
struct Core;
}  // namespace detail

/// A place in the queue for a host that does not block; see `QueryScheduler::submit`.
///
/// The caller owns it, and may use it again for query after query. Each wait ends in exactly one
/// call of the callback, outside the lock, on the thread that ended the wait: inside another
/// query's release, a `cancel`, a reconfigure or a timer. So the callback should be short, and must
/// not throw. It may call back in, submit this waiter again or destroy it. A slot that it does not
/// keep is released.
class Waiter : private detail::Wait {
 public:
  using Callback = std::function<void(Slot)>;

  explicit Waiter(Callback callback) noexcept : callback_(std::move(callback)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  /// Gives up the wait, if any, with no callback. If another thread has already ended the wait,
  /// this blocks until the callback has returned there, as `std::stop_callback` does, or has
  /// submitted this waiter again.
  ~Waiter() {
    if (!is_free()) withdraw();
  }

  /// True if this call ended the wait: the callback gets `Reason::cancelled`. False if it was not
  /// waiting, or something else ended the wait first. Any thread may call it, once `submit` has
  /// returned.
  bool cancel() noexcept;
  /// The same, but the callback gets a slot whatever the limits say; see `QueryScheduler::force`.
  bool force() noexcept;

  [[nodiscard]] bool is_waiting() const noexcept {
    return state.load(std::memory_order_acquire) == is_queued;
  }

 private:
  friend class QueryScheduler;
  friend class detail::Arrival;
  friend class detail::Deliveries;

  [[nodiscard]] bool is_free() const noexcept {
    return state.load(std::memory_order_acquire) == is_idle;
  }
  void withdraw() noexcept;

  Callback callback_;
  std::shared_ptr<detail::Core> core_;
};

}  // namespace laneway
