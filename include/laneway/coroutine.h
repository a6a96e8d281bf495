#pragma once

// `co_await` for a slot. <laneway/laneway.h> does not include this.

#include <atomic>
#include <concepts>
#include <coroutine>
#include <optional>
#include <stop_token>
#include <utility>

#include "laneway/detail/parking/resumption.h"
#include "laneway/query_scheduler.h"

namespace laneway {

/// A host's way to run a `Resumption`, a copyable `void()`, later, such as `[&](auto task) {
/// pool.post(task); }`. It is called from a `Waiter`'s callback, so it must not run the task
/// itself, block or throw.
template <class Post>
concept Executor = std::move_constructible<Post> && std::invocable<Post&, Resumption>;

/// What `async_acquire` and `async_yield` return. Await it once, to get a `Slot`.
///
/// A query that is decided at once does not suspend its coroutine; any other is resumed through the
/// executor. Destroying the suspended coroutine gives up its wait or its slot. Do that only where
/// the executor cannot be resuming it at that moment. Nothing here allocates.
template <Executor Post>
class [[nodiscard]] Admission {
 public:
  Admission(QueryScheduler& scheduler, Slot held, const Query& query, Post post,
            std::stop_token stop)
      : scheduler_(scheduler), query_(query), post_(std::move(post)), stop_(std::move(stop)) {
    suspension_.slot = std::move(held);
  }
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;

  [[nodiscard]] bool await_ready() const noexcept { return false; }

  bool await_suspend(std::coroutine_handle<> coroutine) {
    // With a stopped token, `yield` does not block.
    Slot& slot = suspension_.slot;
    std::optional<Slot> decided = stop_.stop_requested()
                                      ? scheduler_.yield(std::move(slot), query_, stop_)
                                  : slot ? scheduler_.yield(std::move(slot), query_, waiter_)
                                         : scheduler_.submit(query_, waiter_);
    if (decided) {
      slot = std::move(*decided);
      return false;
    }
    suspension_.coroutine = coroutine;
    on_stop_.emplace(std::move(stop_), Cancel{waiter_});
    return !is_second();
  }

  Slot await_resume() noexcept { return std::move(suspension_.slot); }

 private:
  struct Cancel {
    void operator()() const noexcept { waiter.cancel(); }
    Waiter& waiter;
  };

  void end_wait(Slot slot) noexcept {
    suspension_.slot = std::move(slot);
    if (is_second()) post_(Resumption(suspension_));
  }

  // The wait can end before `await_suspend` is done. Whichever is second continues the coroutine.
  bool is_second() noexcept { return one_is_done_.exchange(true, std::memory_order_acq_rel); }

  QueryScheduler& scheduler_;
  Query query_;
  Post post_;
  std::stop_token stop_;
  detail::Suspension suspension_;
  /// Publishes the slot to `await_suspend`, or the coroutine to `end_wait`.
  std::atomic<bool> one_is_done_{false};
  // These two come last, because their destructors wait for the threads that use the others.
  Waiter waiter_{[this](Slot slot) { end_wait(std::move(slot)); }};
  std::optional<std::stop_callback<Cancel>> on_stop_;
};

/// `QueryScheduler::acquire` for a coroutine. What `query` points to must live until it is awaited.
template <Executor Post>
Admission<Post> async_acquire(QueryScheduler& scheduler, const Query& query, Post post,
                              std::stop_token stop = {}) {
  return {scheduler, Slot(), query, std::move(post), std::move(stop)};
}

/// `QueryScheduler::yield` for a coroutine.
template <Executor Post>
Admission<Post> async_yield(QueryScheduler& scheduler, Slot slot, const Query& query, Post post,
                            std::stop_token stop = {}) {
  return {scheduler, std::move(slot), query, std::move(post), std::move(stop)};
}

}  // namespace laneway
