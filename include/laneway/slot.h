#pragma once

#include <cstdint>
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

/// What a `Slot` holds. Unlike one, it is returned in registers, so a caller that inlines `acquire`
/// keeps nothing on its stack. That halves the cost for a handler that has just woken.
struct Answer {
  static Answer refusal(const Rejection& kept) noexcept {
    return {.word = reinterpret_cast<std::intptr_t>(&kept) + 1};
  }

  [[nodiscard]] bool is_refusal() const noexcept { return (word & 1) != 0; }
  [[nodiscard]] Rejection* rejection() const noexcept {
    return reinterpret_cast<Rejection*>(word - 1);  // NOLINT(performance-no-int-to-ptr)
  }

  Seat* seat = nullptr;
  /// Twice the priority, or one more than the address of a `Refusal`.
  std::int64_t word = 0;
};

}  // namespace detail

/// The right to run one query, or the reason why it was refused.
///
/// The slot is given back by `release` or the destructor, exactly once, on any thread. It may
/// outlive its group, its config and its scheduler. Like a `unique_ptr`, its const members may be
/// called from several threads at once, and the others may not.
class [[nodiscard]] Slot {
 public:
  Slot() noexcept = default;
  explicit Slot(const Rejection& rejection) noexcept
      : answer_(detail::Answer::refusal(keep(rejection))) {}

  Slot(Slot&& other) noexcept : answer_(std::exchange(other.answer_, {})) {}
  Slot& operator=(Slot&& other) noexcept {
    if (this != &other) {
      // Last, because a release runs callbacks, and they may look at this slot.
      const Slot old(std::move(*this));
      answer_ = std::exchange(other.answer_, {});
    }
    return *this;
  }
  [[gnu::always_inline]] ~Slot() {
    if (answer_.seat != nullptr) {
      give_back(*answer_.seat);
    } else if (answer_.is_refusal()) {
      forget(*answer_.rejection());
    }
  }

  explicit operator bool() const noexcept { return answer_.seat != nullptr; }

  /// Its reason is `Reason::none` unless the query was refused. The reference is valid until the
  /// slot is assigned to or destroyed.
  [[nodiscard]] const Rejection& rejection() const noexcept {
    static constexpr Rejection none;
    return answer_.is_refusal() ? *answer_.rejection() : none;
  }

  /// Does nothing on an empty slot. May run the callbacks of waiters that get the room.
  void release() noexcept {
    if (answer_.seat != nullptr) give_back(*std::exchange(answer_.seat, nullptr));
  }

  /// What the strategies decided, or the lane that a rule has moved it to. The names are valid
  /// until release.
  [[nodiscard]] int priority() const noexcept {
    return answer_.is_refusal() ? 0 : static_cast<int>(answer_.word / 2);
  }
  [[nodiscard]] std::string_view lane() const noexcept;
  [[nodiscard]] std::string_view group() const noexcept;

  /// One of `WorkloadGroup::attributes`, from its group or the nearest ancestor that has it.
  [[nodiscard]] std::optional<std::string> attribute(std::string_view name) const;

  /// For the engine's loop: reports usage, and returns false if the query should stop. It pauses or
  /// waits where a cap, a rule or `Limit::gives_way` calls for that. All the threads of a query may
  /// call it at once.
  [[nodiscard]] bool checkpoint(const Usage& usage = {}) const noexcept {
    return *this && (answer_.seat->ticket->is_unwatched() || checkpoint_slowly(usage));
  }
  /// The same for a thread that must not block. It is up to the caller to follow the advice.
  [[nodiscard]] Advice try_checkpoint(const Usage& usage = {}) const noexcept {
    if (!*this) return {Advice::Step::stop};
    return answer_.seat->ticket->is_unwatched() ? Advice() : advise(usage);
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
    return *this && answer_.seat->ticket->is_cancelled.load(std::memory_order_relaxed);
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

  static Rejection& keep(const Rejection& rejection) noexcept;
  static void forget(Rejection& kept) noexcept;

  static void give_back(detail::Seat& seat) noexcept {
    if (!seat.put_back()) release_slowly(seat);
  }
  static void release_slowly(detail::Seat& seat) noexcept;
  [[nodiscard]] bool checkpoint_slowly(const Usage& usage) const noexcept;
  [[nodiscard]] Advice advise(const Usage& usage) const noexcept;

  detail::Answer answer_;
};

/// How the scheduler answers in an empty slot, and finds its own record again.
struct detail::SlotAccess {
  static void admit(Slot& slot, Seat& seat, int priority) noexcept {
    slot.answer_ = {&seat, 2 * std::int64_t{priority}};
  }

  static void refuse(Slot& slot, const Rejection& rejection) noexcept {
    slot.answer_ = Answer::refusal(Slot::keep(rejection));
  }

  static Slot wrap(Answer answer) noexcept {
    Slot slot;
    slot.answer_ = answer;
    return slot;
  }
  static Answer unwrap(Slot& slot) noexcept { return std::exchange(slot.answer_, {}); }
  static Seat* seat_of(const Slot& slot) noexcept { return slot.answer_.seat; }
  static Seat* take_seat(Slot& slot) noexcept { return std::exchange(slot.answer_.seat, nullptr); }
};

}  // namespace laneway
