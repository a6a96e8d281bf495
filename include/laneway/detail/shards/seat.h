#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/change.h"
#include "laneway/detail/base/restartable.h"

namespace laneway::detail {

/// The part of a `Ticket` that inline code reads.
struct Signals {
  /// Whether a checkpoint has nothing to do.
  [[nodiscard]] bool is_unwatched() const noexcept {
    return !is_cancelled.load(std::memory_order_relaxed) && !is_governed();
  }

  [[nodiscard]] bool is_governed() const noexcept {
    return has_watch.load(std::memory_order_acquire);
  }

  /// Read by `Slot::cancelled`; publishes nothing else.
  Atomic<bool> is_cancelled{false};
  /// Read by `teaches`; publishes nothing else.
  Atomic<bool> has_failed{false};
  /// It is under rules, quotas or caps. Publishes `Ticket::started` to its checkpoints.
  Atomic<bool> has_watch{false};
};

/// What a `Slot` points to, and so finds its ticket by. Most are part of that ticket.
///
/// A plain query leaves nothing to record, so its ticket may be offered to its processor, by a seat
/// in a `SeatRow`. It stays charged between queries, which take the seat and put it back by adding
/// one to `turns`: in a restartable sequence or, in the portable form, by compare-and-swap. To
/// recall it, the scheduler ends the offer, restarts all sequences and swaps `turns` for
/// `recalled`. What it finds there says whether a query has the seat, whose release will then go
/// the ordinary way.
struct alignas(32) Seat {
  /// Both are odd, so that no query takes it. It is `unused` once no query has it either.
  static constexpr std::uint64_t unused = ~std::uint64_t{0};
  static constexpr std::uint64_t recalled = unused - 2;

  /// Numbers that are not negative keep their order as bits, and any other comes after infinity.
  static constexpr std::uint64_t bits_of(double cost) noexcept {
    return std::bit_cast<std::uint64_t>(cost);
  }

  bool take(std::uint32_t here, double cost) noexcept {
    return restartable::increment_even(turns, here, bits_of(cost), tuned_offer);
  }

  bool put_back() noexcept {
    if (tuned_offer.load(std::memory_order_relaxed) == 0) return false;
    suggest();
    return restartable::increment(turns, tuned_offer);
  }

  bool take_portably(double cost) noexcept {
    std::uint64_t seen = turns.load(std::memory_order_acquire);
    return seen % 2 == 0 && bits_of(cost) < portable_offer.load(std::memory_order_relaxed) &&
           turns.compare_exchange_strong(seen, seen + 1, std::memory_order_acquire);
  }

  bool put_back_portably() noexcept {
    if (portable_offer.load(std::memory_order_relaxed) == 0) return false;
    suggest();
    std::uint64_t seen = turns.load(std::memory_order_relaxed);
    return seen != recalled &&
           turns.compare_exchange_strong(seen, seen + 1, std::memory_order_release);
  }

  /// Has the next query look here first. Call before it is put back, after which it may be gone.
  void suggest() noexcept;

  /// The query that has the seat can do this by itself, and needs no restart.
  void end_offer() noexcept {
    tuned_offer.store(0, std::memory_order_relaxed);
    portable_offer.store(0, std::memory_order_relaxed);
  }

  /// Even while it is vacant. It publishes one query's work to the next, or to the recall.
  Atomic<std::uint64_t> turns{unused};
  /// While it is on offer, one of these is the `bits_of` the least cost that may not take it.
  Atomic<std::uint64_t> tuned_offer{0};
  Atomic<std::uint64_t> portable_offer{0};
  /// Set before its first offer, for good.
  Signals* ticket = nullptr;
};

/// Seats that lie together, apart from their tickets, since a thread that has just woken pays for
/// each line and page that it touches. The alignment lets a seat find the rest.
struct alignas(32 * sizeof(Seat)) Seats {
  /// One that looks vacant, or null.
  [[gnu::always_inline]] Seat* find_vacant() noexcept {
    Seat* first = suggested.load(std::memory_order_relaxed);
    if (first == nullptr) return nullptr;
    if (first->turns.load(std::memory_order_relaxed) % 2 == 0) [[likely]]
      return first;
    for (Seat& seat : all) {
      const std::uint64_t turns = seat.turns.load(std::memory_order_relaxed);
      if (turns % 2 == 0) return &seat;
      // It is the next to be offered.
      if (turns == Seat::unused) break;
    }
    return nullptr;
  }

  /// These two are called with their shard held.
  void note_offer() noexcept { ++offers; }
  void note_recall() noexcept {
    // The flood that follows a shortage should not search the seats of those that run.
    if (--offers == 0) suggested.store(nullptr, std::memory_order_relaxed);
  }

  /// The last to be put back, or null after the last recall. A hint; publishes nothing.
  Atomic<Seat*> suggested{nullptr};
  int offers = 0;
  /// Their number bounds the time that a search or a recall takes.
  std::array<Seat, 31> all;
};

/// One processor's, by whether the priority is negative.
using SeatRow = std::array<Seats, 2>;

/// Only for a seat in a row.
inline Seats& seats_around(Seat& seat) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(&seat) & ~(alignof(Seats) - 1);
  return *reinterpret_cast<Seats*>(start);  // NOLINT(performance-no-int-to-ptr)
}

inline void Seat::suggest() noexcept { change(seats_around(*this).suggested, this); }

}  // namespace laneway::detail
