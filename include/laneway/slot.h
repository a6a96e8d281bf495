#pragma once

#include <cstdint>
#include <new>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "laneway/detail/shards/seat.h"
#include "laneway/rejection.h"
#include "laneway/units.h"

namespace laneway {

/// What a whole query has used so far, as far as its host knows.
struct Usage {
  std::int64_t rows = 0;
  /// Read or scanned.
  Bytes bytes{};
  /// In use at this moment.
  Bytes memory{};
  /// Left unset, the CPU time of the threads that call `Slot::checkpoint` is measured.
  std::optional<Duration> cpu_time{};
};

/// What `Slot::try_checkpoint` asks of a query.
struct Advice {
  enum class Step : std::uint8_t {
    go_on,
    give_way,  ///< Let the thread's other work run first.
    pause,     ///< Come back after `pause`.
    yield,     ///< Wait for its turn, by `QueryScheduler::yield` or `async_yield`.
    stop,      ///< `Slot::stop_reason` says why.
  };

  Step step = Step::go_on;
  Duration pause{};
};

namespace detail {
struct SlotAccess;
}

/// The right to run one query, or the reason why it was refused.
///
/// The slot is given back by `release` or the destructor, exactly once, on any thread. It may
/// outlive its group, its config and its scheduler. Like a `unique_ptr`, its const members may be
/// called from several threads at once, and the others may not.
class [[nodiscard]] Slot {
 public:
  Slot() noexcept {}  // NOLINT(modernize-use-equals-default): `rejection_` stays unset.
  explicit Slot(const Rejection& rejection) noexcept : priority_(refused), rejection_(rejection) {}

  Slot(Slot&& other) noexcept { take(other); }
  Slot& operator=(Slot&& other) noexcept {
    if (this != &other) {
      // Last, because a release runs callbacks, and they may look at this slot.
      const Slot old(std::move(*this));
      take(other);
    }
    return *this;
  }
  ~Slot() { give_back(seat_); }

  explicit operator bool() const noexcept { return seat_ != nullptr; }

  /// Its reason is `Reason::none` unless the query was refused.
  [[nodiscard]] const Rejection& rejection() const noexcept {
    static constexpr Rejection none;
    return priority_ == refused ? rejection_ : none;
  }

  /// Does nothing on an empty slot. May run the callbacks of waiters that get the room.
  void release() noexcept { give_back(std::exchange(seat_, nullptr)); }

  /// What the strategies decided, or the lane that a rule has moved it to. The names are valid
  /// until release.
  [[nodiscard]] int priority() const noexcept { return static_cast<int>(priority_); }
  [[nodiscard]] std::string_view lane() const noexcept;
  [[nodiscard]] std::string_view group() const noexcept;

  /// One of `WorkloadGroup::attributes`, from its group or the nearest ancestor that has it.
  [[nodiscard]] std::optional<std::string> attribute(std::string_view name) const;

  /// For the engine's loop: reports usage, and returns false if the query should stop. It pauses or
  /// waits where a cap, a rule or `Limit::gives_way` calls for that. All the threads of a query may
  /// call it at once.
  [[nodiscard]] bool checkpoint(const Usage& usage = {}) const noexcept {
    return *this && (seat_->is_unwatched() || checkpoint_slowly(usage));
  }
  /// The same for a thread that must not block. It is up to the caller to follow the advice.
  [[nodiscard]] Advice try_checkpoint(const Usage& usage = {}) const noexcept {
    if (!*this) return {Advice::Step::stop};
    return seat_->is_unwatched() ? Advice() : advise(usage);
  }
  /// Why it has been asked to stop. Its reason is `Reason::none` if it has not.
  [[nodiscard]] Rejection stop_reason() const noexcept;
  /// Asks it to stop at this time of the scheduler's clock, as a rule named "timeout" would. The
  /// earliest of several counts.
  void stop_at(TimePoint deadline) noexcept;
  /// Marks a query that has ended in an error, so that nothing is learned from its run time.
  void fail() noexcept;

  /// Whether the query has been asked to stop. Its slot stays charged until it is released.
  [[nodiscard]] bool cancelled() const noexcept {
    return seat_ != nullptr && seat_->is_cancelled.load(std::memory_order_relaxed);
  }
  /// The same signal, for a `std::stop_callback`. The first call allocates.
  [[nodiscard]] std::stop_token stop_token() const;

  /// Whether a waiter that ranks ahead of this query is short of its room; see
  /// `QueryScheduler::yield`. It takes no lock while nobody waits.
  [[nodiscard]] bool should_yield() const noexcept;

  /// The query's memory grant; see `MemoryGrant`.
  [[nodiscard]] Bytes memory() const noexcept;
  /// Books more memory if every budget on the path has it to spare. Never waits.
  [[nodiscard]] bool try_grow(Bytes more) noexcept;
  /// Gives back some of the booked memory, or all of it if `less` is more than that.
  void shrink(Bytes less) noexcept;

 private:
  friend struct detail::SlotAccess;

  // No priority is this, and as an `int` it is zero. One word is quicker to move than two halves.
  static constexpr std::int64_t refused = std::int64_t{1} << 32U;

  static void give_back(detail::Seat* seat) noexcept {
    if (seat != nullptr && !seat->put_back()) release_slowly(seat);
  }
  static void release_slowly(detail::Seat* seat) noexcept;
  [[nodiscard]] bool checkpoint_slowly(const Usage& usage) const noexcept;
  [[nodiscard]] Advice advise(const Usage& usage) const noexcept;

  void take(Slot& other) noexcept {
    seat_ = std::exchange(other.seat_, nullptr);
    priority_ = other.priority_;
    if (priority_ == refused) new (&rejection_) Rejection(other.rejection_);
  }

  detail::Seat* seat_ = nullptr;
  std::int64_t priority_ = 0;
  union {
    Rejection rejection_;
  };
};

/// How the scheduler answers in an empty slot, and finds its own record again.
struct detail::SlotAccess {
  static void admit(Slot& slot, Seat& seat, int priority) noexcept {
    slot.seat_ = &seat;
    slot.priority_ = priority;
  }

  template <class... Arguments>
  static void refuse(Slot& slot, const Arguments&... arguments) noexcept {
    slot.priority_ = Slot::refused;
    new (&slot.rejection_) Rejection(arguments...);
  }

  static Seat* seat_of(const Slot& slot) noexcept { return slot.seat_; }
  static Seat* take_seat(Slot& slot) noexcept { return std::exchange(slot.seat_, nullptr); }
};

}  // namespace laneway
