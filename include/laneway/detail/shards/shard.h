#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "laneway/detail/base/now.h"
#include "laneway/detail/limits/node.h"
#include "laneway/detail/rules/watch_list.h"
#include "laneway/detail/shards/directory.h"
#include "laneway/observer.h"

namespace laneway::detail {

/// One processor's part of a scheduler: the queries that it has admitted at once, and what it needs
/// to admit more. Whoever holds it may use all of it, from any processor.
///
/// Queries only try to hold it, and go to the scheduler's lock if they cannot. So the only thread
/// that ever waits for a shard is the one with that lock, and letting go is a plain store.
class alignas(64) Shard {
 public:
  /// Per ring. It bounds the time that a recall takes.
  static constexpr std::size_t most_seats = 32;

  Shard(Core& core, SeatRow& row) noexcept : tickets(core, this), row_(row) {}

  bool try_lock() noexcept { return !is_held_.exchange(true, std::memory_order_acquire); }
  void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

  /// Waits for a holder that is running, and not for one that has been preempted.
  bool try_lock_briefly() noexcept { return try_lock() || spin(); }

  /// Only under the scheduler's lock.
  void lock() noexcept {
    for (int attempts = 0; !try_lock_briefly(); ++attempts) platform::back_off(attempts);
  }

  /// Call when it gets a route, so that the first query to find credit on that allocates nothing.
  void stock_up(bool with_seats) {
    tickets.put_back(tickets.take());
    for (const bool is_negative : {false, true}) {
      if (Ticket* seat = with_seats ? spare_seat(is_negative) : nullptr) recycle(*seat);
    }
  }

  /// A seat for the caller to charge and then `offer`, or null if the ring is full.
  Ticket* spare_seat(bool is_negative) {
    const std::uint8_t sign = is_negative ? 1 : 0;
    Ring& ring = rings_[sign];
    if (ring.spare != nullptr) return std::exchange(ring.spare, ring.spare->next_spare);
    if (ring.seats.size() == most_seats) return nullptr;
    Ticket& seat = tickets.make();
    seat.ring = sign;
    seat.ring_start = &row_.first[sign];
    seat.cpu = row_.cpu;
    if (!ring.seats.empty()) {
      seat.next_in_ring.store(ring.seats.front(), std::memory_order_relaxed);
      ring.seats.back()->next_in_ring.store(&seat, std::memory_order_release);
    }
    return ring.seats.emplace_back(&seat);
  }

  /// Offers a seat, as taken, to the queries that cost less than `cost_bits`.
  void offer(Ticket& seat, std::uint64_t cost_bits) noexcept {
    seat.is_offered = true;
    (is_tuned ? seat.tuned_offer : seat.portable_offer).store(cost_bits, std::memory_order_relaxed);
    // It never repeats a value, which a query from an earlier offer might be about to swap.
    seat.turns.store(seat.counted_turns += 2, std::memory_order_release);
    row_.first[*seat.ring].store(&seat, std::memory_order_release);
  }

  /// Counts the queries that have taken a seat on offer. Returns whether one has it now.
  static bool count_turns(Ticket& seat, std::uint64_t turns) noexcept {
    const std::uint64_t takes = (turns - seat.counted_turns) / 2;
    seat.counted_turns += 2 * takes;
    seat.route.load(std::memory_order_relaxed)->admitted += takes;
    return turns % 2 == 1;
  }

  /// The last step of a recall. Returns whether a query has the seat.
  bool take_back(Ticket& seat) noexcept {
    seat.is_offered = false;
    Atomic<Seat*>& first = row_.first[*seat.ring];
    if (first.load(std::memory_order_relaxed) == &seat)
      first.store(nullptr, std::memory_order_relaxed);
    return count_turns(seat, seat.turns.exchange(Seat::recalled, std::memory_order_acquire));
  }

  template <class Visit>
  void for_each_offered(Visit visit) {
    for (Ring& ring : rings_) {
      for (Ticket* seat : ring.seats) {
        if (seat->is_offered) visit(*seat);
      }
    }
  }

  /// Under a flood it is the same again and again, and much quicker to copy than to make.
  const Rejection& refusal_by(const Node& node, const Fullness& slots) noexcept {
    const Fullness last = refusal_.fullness();
    if (refuser_ != node.serial || last.used != slots.used || last.capacity != slots.capacity) {
      refuser_ = node.serial;
      refusal_ = {Reason::full, node.kind, node.short_name, slots};
    }
    return refusal_;
  }

  /// Gives a ticket's credit back to the accounts of its route.
  void refund(Ticket& ticket, Route& route) noexcept {
    route.pay_in(cost_scale.credit_for(ticket.demand));
    leave_route(ticket);
  }

  static void leave_route(Ticket& ticket) noexcept {
    List<Ticket, OnRoute>::unlink(ticket);
    ticket.route.store(nullptr, std::memory_order_relaxed);
  }

  void recycle(Ticket& ticket) noexcept {
    ticket.clear();
    if (!ticket.ring) [[likely]] return tickets.put_back(ticket);
    ticket.next_spare = std::exchange(rings_[*ticket.ring].spare, &ticket);
  }

 private:
  /// `unlock` publishes everything in the shard to the next `try_lock`.
  Atomic<bool> is_held_{false};

 public:
  /// Whether seats are offered to restartable sequences.
  bool is_tuned = false;
  /// Null while every query has to take the scheduler's lock, and otherwise `latest_plan`.
  const Plan* plan = nullptr;
  /// These two have counts of their own, so that copying them writes to no shared memory.
  std::shared_ptr<const Plan> latest_plan;
  std::shared_ptr<const Observer> observer;
  CostScale cost_scale;
  /// Goes up when a path that was found here may have become the wrong one, or been freed. That
  /// takes the scheduler's lock too, so either is enough to read it.
  std::uint64_t generation = 0;
  TicketPool tickets;
  Directory directory;
  Ticker ticker;
  Suspects suspects;
  Samples samples;
  /// For its routes and accounts. Guarded by the scheduler's lock.
  Arena arena;

 private:
  struct Ring {
    absl::InlinedVector<Ticket*, 4> seats;
    Ticket* spare = nullptr;
  };

  [[gnu::noinline]] bool spin() noexcept {
    for (int looks = 0; looks < 64; ++looks) {
      platform::relax();
      if (!is_held_.load(std::memory_order_relaxed)) return try_lock();
    }
    return false;
  }

  std::uint64_t refuser_ = 0;
  Rejection refusal_;
  SeatRow& row_;
  std::array<Ring, 2> rings_;
};

}  // namespace laneway::detail
