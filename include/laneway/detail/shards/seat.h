#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/restartable.h"

namespace laneway::detail {

/// What a `Slot` points to: the part of a `Ticket` that inline code needs.
///
/// A plain query leaves nothing to record, so its ticket may be offered to its processor as a seat.
/// That stays charged between queries, which take it and put it back by adding one to `turns`: in a
/// restartable sequence or, in the portable form, by compare-and-swap. To recall a seat, the
/// scheduler ends the offer, restarts all sequences and swaps `turns` for `recalled`. What it finds
/// there says whether a query has the seat, whose release will then go the ordinary way.
struct Seat {
  static constexpr std::uint64_t recalled = ~std::uint64_t{0};

  /// Numbers that are not negative keep their order as bits, and any other comes after infinity.
  static constexpr std::uint64_t bits_of(double cost) noexcept {
    return std::bit_cast<std::uint64_t>(cost);
  }

  bool take(std::uint32_t here, double cost) noexcept {
    return restartable::increment_even(turns, here, bits_of(cost), tuned_offer);
  }

  bool put_back() noexcept {
    if (tuned_offer.load(std::memory_order_relaxed) == 0) return false;
    // The next query looks here first, so that a few seats serve and stay in the cache. That is no
    // gain from another processor, and after the increment the scheduler may be gone.
    if (restartable::current_cpu() == cpu && ring_start->load(std::memory_order_relaxed) != this) {
      ring_start->store(this, std::memory_order_release);
    }
    return restartable::increment(turns, tuned_offer);
  }

  bool take_portably(double cost) noexcept {
    std::uint64_t seen = turns.load(std::memory_order_acquire);
    return seen % 2 == 0 && bits_of(cost) < portable_offer.load(std::memory_order_relaxed) &&
           turns.compare_exchange_strong(seen, seen + 1, std::memory_order_acquire);
  }

  bool put_back_portably() noexcept {
    if (portable_offer.load(std::memory_order_relaxed) == 0) return false;
    std::uint64_t seen = turns.load(std::memory_order_relaxed);
    return seen != recalled &&
           turns.compare_exchange_strong(seen, seen + 1, std::memory_order_release);
  }

  /// Whether a checkpoint has nothing to do.
  [[nodiscard]] bool is_unwatched() const noexcept {
    return !is_cancelled.load(std::memory_order_relaxed) && !is_governed();
  }

  [[nodiscard]] bool is_governed() const noexcept {
    return has_watch.load(std::memory_order_acquire);
  }

  /// The query that has the seat can do this by itself, and needs no restart.
  void end_offer() noexcept {
    tuned_offer.store(0, std::memory_order_relaxed);
    portable_offer.store(0, std::memory_order_relaxed);
  }

  /// Even while it is vacant. It publishes one query's work to the next, or to the recall.
  Atomic<std::uint64_t> turns{recalled};
  /// While it is on offer, one of these is the `bits_of` the least cost that may not take it.
  Atomic<std::uint64_t> tuned_offer{0};
  Atomic<std::uint64_t> portable_offer{0};
  /// The seats of one processor and one sign of priority form a ring. Publishes that seat.
  Atomic<Seat*> next_in_ring{this};
  /// Its place in `SeatRow::first`, and whose row that is. They are set before the first offer.
  Atomic<Seat*>* ring_start = nullptr;
  std::uint32_t cpu = 0;
  /// Read by `Slot::cancelled`; publishes nothing else.
  Atomic<bool> is_cancelled{false};
  /// Read by `teaches`; publishes nothing else.
  Atomic<bool> has_failed{false};
  /// It is under rules, quotas or caps. Publishes `Ticket::started` to its checkpoints.
  Atomic<bool> has_watch{false};
};

/// Where the queries on one processor look for a seat, by whether their priority is negative.
struct alignas(64) SeatRow {
  /// A hint: it may be null, or a seat that is no longer on offer. Publishes that seat.
  std::array<Atomic<Seat*>, 2> first{};
  std::uint32_t cpu = 0;
};

/// Takes the first vacant seat of the next few in a ring, and makes it the first.
template <int MostTries, class Take>
[[gnu::always_inline]] inline Seat* find_seat(Atomic<Seat*>& first, Take take) noexcept {
  Seat* seat = first.load(std::memory_order_acquire);
  if (seat == nullptr) return nullptr;
  if (take(*seat)) [[likely]]
    return seat;
  for (int tries = 1; tries < MostTries; ++tries) {
    seat = seat->next_in_ring.load(std::memory_order_acquire);
    if (!take(*seat)) continue;
    first.store(seat, std::memory_order_release);
    return seat;
  }
  return nullptr;
}

}  // namespace laneway::detail
