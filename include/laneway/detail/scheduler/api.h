#pragma once

// The public classes, as thin fronts for the parts.

#include <unistd.h>

#include <utility>

#include "laneway/detail/base/linkage.h"
#include "laneway/detail/scheduler/admit.h"
#include "laneway/detail/scheduler/census.h"
#include "laneway/detail/scheduler/holder.h"
#include "laneway/detail/scheduler/lending.h"
#include "laneway/detail/scheduler/listings.h"
#include "laneway/detail/scheduler/reconfigure.h"
#include "laneway/detail/scheduler/saving.h"
#include "laneway/detail/shards/refusal.h"
#include "laneway/status.h"

namespace laneway {
namespace detail {

/// Null unless `slot` holds one of this scheduler's. Any other is released.
inline Slot* own_slot(const Core& core, Slot& slot) noexcept {
  if (slot && &ticket_of(slot).core != &core) slot.release();
  return slot ? &slot : nullptr;
}

inline absl::StatusOr<Name> handle_for(Core& core, LimitKind kind, std::string_view name) {
  const Transaction txn(core, Transaction::Kind::only_looks);
  const LimitSpecs& specs = txn.ledger.tree.specs();
  const LimitSpecs::ByName& declared = kind == LimitKind::lane ? specs.lanes : specs.groups;
  if (const auto found = declared.find(name);
      found == declared.end() || found->second->is_template) {
    return to_status(
        {kind == LimitKind::lane ? Reason::unknown_lane : Reason::unknown_group, kind, name});
  }
  return Name(*txn.books.handles.emplace(name).first);
}

}  // namespace detail

// Slot

LANEWAY_DEFINE Rejection& Slot::keep(const Rejection& rejection) noexcept {
  return detail::Refusal::take(rejection);
}

LANEWAY_DEFINE void Slot::forget(Rejection& kept) noexcept {
  static_cast<detail::Refusal&>(kept).give_back();
}

LANEWAY_DEFINE void Slot::release_slowly(detail::Seat& seat) noexcept { detail::release(seat); }

LANEWAY_DEFINE std::string_view Slot::lane() const noexcept {
  return *this ? detail::ticket_of(*this).path_for_holder().lane_name() : std::string_view();
}

LANEWAY_DEFINE std::string_view Slot::group() const noexcept {
  return *this ? std::string_view(detail::ticket_of(*this).path_for_holder().group.name)
               : std::string_view();
}

LANEWAY_DEFINE std::optional<std::string> Slot::attribute(std::string_view name) const {
  return *this ? detail::attribute_of(detail::ticket_of(*this), name) : std::nullopt;
}

LANEWAY_DEFINE std::stop_token Slot::stop_token() const {
  return *this ? detail::stop_token_of(detail::ticket_of(*this)) : std::stop_token();
}

LANEWAY_DEFINE bool Slot::checkpoint_slowly(const Usage& usage) const noexcept {
  detail::Ticket& ticket = detail::ticket_of(*this);
  return detail::is_uneventful(ticket, usage) || detail::checkpoint(ticket, priority(), usage);
}

LANEWAY_DEFINE Advice Slot::advise(const Usage& usage) const noexcept {
  detail::Ticket& ticket = detail::ticket_of(*this);
  return detail::is_uneventful(ticket, usage) ? Advice() : detail::try_checkpoint(ticket, usage);
}

LANEWAY_DEFINE Rejection Slot::stop_reason() const noexcept {
  return cancelled() ? detail::stop_reason_of(detail::ticket_of(*this)) : Rejection();
}

LANEWAY_DEFINE void Slot::stop_at(TimePoint deadline) noexcept {
  if (*this && deadline != never) detail::stop_at(detail::ticket_of(*this), deadline);
}

LANEWAY_DEFINE void Slot::fail() noexcept {
  if (!*this) return;
  answer_.seat->end_offer();
  answer_.seat->ticket->has_failed.store(true, std::memory_order_relaxed);
}

LANEWAY_DEFINE bool Slot::should_yield() const noexcept {
  return *this && detail::should_yield(detail::ticket_of(*this), priority());
}

LANEWAY_DEFINE Bytes Slot::memory() const noexcept {
  return *this ? detail::memory_of(detail::ticket_of(*this)) : Bytes();
}

LANEWAY_DEFINE bool Slot::try_grow(Bytes more) noexcept {
  return *this && more >= Bytes() && detail::resize_memory(detail::ticket_of(*this), more.count());
}

LANEWAY_DEFINE void Slot::shrink(Bytes less) noexcept {
  if (*this && less > Bytes()) detail::resize_memory(detail::ticket_of(*this), -less.count());
}

// Loan

LANEWAY_DEFINE bool Loan::covers(const Query& query) const {
  return *this && detail::covers(*room_, query);
}

LANEWAY_DEFINE void Loan::report(const Query& query, Duration run_time, const Usage& usage,
                                 bool failed) {
  if (*this) detail::report_run(*room_, query, run_time, usage, failed);
}

LANEWAY_DEFINE Slot Loan::claim(const Query& query, Duration age) {
  return *this ? detail::claim(*std::exchange(room_, nullptr), query, age) : Slot();
}

LANEWAY_DEFINE void Loan::give_back() noexcept {
  if (*this) detail::end_loan(*std::exchange(room_, nullptr));
}

LANEWAY_DEFINE void lengthen_time_slice(pid_t thread) noexcept {
  detail::TimeSlice::exchange(thread, detail::TimeSlice::longest_nanoseconds);
}

LANEWAY_DEFINE void restore_time_slice(pid_t thread) noexcept {
  detail::TimeSlice::exchange(thread, 0);
}

// Waiter, Alarm and LeaseHolder

LANEWAY_DEFINE bool Waiter::force() noexcept {
  return is_waiting() && detail::force_wait(*core_, *this);
}

LANEWAY_DEFINE bool Waiter::cancel() noexcept {
  return is_waiting() && detail::cancel_wait(*core_, *this);
}

LANEWAY_DEFINE void Waiter::withdraw() noexcept {
  for (int attempts = 0;; ++attempts) {
    const std::uintptr_t seen = state.load(std::memory_order_acquire);
    if (seen == is_idle) return;
    if (seen == is_queued) {
      detail::withdraw_wait(*core_, *this);
    } else if (seen == detail::platform::this_thread_id()) {
      detail::Deliveries::abandon(*this);
    } else {
      // Not through `core_`, which the callback may be replacing.
      detail::Deliveries::catch_up(detail::platform::current_deliveries());
      detail::platform::back_off(attempts);
    }
  }
}

LANEWAY_DEFINE void Alarm::operator()() const noexcept {
  if (const std::shared_ptr<detail::Core> core = core_.lock()) detail::ring(*core, *this);
}

LANEWAY_DEFINE NodeUsage LeaseHolder::usage() const {
  const std::shared_ptr<detail::Core> core = core_.lock();
  return core ? detail::exchange_leases(*core, nullptr) : NodeUsage{.is_finished = true};
}

LANEWAY_DEFINE NodeUsage LeaseHolder::lease(const Leases& leases) const {
  const std::shared_ptr<detail::Core> core = core_.lock();
  return core ? detail::exchange_leases(*core, &leases) : NodeUsage{.is_finished = true};
}

// QueryScheduler

LANEWAY_DEFINE absl::StatusOr<std::unique_ptr<QueryScheduler>> QueryScheduler::create(
    const Config& config, Options options) {
  if (options.handler_threads.value_or(2) < 2) {
    return absl::InvalidArgumentError("handler_threads: must be at least 2");
  }
  if (options.processors.value_or(1) < 1) {
    return absl::InvalidArgumentError("processors: must be at least 1");
  }
  std::unique_ptr<QueryScheduler> scheduler(new QueryScheduler(std::move(options)));
  if (absl::Status valid = scheduler->reconfigure(config); !valid.ok()) return valid;
  detail::Core& core = *scheduler->core_;
  if (core.coordinator) {
    absl::Status attached = core.coordinator->attach(LeaseHolder(scheduler->core_));
    if (!attached.ok()) return attached;
    core.is_attached = true;
  }
  return scheduler;
}

LANEWAY_DEFINE QueryScheduler::QueryScheduler(Options options)
    : core_(std::make_shared<detail::Core>(options)) {
  rows_ = core_->shards.rows().data();
  if (core_->shards.is_tuned())
    row_count_ = static_cast<std::uint32_t>(core_->shards.rows().size());
  const detail::Transaction txn(*core_, detail::Transaction::Kind::only_looks);
  txn.books.parking.owner = core_;
  if (options.observer)
    txn.books.observer = std::make_shared<Observer>(std::move(options.observer));
}

LANEWAY_DEFINE QueryScheduler::~QueryScheduler() {
  if (core_->process == getpid()) {
    detail::shut_down(*core_);
    return;
  }
  // In the child of a fork its locks may be held and its threads are gone, so it is left as it is.
  alignas(decltype(core_)) std::array<std::byte, sizeof core_> leaked{};
  new (leaked.data()) std::shared_ptr<detail::Core>(std::move(core_));
}

LANEWAY_DEFINE detail::Answer QueryScheduler::try_slowly(const Query& query) {
  Slot answer;
  detail::admit(*core_, query, {}, false, answer);
  return detail::SlotAccess::unwrap(answer);
}

LANEWAY_DEFINE detail::Answer QueryScheduler::acquire_slowly(const Query& query,
                                                             const std::stop_token* stop,
                                                             Slot* yielded) {
  detail::Core& core = *core_;
  detail::Lazy<detail::Sleeper> sleeper;
  Slot answer;
  detail::admit(core, query, {.sleeper = &sleeper, .yielded = yielded},
                stop != nullptr && stop->stop_requested(), answer);
  if (sleeper) {
    answer = detail::block(core, sleeper.get(), stop);
    detail::begin_measuring(answer, yielded != nullptr);
  }
  return detail::SlotAccess::unwrap(answer);
}

LANEWAY_DEFINE std::optional<Slot> QueryScheduler::submit_slowly(const Query& query, Waiter& waiter,
                                                                 Slot* yielded) {
  // A destructor on another thread waits for the callback, and must not find the waiter idle in
  // here.
  const bool is_from_callback = detail::Deliveries::is_calling_back(waiter);
  if (!is_from_callback && !waiter.is_free()) waiter.withdraw();
  std::optional<Slot> answer(std::in_place);
  detail::admit(*core_, query, {.waiter = &waiter, .yielded = yielded}, false, *answer);
  if (!*answer && answer->rejection().reason() == Reason::none) answer.reset();
  if (answer && is_from_callback) detail::Deliveries::abandon(waiter);
  return answer;
}

LANEWAY_DEFINE Slot QueryScheduler::yield(Slot slot, const Query& query,
                                          const std::stop_token& stop) {
  return detail::SlotAccess::wrap(acquire_slowly(query, &stop, detail::own_slot(*core_, slot)));
}

LANEWAY_DEFINE std::optional<Slot> QueryScheduler::yield(Slot slot, const Query& query,
                                                         Waiter& waiter) {
  return submit_slowly(query, waiter, detail::own_slot(*core_, slot));
}

LANEWAY_DEFINE Slot QueryScheduler::force(const Query& query, Duration age) {
  Slot answer;
  detail::admit(*core_, query, {.forced_at_age = age}, false, answer);
  return answer;
}

LANEWAY_DEFINE bool QueryScheduler::lend(Slot slot, Loan& loan) {
  loan.give_back();
  if (detail::own_slot(*core_, slot) == nullptr) return false;
  std::stop_source recall;
  loan.registration_.emplace(recall.get_token(), std::cref(loan.on_recall_));
  return detail::lend(detail::ticket_of(detail::SlotAccess::take_seat(slot)), std::move(recall),
                      loan.room_);
}

LANEWAY_DEFINE absl::StatusOr<Name> QueryScheduler::lane(std::string_view name) {
  return detail::handle_for(*core_, LimitKind::lane, name);
}

LANEWAY_DEFINE absl::StatusOr<Name> QueryScheduler::group(std::string_view name) {
  return detail::handle_for(*core_, LimitKind::group, name);
}

LANEWAY_DEFINE absl::Status QueryScheduler::reconfigure(const Config& config,
                                                        const std::function<void()>& on_swapped) {
  return detail::reconfigure(*core_, config, on_swapped);
}

LANEWAY_DEFINE std::size_t QueryScheduler::cancel(std::string_view id) {
  return detail::cancel(*core_, id);
}

LANEWAY_DEFINE std::size_t QueryScheduler::cancel_overdue(Duration age) {
  return detail::cancel_overdue(*core_, age);
}

LANEWAY_DEFINE absl::Status QueryScheduler::quarantine(Quarantine entry) {
  if (entry.fingerprint == 0) return absl::InvalidArgumentError("fingerprint: must not be zero");
  detail::Transaction txn(*core_);
  if (entry.action == RuleAction::move && !txn.ledger.tree.specs().lanes.contains(entry.lane)) {
    return to_status({Reason::unknown_lane, LimitKind::lane, entry.lane});
  }
  txn.books.watch_list.add(std::move(entry));
  detail::post_suspects(txn);
  return absl::OkStatus();
}

LANEWAY_DEFINE bool QueryScheduler::lift_quarantine(std::uint64_t fingerprint) {
  detail::Transaction txn(*core_);
  if (detail::watch_list(txn).find(fingerprint) == nullptr) return false;
  txn.books.watch_list.lift(fingerprint);
  detail::post_suspects(txn);
  return true;
}

LANEWAY_DEFINE std::vector<Quarantine> QueryScheduler::quarantined() const {
  detail::Transaction txn(*core_, detail::Transaction::Kind::only_looks);
  return detail::watch_list(txn).entries();
}

LANEWAY_DEFINE std::string QueryScheduler::save_learned() const {
  detail::Saved learned = detail::copy_learned(*core_);
  return detail::write_saved(learned);
}

LANEWAY_DEFINE absl::Status QueryScheduler::load_learned(std::string_view saved) {
  return detail::load_learned(*core_, saved);
}

LANEWAY_DEFINE void QueryScheduler::pause() { detail::change_state(*core_, State::paused); }
LANEWAY_DEFINE void QueryScheduler::resume() { detail::change_state(*core_, State::open); }
LANEWAY_DEFINE void QueryScheduler::close() { detail::change_state(*core_, State::closed); }
LANEWAY_DEFINE bool QueryScheduler::drain(Timeout timeout) {
  return detail::drain(*core_, timeout);
}

LANEWAY_DEFINE void QueryScheduler::set_memory_pressure(MemoryPressure pressure) {
  detail::set_memory_pressure(*core_, pressure);
}

LANEWAY_DEFINE Snapshot QueryScheduler::snapshot(SnapshotOptions options) const {
  return detail::Census(*core_, options).take();
}
LANEWAY_DEFINE Config QueryScheduler::config() const { return detail::borrow_plan(*core_)->config; }

LANEWAY_DEFINE std::vector<WaitingQuery> QueryScheduler::waiting(std::size_t most) const {
  return detail::list_waiting(*core_, most);
}

LANEWAY_DEFINE std::vector<RunningQuery> QueryScheduler::running(Duration min_age) const {
  return detail::list_running(*core_, min_age);
}

LANEWAY_DEFINE std::vector<LearnedShape> QueryScheduler::shapes() const {
  return detail::list_shapes(*core_);
}

LANEWAY_DEFINE absl::StatusOr<Classification> QueryScheduler::classify(const Query& query) const {
  const std::shared_ptr<const detail::Plan> plan = detail::borrow_plan(*core_);
  detail::Destination to;
  plan->apply_all(query, core_->clock.get(), to);
  if (const std::optional<Rejection> no_path = to.fault()) return to_status(*no_path);
  const detail::LimitSpec* lane = plan->lane(to.lane);
  return Classification{.priority = to.priority,
                        .lane = lane != nullptr ? lane->name : "",
                        .lane_named_by_query = lane != nullptr && lane->name == query.lane,
                        .group = std::string(to.group_name),
                        .declared_group = to.group->name,
                        .selector = to.selector};
}

LANEWAY_DEFINE TimePoint QueryScheduler::now() const { return core_->now(); }

LANEWAY_DEFINE TimePoint QueryScheduler::next_deadline() const {
  return detail::Transaction(*core_, detail::Transaction::Kind::only_looks).ledger.next_deadline();
}

}  // namespace laneway
