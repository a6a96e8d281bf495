#pragma once

#include <variant>

#include "laneway/detail/base/list.h"
#include "laneway/detail/base/platform.h"
#include "laneway/detail/shards/ticket.h"
#include "laneway/waiter.h"

namespace laneway::detail {

inline Slot slot_of(const Decided& decided) noexcept {
  Slot slot;
  if (Ticket* const* ticket = std::get_if<Ticket*>(&decided.result)) {
    give_to(slot, **ticket, (*ticket)->priority);
  } else {
    SlotAccess::refuse(slot, *std::get_if<Rejection>(&decided.result));
  }
  return slot;
}

/// Ended waits whose callbacks one thread has yet to run. A callback that releases a slot ends more
/// waits; those join the list that the thread is already working through, so a chain never
/// recurses.
class Deliveries {
 public:
  [[nodiscard]] bool empty() const noexcept { return pending_.empty(); }
  void add(Decided& decided) noexcept { pending_.push_back(decided); }

  /// Runs the callbacks when it ends, or leaves them to the run that this thread is inside of,
  /// which is `current`. Until then they are within reach of `catch_up`.
  class Run {
   public:
    Run(Deliveries& deliveries, Deliveries*& current) noexcept
        : deliveries_(deliveries), current_(current) {
      if (current == nullptr) current = &deliveries;
      while (current != &deliveries && !deliveries.empty()) {
        current->add(deliveries.pending_.pop_front());
      }
    }
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() {
      if (current_ != &deliveries_) return;
      deliveries_.drain();
      current_ = nullptr;
    }

   private:
    Deliveries& deliveries_;
    Deliveries*& current_;
  };

  /// Call before blocking: what this thread waits for may hang on a callback that it has put off.
  static void catch_up(Deliveries* current) noexcept {
    if (current != nullptr) current->drain();
  }

  /// Whether this thread is inside the wait's callback.
  static bool is_calling_back(const Wait& wait) noexcept {
    return wait.state.load(std::memory_order_relaxed) == platform::this_thread_id() &&
           wait.decided.moved_on != nullptr;
  }

  /// Takes a wait that this thread has ended away from it, whether or not its callback has begun.
  static void abandon(Wait& wait) noexcept {
    Slot undelivered;
    if (wait.decided.moved_on != nullptr) {
      *wait.decided.moved_on = true;
    } else {
      List<Decided, Deliveries>::unlink(wait.decided);
      undelivered = slot_of(wait.decided);
    }
    // From here on another thread may destroy it.
    wait.state.store(Wait::is_idle, std::memory_order_release);
  }

 private:
  void drain() noexcept {
    while (!empty()) {
      Decided& decided = pending_.pop_front();
      auto& waiter = static_cast<Waiter&>(*decided.wait);
      bool moved_on = false;
      decided.moved_on = &moved_on;
      if (waiter.callback_) {
        waiter.callback_(slot_of(decided));
      } else {
        slot_of(decided).release();
      }
      if (!moved_on) waiter.state.store(Wait::is_idle, std::memory_order_release);
    }
  }

  List<Decided, Deliveries> pending_;
};

}  // namespace laneway::detail
