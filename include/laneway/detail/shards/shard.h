#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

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
  Shard(Core& core, SeatRow& row) noexcept : tickets(core, this), row_(row) {}

  bool try_lock() noexcept { return !is_held_.exchange(true, std::memory_order_acquire); }
  void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

  /// Waits for a holder that is running, and not for one that has been preempted.
  bool try_lock_briefly() noexcept { return try_lock() || spin(); }

  /// Only under the scheduler's lock.
  void lock() noexcept {
    for (int attempts = 0; !try_lock();) {
      do {
        platform::back_off(attempts++);
      } while (is_held_.load(std::memory_order_relaxed));
    }
  }

  /// Call when it gets a route, so that the first query to find credit on that allocates nothing.
  void stock_up(bool with_seats) {
    tickets.put_back(tickets.take());
    if (!with_seats) return;
    for (const bool is_negative : {false, true}) spare_seat(is_negative);
  }

  /// A ticket for the caller to charge and then `offer`, or null if no seat is unused.
  Ticket* spare_seat(bool is_negative) {
    for (Seat& seat : row_[is_negative ? 1 : 0].all) {
      if (seat.turns.load(std::memory_order_relaxed) != Seat::unused) continue;
      if (seat.ticket == nullptr) tickets.make().move_to(seat);
      return &ticket_of(&seat);
    }
    return nullptr;
  }

  /// Offers its seat, as taken, to the queries that cost less than `cost_bits`.
  void offer(Ticket& ticket, std::uint64_t cost_bits) const noexcept {
    Seat& seat = *ticket.seat;
    ticket.is_offered = true;
    seats_around(seat).note_offer();
    (is_tuned ? seat.tuned_offer : seat.portable_offer).store(cost_bits, std::memory_order_relaxed);
    // It never repeats a value, which a query from an earlier offer might be about to swap.
    seat.turns.store(ticket.counted_turns += 2, std::memory_order_release);
  }

  /// Counts the queries that have taken a seat on offer. Returns whether one has it now.
  static bool count_turns(Ticket& ticket, std::uint64_t turns) noexcept {
    const std::uint64_t takes = (turns - ticket.counted_turns) / 2;
    ticket.counted_turns += 2 * takes;
    ticket.route.load(std::memory_order_relaxed)->admitted += takes;
    return turns % 2 == 1;
  }

  /// The last step of a recall. Returns whether a query has the seat.
  static bool take_back(Ticket& ticket) noexcept {
    ticket.is_offered = false;
    seats_around(*ticket.seat).note_recall();
    return count_turns(ticket,
                       ticket.seat->turns.exchange(Seat::recalled, std::memory_order_acquire));
  }

  /// The same for the caller's own query, which needs no restart.
  static void take_back_own(Ticket& ticket) noexcept {
    if (!ticket.is_offered) [[likely]]
      return;
    // The next offer may be in the other form, and no seat may be open to both.
    ticket.seat->end_offer();
    take_back(ticket);
  }

  template <class Visit>
  void for_each_offered(Visit visit) {
    for (Seats& seats : row_) {
      for (Seat& seat : seats.all) {
        if (seat.ticket == nullptr) break;
        if (Ticket& ticket = ticket_of(&seat); ticket.is_offered) visit(ticket);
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
    if (ticket.seat == &ticket.own_seat) [[likely]]
      return tickets.put_back(ticket);
    ticket.seat->turns.store(Seat::unused, std::memory_order_relaxed);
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
};

}  // namespace laneway::detail
