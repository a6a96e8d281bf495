#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

#include "laneway/detail/rules/thread_cpu.h"
#include "laneway/detail/rules/time_slice.h"
#include "laneway/detail/scheduler/arrival.h"
#include "laneway/detail/scheduler/holder.h"

// The checkpoints of a query that is under rules, quotas or caps.
namespace laneway::detail {

/// No thread can have used more on a query than the query's age.
inline void add_cpu(Ticket& ticket, Duration used) {
  const Duration age = std::max(ticket.core.now() - ticket.started, Duration());
  ticket.watch.used.cpu.fetch_add(std::min(used, age).count(), std::memory_order_relaxed);
}

inline void measure_cpu(Ticket& ticket, const Usage& usage) {
  const Flags<Duty> duties = ticket.watch.duties.load(std::memory_order_relaxed);
  if (!duties.has(Duty::measure_cpu) && !duties.has(Duty::sample_cpu)) return;
  ThreadCpu& thread = ThreadCpu::here();
  Atomic<std::int64_t>& used = ticket.watch.used.cpu;
  if (usage.cpu_time) {
    thread.stop_measuring();
  } else if (!duties.has(Duty::measure_cpu) &&
             (!thread.is_running(&ticket) || used.load(std::memory_order_relaxed) == 0)) {
    // What the thread did before may have been anyone's, and would make a quick query overrun.
    thread.switch_to(&ticket);
    used.fetch_add(1, std::memory_order_relaxed);
  } else if (!thread.is_running(&ticket) || thread.reading.is_due()) {
    add_cpu(ticket, thread.switch_to(&ticket));
  }
}

/// Bills the query, and fires the rules that it has broken.
inline void review(Ticket& ticket) {
  Transaction txn(ticket.core);
  txn.ledger.adopt_own(ticket, txn.now);
  if (ticket.stage != Ticket::Stage::running) return;
  if (const Duration pause = bill(txn, ticket); pause > Duration()) {
    ticket.watch.paused_until.store(saturating_add(txn.now(), pause), std::memory_order_relaxed);
  }
  govern(txn, ticket);
}

/// Lets the long lane's limit hear how much of a sorted query's time has gone on computing. Only a
/// figure from the host will do: one that is sampled leaves out stretches, as if they were sleep.
inline void look(Ticket& ticket) {
  const Duration age = ticket.core.now() - ticket.started;
  if (age < ticket.watch.next_look.load(std::memory_order_relaxed)) return;
  ticket.watch.next_look.store(4 * std::min(age, Duration::max() / 4), std::memory_order_relaxed);
  Transaction txn(ticket.core);
  txn.ledger.adopt_own(ticket, txn.now);
  if (ticket.stage == Ticket::Stage::running && sorted_as(txn, ticket, *ticket.path)) {
    txn.books.tuner.on_look(ticket, txn.now);
  }
}

/// Whether noting its usage is all that a checkpoint has to do.
inline bool is_uneventful(Ticket& ticket, const Usage& usage) noexcept {
  Watch& watch = ticket.watch;
  return !watch.duties.load(std::memory_order_relaxed).any() &&
         !ticket.is_cancelled.load(std::memory_order_relaxed) && watch.note(usage);
}

inline Advice advise(Ticket& ticket, const Usage& usage) {
  using Step = Advice::Step;
  Watch& watch = ticket.watch;
  // What it used before it was stopped is still billed.
  if (ticket.is_governed()) {
    watch.note(usage);
    measure_cpu(ticket, usage);
  }
  if (ticket.is_cancelled.load(std::memory_order_relaxed)) return {Step::stop};
  if (usage.cpu_time && watch.duties.load(std::memory_order_relaxed).has(Duty::sample_cpu)) {
    look(ticket);
  }
  if (watch.is_past_alert(watch.use())) {
    review(ticket);
    if (ticket.is_cancelled.load(std::memory_order_relaxed)) return {Step::stop};
  }
  const Flags<Duty> duties = watch.duties.load(std::memory_order_relaxed);
  // Its room cannot be given back while subqueries run in it.
  if (duties.has(Duty::wait_turn) && (ticket.subqueries.load(std::memory_order_relaxed) == 0 ||
                                      watch.is_waiting_turn.load(std::memory_order_relaxed) == 1)) {
    return {Step::yield};
  }
  if (duties.has(Duty::pause)) {
    const TimePoint until = watch.paused_until.load(std::memory_order_relaxed);
    if (const TimePoint now = ticket.core.now(); until > now) return {Step::pause, until - now};
  }
  // A clock of the host's need not keep pace with the processor's, by which this is throttled.
  const bool gives_way =
      watch.gives_way() && (ticket.core.clock || ThreadCpu::here().giving_way.is_due());
  return {gives_way ? Step::give_way : Step::go_on};
}

/// Queues a query again without its holder's letting go. If it is refused, it is told to stop.
inline void wait_turn(Ticket& ticket, int priority) {
  Core& core = ticket.core;
  Atomic<std::uint32_t>& is_waiting = ticket.watch.is_waiting_turn;
  if (is_waiting.exchange(1, std::memory_order_acquire) == 1) {
    // The thread that waits for them all wakes only one, so the others look again.
    return platform::wait_on(is_waiting, 1, std::chrono::milliseconds(1));
  }
  Lazy<Sleeper> sleeper;
  Slot same;
  {
    Transaction txn(core);
    if (ticket.watch.turn != Watch::Turn::none && txn.books.state != State::closed) {
      const Demand& demand = ticket.demand;
      const Query query{.cost = ticket.cost,
                        .slots = static_cast<int>(demand.slots),
                        .memory = Bytes(demand.memory),
                        .fingerprint = ticket.fingerprint};
      const Terms terms{.sleeper = &sleeper, .paused = &ticket};
      txn.ledger.update(*ticket.path, txn.now);
      Arrival(txn, query, terms, same)
          .decide(*ticket.path, lowered(priority, ticket.watch.lowered_since_answer));
    } else if (ticket.stage == Ticket::Stage::running) {
      ticket.watch.turn = Watch::Turn::none;
      govern(txn, ticket);
    }
  }
  SlotAccess::take_seat(same);
  if (sleeper) {
    same = block(core, sleeper.get(), nullptr);
    SlotAccess::take_seat(same);
  }
  is_waiting.store(0, std::memory_order_release);
  platform::wake_one(&is_waiting);
}

/// A yield would give no room back while subqueries share the slot.
[[gnu::noinline]] inline Advice try_checkpoint(Ticket& ticket, const Usage& usage) {
  const Advice advice = advise(ticket, usage);
  const bool is_shared = ticket.subqueries.load(std::memory_order_relaxed) > 0;
  return advice.step == Advice::Step::yield && is_shared ? Advice() : advice;
}

/// Follows the advice. Returns whether the query may go on. `priority` is its slot's.
[[gnu::noinline]] inline bool checkpoint(Ticket& ticket, int priority, const Usage& usage) {
  using Step = Advice::Step;
  for (;;) {
    const Advice advice = advise(ticket, usage);
    switch (advice.step) {
      case Step::give_way:
        TimeSlice::here().lengthen();
        std::this_thread::yield();
        return true;
      case Step::pause:
        // In short sleeps, so that a cancel is noticed.
        std::this_thread::sleep_for(
            std::min<Duration>(advice.pause, std::chrono::milliseconds(10)));
        break;
      case Step::yield:
        wait_turn(ticket, priority);
        break;
      default:
        // A worker goes from one query to the next, and releases none.
        if (!ticket.watch.gives_way()) TimeSlice::here().restore();
        return advice.step == Step::go_on;
    }
  }
}

/// Call on the thread that has asked for `slot`. `goes_on` is for a yield or a subquery.
inline void begin_measuring(const Slot& slot, bool goes_on) noexcept {
  const Ticket* ticket = slot ? &ticket_of(slot) : nullptr;
  if (ticket != nullptr && ticket->is_governed() &&
      ticket->watch.duties.load(std::memory_order_relaxed).has(Duty::measure_cpu)) {
    ThreadCpu& thread = ThreadCpu::here();
    if (!goes_on || !thread.is_running(ticket)) thread.switch_to(ticket);
  }
}

/// Call on the thread that gives a slot back.
[[gnu::noinline]] inline void leave_thread(Ticket& ticket) noexcept {
  ThreadCpu& thread = ThreadCpu::here();
  TimeSlice::here().restore();
  const bool goes_on = ticket.subqueries.load(std::memory_order_relaxed) > 0;
  if (thread.is_running(&ticket)) add_cpu(ticket, thread.switch_to(goes_on ? &ticket : nullptr));
}

inline void stop_at(Ticket& ticket, TimePoint deadline) {
  Core& core = ticket.core;
  const auto note_deadline = [&](Now& now) {
    if (!ticket.is_governed()) ticket.watch.set_alerts({});
    ticket.watch.deadline = std::min(ticket.watch.deadline, deadline);
    ticket.become_governed(now);
  };
  ticket.seat->end_offer();
  if (ticket.route.load(std::memory_order_relaxed) != nullptr) {
    const TimePoint time = core.host_time();
    const ShardLock shard = Shards::try_hold(*ticket.home);
    // The next round of the shards will find it in time.
    if (shard && ticket.route.load(std::memory_order_relaxed) != nullptr && !ticket.is_offered &&
        deadline >= core.next_round.load(std::memory_order_relaxed)) {
      Now now(ticket.home->ticker, time);
      return note_deadline(now);
    }
  }
  Transaction txn(core);
  txn.ledger.adopt_own(ticket, txn.now);
  note_deadline(txn.now);
  if (ticket.stage == Ticket::Stage::running) begin_governing(txn, ticket);
}

inline Rejection stop_reason_of(Ticket& ticket) noexcept {
  return with_ticket(ticket, [&ticket] {
    return ticket.is_cancelled.load(std::memory_order_relaxed) ? ticket.stop_reason : Rejection();
  });
}

}  // namespace laneway::detail
