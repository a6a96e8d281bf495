#pragma once

#include <array>
#include <coroutine>
#include <cstdint>
#include <mutex>
#include <utility>

#include "laneway/slot.h"

namespace laneway {

class Resumption;

namespace detail {

/// A suspended coroutine and its slot. It and its resumptions point to each other, so that either
/// may be destroyed first with no shared state to allocate.
struct Suspension {
  Suspension() = default;
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension();

  std::coroutine_handle<> coroutine;
  Slot slot;
  /// Set with the first resumption. It guards the links, and `slot` until the coroutine goes on.
  std::mutex* mutex = nullptr;
  Resumption* first = nullptr;
};

}  // namespace detail

/// The task that an executor is given when a coroutine's wait has ended.
///
/// Calling it resumes the coroutine, unless that has been destroyed or a copy has been called. If
/// every copy is destroyed uncalled, the slot is released, and the coroutine stays suspended for
/// its owner to destroy. Each copy may be used on a thread of its own.
class Resumption {
 public:
  explicit Resumption(detail::Suspension& target) noexcept : mutex_(&mutex_for(target)) {
    target.mutex = mutex_;
    link(&target);
  }
  Resumption(const Resumption& other) noexcept { join(other); }
  Resumption(Resumption&& other) noexcept {
    join(other);
    other.leave();
  }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a move has to empty its source.
  Resumption& operator=(Resumption other) noexcept {
    leave();
    join(other);
    return *this;
  }
  ~Resumption() { leave(); }

  void operator()() const {
    if (mutex_ == nullptr) return;
    std::unique_lock lock(*mutex_);
    if (target_ == nullptr) return;
    const std::coroutine_handle<> coroutine = target_->coroutine;
    unlink_all(*target_);
    lock.unlock();
    coroutine.resume();
  }

 private:
  friend struct detail::Suspension;

  // The mutex has to outlive both sides, so it is one of a fixed set.
  static std::mutex& mutex_for(const detail::Suspension& target) noexcept {
    struct alignas(64) Padded {
      std::mutex mutex;
    };
    static std::array<Padded, 61> mutexes;
    return mutexes[reinterpret_cast<std::uintptr_t>(&target) % mutexes.size()].mutex;
  }

  static void unlink_all(detail::Suspension& target) noexcept {
    while (target.first != nullptr) {
      target.first->target_ = nullptr;
      target.first = target.first->next_;
    }
  }

  void link(detail::Suspension* target) noexcept {
    target_ = target;
    if (target != nullptr) next_ = std::exchange(target->first, this);
  }

  void join(const Resumption& other) noexcept {
    mutex_ = other.mutex_;
    if (mutex_ == nullptr) return;
    const std::lock_guard lock(*mutex_);
    link(other.target_);
  }

  void leave() noexcept {
    if (mutex_ == nullptr) return;
    Slot uncollected;  // Released after the lock, since that runs callbacks.
    const std::lock_guard lock(*std::exchange(mutex_, nullptr));
    if (target_ == nullptr) return;
    Resumption** place = &target_->first;
    while (*place != this) place = &(*place)->next_;
    *place = next_;
    if (target_->first == nullptr) uncollected = std::move(target_->slot);
  }

  /// Null once it has been moved from. It guards the other two.
  std::mutex* mutex_ = nullptr;
  detail::Suspension* target_ = nullptr;
  Resumption* next_ = nullptr;
};

inline detail::Suspension::~Suspension() {
  if (mutex == nullptr) return;
  const std::lock_guard lock(*mutex);
  Resumption::unlink_all(*this);
}

}  // namespace laneway
