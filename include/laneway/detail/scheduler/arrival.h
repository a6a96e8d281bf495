#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>

#include "laneway/detail/scheduler/waiting.h"

namespace laneway::detail {

/// How a query is asking.
struct Terms {
  [[nodiscard]] bool may_wait() const noexcept { return sleeper != nullptr || waiter != nullptr; }

  [[nodiscard]] bool has_run() const noexcept { return yielded != nullptr || paused != nullptr; }

  /// Where it waits, if it may. At most one is set.
  Lazy<Sleeper>* sleeper = nullptr;
  Waiter* waiter = nullptr;
  /// Set if it is running, and gives this slot up as it queues again.
  Slot* yielded = nullptr;
  /// Set if it is running, and queues again while its holder keeps the slot.
  Ticket* paused = nullptr;
  /// Set if it starts whatever the limits say, to how long it has been running elsewhere.
  std::optional<Duration> forced_at_age{};
};

/// The second way in: under the lock, where a query is admitted, queued or refused by exact counts.
class Arrival {
 public:
  /// `answer` stays empty if the query is queued.
  Arrival(Transaction& txn, const Query& query, const Terms& terms, Slot& answer) noexcept
      : txn_(txn), books_(txn.books), query_(query), terms_(terms), answer_(answer) {}

  /// `first_path` is as much of it as is known, and `no_path` says why if that is not all. With
  /// `may_come_again`, false if it has recalled loans that were in its way, and is still undecided.
  bool decide(Path& first_path, int priority, const Rejection* no_path = nullptr,
              bool may_come_again = false) {
    if (!prepare(first_path, priority, no_path)) return true;
    if (may_dispatch()) settle();
    Queue& queue = txn_.ledger.queue;
    secure(txn_, request_);
    if (queue.has_claims()) take_rank();
    const Obstacle obstacle = queue.obstacle_for(request_, txn_.now, terms_.may_wait());
    if (obstacle && !books_.loans.empty() &&
        recall_loans(txn_, [&](const Node& limit) { return &limit == obstacle.node; }) &&
        may_come_again) {
      return false;
    }
    request_.is_forced = obstacle && terms_.forced_at_age;
    if (obstacle) Ledger::note_shortage(*obstacle.node);
    obstacle && !request_.is_forced ? wait_or_refuse(obstacle) : admit();
    if (!is_queued_)
      txn_.ledger.note_room(*request_.path, obstacle.node, !books_.leases.is_watched());
    return true;
  }

 private:
  // Works out its path and its demand. False if it has been answered.
  bool prepare(Path& first_path, int priority, const Rejection* no_path) {
    request_.path = &first_path;
    request_.priority = priority;
    request_.demand = demand_of(query_);
    request_.takes_grant = query_.memory == Bytes();
    if (is_sorted_into(query_, first_path.length()) && terms_.paused == nullptr &&
        no_path == nullptr && txn_.ledger.tree.specs().lane_for(Length::lengthy) != nullptr) {
      request_.path = &second_thoughts(txn_, first_path, query_, priority);
    }
    if (terms_.has_run()) {
      if (!step_aside()) {
        refuse(cancellation());
        return false;
      }
    } else if (!books_.watch_list.empty() && no_path == nullptr && !query_.bypass &&
               terms_.forced_at_age <= Duration()) {
      if (!pass_quarantine()) return false;
    }
    Path& path = *request_.path;
    if (books_.tuner.is_on() && no_path == nullptr) {
      books_.tuner.on_entry(path, query_.fingerprint, txn_.now);
      // One that has overrun is not like the rest of its shape.
      const bool is_typical = ticket_ == nullptr || !ticket_->watch.has_overrun;
      forecast_ = books_.tuner.classify(request_, is_typical ? query_.fingerprint : 0);
    }
    if (request_.takes_grant)
      request_.demand.memory = grant_for(txn_, request_, query_.fingerprint);

    const bool is_exempt = query_.bypass || terms_.has_run() || terms_.forced_at_age;
    if (books_.state == State::closed || (books_.state == State::draining && !is_exempt)) {
      refuse({Reason::closed, LimitKind::total, ""});
    } else if (query_.bypass) {
      if (ticket_ == nullptr) ++path.tally.outcomes.bypassed;
      admit_past_limits();
    } else if (no_path != nullptr) {
      refuse(*no_path);
    } else {
      return true;
    }
    return false;
  }

  // A limit may have risen as the query came to it, and that room is the waiters' first.
  void settle() {
    if (txn_.ledger.is_unsettled) dispatch(txn_);
  }

  // One that is refused in another lane stays where it was, so nobody may have its slot there yet.
  [[nodiscard]] bool may_dispatch() const noexcept {
    return terms_.paused == nullptr || request_.path == terms_.paused->path;
  }

  // Gives back the room of a query that yields, and returns whether it may go on. It queues in the
  // same transaction, so that no cancel or drain finds it gone.
  [[gnu::noinline]] bool step_aside() {
    request_.footing = Footing::resumed;
    Ticket& ticket = terms_.paused != nullptr ? *terms_.paused
                                              : ticket_of(SlotAccess::take_seat(*terms_.yielded));
    const bool goes_on = !ticket.is_cancelled.load(std::memory_order_relaxed);
    txn_.ledger.adopt_own(ticket, txn_.now);
    if (ticket.is_governed()) {
      bill(txn_, ticket);
      carry_over(ticket.watch);
      settle();
    }
    // Its subqueries keep the record, and the room.
    if (terms_.paused == nullptr && !ticket.leave()) {
      if (ticket.is_governed()) history_ = std::make_unique<History>(ticket.watch);
      return goes_on;
    }

    ticket_ = &ticket;
    txn_.books.patrol.dismiss(ticket);
    ticket.watch.turn = Watch::Turn::none;
    if (terms_.paused == nullptr) ticket.watch.lowered_since_answer = 0;
    if (ticket.is_timed) ticket.ran_before = ticket.run_time(txn_.now());
    ticket.has_extras = true;
    ticket.stage = Ticket::Stage::waiting;
    give_back(txn_, ticket);
    ticket.bypasses = false;
    txn_.ledger.tree.tidy(ticket.path->group);
    if (ticket.label.empty() && !query_.id.empty()) name_late(ticket);
    if (may_dispatch()) dispatch(txn_);
    return goes_on;
  }

  // What rules have done to it lasts. In a lane that it was moved to, it is a newcomer once.
  void carry_over(const Watch& watch) {
    if (watch.turn == Watch::Turn::moved) request_.footing = Footing::newcomer;
    latest_start_ = std::min(latest_start_, watch.deadline);
    request_.path = &path_in_lane(txn_, *request_.path, watch.moved_to);
    if (terms_.paused == nullptr) {
      request_.priority = lowered(request_.priority, watch.lowered_by);
    } else if (request_.path != terms_.paused->path) {
      pin_path(*terms_.paused);
    }
  }

  // False if it has been answered.
  [[gnu::noinline]] bool pass_quarantine() {
    const Quarantine* entry = watch_list(txn_).find(query_.fingerprint);
    if (entry == nullptr) return true;
    if (entry->action == RuleAction::cancel) {
      if (entry->until != never) expected_wait_ = entry->until - txn_.now();
      refuse({Reason::quarantined, LimitKind::total, entry->cause});
      return false;
    }
    if (books_.shadow) return true;
    if (entry->action == RuleAction::move) {
      request_.path = &path_in_lane(txn_, *request_.path, entry->lane);
      history_ = std::make_unique<History>(History{.moved_to = entry->lane});
    } else if (entry->action == RuleAction::lower_priority) {
      request_.priority = lowered(request_.priority, entry->adjustment);
      history_ = std::make_unique<History>(History{.lowered_by = entry->adjustment});
    }
    return true;
  }

  void name_late(Ticket& ticket) {
    ticket.label.set(query_.id, query_.user);
    if (ticket.home == nullptr) {
      books_.ids.add(ticket);
    } else {
      const ShardLock shard(*ticket.home);
      ticket.home->tickets.note_id(ticket, query_.id);
    }
    if (!std::exchange(ticket.is_timed, true)) ticket.started = txn_.now();
  }

  // A guarantee ranks a query by how much of it is in use, so that has to be known.
  void take_rank() {
    if (request_.rank.arrival != 0) return;
    txn_.ledger.queue.give_rank(request_, txn_.now());
    if (!request_.path->traits.has(Trait::guarantee)) return;
    for (Node* node : request_.path->nodes) {
      if (node->guarantee.slots > 0) txn_.ledger.shut(*node, txn_.now);
    }
  }

  Ticket& ticket() {
    if (ticket_ != nullptr) return *ticket_;
    ticket_ = &ticket_for(txn_, query_);
    if (history_) inherit(*ticket_);
    return *ticket_;
  }

  [[gnu::noinline]] void inherit(Ticket& ticket) {
    static_cast<History&>(ticket.watch) = std::move(*history_);
    ticket.watch.used.cpu.store(std::max<std::int64_t>(ticket.watch.billed_cpu, 0),
                                std::memory_order_relaxed);
    ticket.become_governed(txn_.now);
  }

  void admit() {
    charge(txn_, request_, ticket_);
    hand_over();
  }

  [[gnu::noinline]] void admit_past_limits() {
    ticket().bypasses = ticket().has_extras = true;
    ++request_.path->bypassing;
    ++books_.bypassing;
    hand_over();
  }

  void hand_over() {
    start(txn_, ticket(), request_, {}, terms_.forced_at_age);
    begin_governing(txn_, ticket());
    give_to(answer_, ticket(), request_.priority);
  }

  [[gnu::noinline]] void refuse(const Rejection& rejection) {
    if (books_.shadow && books_.state == State::open && rejection.reason() != Reason::cancelled) {
      if (ticket_ == nullptr) ++request_.path->tally.outcomes.shadow_refused[rejection.reason()];
      return admit_past_limits();
    }
    SlotAccess::refuse(answer_, with_retry_after(rejection, expected_wait_));
    note_refusal(txn_, request_, ticket_, query_, {}, answer_.rejection());
  }

  void wait_or_refuse(const Obstacle& obstacle) {
    if (const auto oversize = find_oversize(*request_.path, request_.demand))
      return refuse(*oversize);
    if (!request_.path->traits.has(Trait::leased)) return queue_or_refuse(obstacle);

    LeasedLimits& leases = books_.leases;
    if (const auto refusal = leases.vet(request_, terms_.may_wait(), txn_.now)) {
      return refuse(*refusal);
    }
    queue_or_refuse(obstacle);
    if (leases.note_shortage(request_, is_queued_, txn_.steady_time())) wake_coordinator(txn_);
  }

  void queue_or_refuse(const Obstacle& obstacle) {
    const bool has_yielded = request_.footing == Footing::resumed;
    Node& node = *obstacle.node;
    if (forecast_ || obstacle.is_gate()) {
      expected_wait_ = expected_wait(txn_, request_, forecast_.value_or(Forecast()).mean, obstacle);
    }
    if (!terms_.may_wait() || (node.rejects && !has_yielded)) {
      if (!node.is_open && is_saturated(node) && !obstacle.is_gate()) {
        node.pool.post_notice(obstacle.fullness());
      }
      return refuse(obstacle.explain(txn_.now));
    }

    take_rank();
    if (!has_yielded && !find_place()) return;
    Duration timeout = query_.timeout.duration();
    for (const Node* limit : request_.path->nodes)
      timeout = std::min(timeout, limit->queue_timeout);
    if (timeout <= Duration() || latest_start_ <= txn_.now()) {
      return refuse(obstacle.explain_timeout());
    }
    TimePoint deadline = std::min(saturating_add(txn_.now(), timeout), latest_start_);
    if (forecast_ && books_.tuner.refuses_late() && !has_yielded) {
      deadline = std::min(deadline, Tuner::latest_start(latest_start_, *forecast_));
      const TimePoint start = saturating_add(txn_.now(), expected_wait_.value_or(Duration()));
      if (deadline != never && start >= deadline) return refuse(obstacle.blame(Reason::too_late));
    }

    if (books_.shadow && books_.state != State::paused) {
      if (!has_yielded) ++request_.path->tally.outcomes.shadow_queued;
      return admit();
    }
    const bool needs_timer = deadline != never || request_.path->traits.has(Trait::metered);
    if (terms_.waiter != nullptr && needs_timer && !books_.parking.start_timer()) {
      return refuse({Reason::queue_full, LimitKind::total, "", {Resource::threads}});
    }
    enqueue(obstacle, deadline, timeout);
  }

  // Finds the waiters that would give way to it, or else refuses it.
  bool find_place() {
    Node& total = txn_.ledger.total();
    for (Node* node : request_.path->nodes) {
      // In shadow mode, those that would be waiting are the ones running past the limit.
      const std::int64_t waiting =
          books_.shadow ? std::max(node->used.slots - node->capacity.slots, node->waiting)
                        : node->waiting;
      if (waiting >= node->queue_capacity && !Tuner::stretches_queue(*node) &&
          !displace(*node, {Resource::queue, waiting, node->queue_capacity})) {
        return false;
      }
    }
    const std::optional<std::int64_t> pool = txn_.core.handler_threads;
    if (!pool || terms_.sleeper == nullptr || books_.shadow) return true;
    const std::int64_t taken =
        books_.parking.blocked_threads() + total.used.queries - books_.loans.count_at(total);
    const std::int64_t most = *pool - std::max<std::int64_t>(*pool / 8, 1);
    return taken < most || displace(total, {Resource::threads, taken, most});
  }

  [[gnu::noinline]] bool displace(const Node& full, const Fullness& fullness) {
    const bool needs_thread = fullness.resource == Resource::threads;
    const auto makes_room = [&](const Queued& waiter) {
      return waiter.path->passes_through(full) && (!needs_thread || waiter.blocks_thread);
    };
    for (const Victim& victim : victims_) {
      if (makes_room(*victim.waiter)) return true;
    }
    const bool may_displace =
        needs_thread || books_.plan->config.when_queue_full == WhenQueueFull::displace;
    if (may_displace) {
      const Queue& queue = txn_.ledger.queue;
      if (Queued* waiter = queue.displaced_by(request_, full, fullness.resource, txn_.now)) {
        victims_.push_back({waiter, &full, fullness});
        return true;
      }
      if (!needs_thread && queue.owes_a_place(request_, full)) return true;
    }
    refuse({Reason::queue_full, full.kind, full.short_name, fullness});
    return false;
  }

  void enqueue(const Obstacle& obstacle, TimePoint deadline, Duration timeout) {
    for (const auto& [waiter, full, fullness] : victims_) {
      turn_away(txn_, *waiter, {Reason::queue_full, full->kind, full->short_name, fullness});
    }
    Sleeper* sleeper = terms_.sleeper != nullptr ? &terms_.sleeper->get() : nullptr;
    if (sleeper == nullptr && terms_.waiter->core_.get() != &txn_.core) {
      // The scheduler that it last waited in may go with it, and destroy host code.
      if (auto last = std::exchange(terms_.waiter->core_, txn_.core.shared_from_this())) {
        txn_.outbox.errands().references.push_back(std::move(last));
      }
    }
    Wait& wait = sleeper != nullptr ? static_cast<Wait&>(*sleeper) : *terms_.waiter;
    if (sleeper == nullptr && Deliveries::is_calling_back(wait)) *wait.decided.moved_on = true;
    Queued& waiter = *new (&wait.queued) Queued(request_, txn_.now(), deadline);
    waiter.wait = &wait;
    waiter.blocks_thread = sleeper != nullptr;
    if (ticket_ != nullptr || !query_.id.empty() || query_.fingerprint != 0 || forecast_ ||
        history_ || txn_.core.is_observed) {
      waiter.ticket = &ticket();
      waiter.ticket->stage = Ticket::Stage::waiting;
      waiter.ticket->wait = &wait;
      if (forecast_) waiter.ticket->forecast = forecast_->mean;
    }
    wait.state.store(Wait::is_queued, std::memory_order_release);
    txn_.ledger.queue.add(waiter, timeout, txn_.now);
    books_.tuner.on_enqueue(waiter, obstacle);
    is_queued_ = true;

    Parking& parking = books_.parking;
    if (sleeper != nullptr) {
      sleeper->core = txn_.core.shared_from_this();
      parking.park(*sleeper, txn_.ledger.total().waiting, txn_.ledger.next_opening());
    } else {
      parking.park_callback();
    }
    if (sleeper == nullptr || parking.has_host_timer()) parking.set_alarm(deadline, txn_.outbox);
    if (ticket_ != nullptr && ticket_->has_started) return;
    ++request_.path->tally.outcomes.queued;
    if (txn_.core.is_observed) {
      report(txn_,
             event_of(Event::Kind::queued, *request_.path, request_.priority, query_, txn_.now()));
    }
  }

  struct Victim {
    Queued* waiter;
    const Node* full;
    Fullness fullness;
  };

  Transaction& txn_;
  Books& books_;
  const Query& query_;
  const Terms& terms_;
  Slot& answer_;
  Request request_;
  Ticket* ticket_ = nullptr;
  /// For its new ticket.
  std::unique_ptr<History> history_;
  TimePoint latest_start_ = query_.deadline;
  bool is_queued_ = false;
  /// Set if the tuner is on.
  std::optional<Forecast> forecast_;
  std::optional<Duration> expected_wait_;
  absl::InlinedVector<Victim, 2> victims_;
};

}  // namespace laneway::detail
