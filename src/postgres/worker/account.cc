#include "postgres/worker/account.h"

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>

#include "laneway/loan.h"
#include "postgres/office.h"

namespace laneway::postgres {
namespace {

// A backend cannot be paused, so any advice to hold back comes to the same.
bool should_give_way(Advice advice) {
  return advice.step != Advice::Step::go_on && advice.step != Advice::Step::stop;
}

}  // namespace

Account::Account(Desk& desk, QueryScheduler& scheduler, Lender& lender, Widths& widths)
    : desk_(desk),
      scheduler_(scheduler),
      lender_(lender),
      widths_(widths),
      waiter_([this](Slot slot) { answer(std::move(slot), true); }) {}

Query Account::query_for(const Statement& statement) const {
  return widths_.narrowed(caller_.query_for(statement));
}

TimePoint Account::collect(TimePoint charge_before) {
  Runs runs;
  Sighting latest;
  Stage stage{};
  LoanPool* pool = nullptr;
  bool needs_slot = false;
  {
    const DeskLock lock(desk_);
    caller_.update(desk_);
    for (const Run& run : desk_.runs.view()) runs.add(run);
    desk_.runs.clear();
    if (std::exchange(desk_.awaits_collection, false)) desk_.wake();
    latest = sight();
    stage = desk_.stage;
    // An earlier worker's pool is not found.
    if (stage == Stage::borrowing) pool = lender_.find(latest.pool);
    is_owing_ = (stage == Stage::unasked || pool != nullptr) && latest.since >= charge_before;
    needs_slot = latest.serial > current_.serial && !is_owing_ &&
                 (stage == Stage::unasked || stage == Stage::borrowing || stage == Stage::running);
    if (needs_slot) desk_.stage = Stage::running;
  }
  const std::uint64_t recalls = pool != nullptr ? pool->recalls() : 0;
  settle(runs.view(), true);
  // A recall may have made `current_` newer than `latest` meanwhile, or given its loan back.
  if (current_.serial < latest.serial ||
      (current_.serial == latest.serial && stage == Stage::idle)) {
    let_go();
  }
  if (needs_slot) adopt(latest, pool != nullptr && pool->recalls() == recalls ? pool : nullptr);
  if (stage != Stage::asking || latest.serial == current_.serial) return never;
  asking_ = latest;
  return latest.since;
}

void Account::settle(std::span<const Run> runs, bool may_lend) {
  const TimePoint now = clock_now();
  for (const Run& run : runs) {
    if (run.serial == current_.serial) {
      finish(std::move(slot_), run, may_lend && has_asked_);
      review_permit();
      continue;
    }
    // Forcing one that is over would recall loans for nothing.
    const Query query = query_for(run.statement);
    if (LoanPool* pool =
            run.pool.number != 0 ? lender_.find(run.pool) : lender_.find(query, caller_.role())) {
      pool->report(query, run, now);
    } else {
      finish(scheduler_.force(query, run.run_time), run, false);
    }
  }
}

void Account::finish(Slot slot, const Run& run, bool may_lend) {
  if (!slot) return;
  (void)slot.try_checkpoint(run.usage());
  // One that a rule has stopped still tells how long it would have taken at least.
  if (run.failed && !slot.cancelled()) slot.fail();
  if (may_lend && !run.failed && run.run_time < tick) {
    lender_.lend(std::move(slot), query_for(run.statement), caller_.role());
  }
}

// The statement was withdrawn, or its backend dropped the run.
void Account::let_go() {
  waiter_.cancel();
  slot_.fail();
  slot_.release();
}

void Account::adopt(const Sighting& running, LoanPool* pool) {
  const Query query = query_for(running.statement);
  const Duration age = clock_now() - running.since;
  Slot slot =
      pool != nullptr && pool->has_loans() ? pool->claim(query, age) : scheduler_.force(query, age);
  // If the backend has moved on, a recall that this caused has found its next statement.
  if (current_.serial > running.serial) return slot.fail();
  let_go();
  current_ = running;
  has_asked_ = false;
  usage_ = {};
  slot_ = std::move(slot);
}

std::optional<Account::Sighting> Account::leave(PoolId pool) {
  Runs runs;
  std::optional<Sighting> borrower;
  {
    const DeskLock lock(desk_);
    // The others might have to be forced, which is no job for the middle of an admission.
    desk_.runs.erase_if([&](const Run& run) {
      const bool is_taken = run.pool == pool || run.serial == current_.serial;
      if (is_taken) runs.add(run);
      return is_taken;
    });
    if (desk_.stage == Stage::borrowing && desk_.pool == pool) {
      desk_.stage = Stage::running;
      borrower = sight();
    }
  }
  settle(runs.view(), false);
  return borrower;
}

// A statement that has outgrown its loan may have shown that its shape belongs in another lane.
void Account::review_permit() {
  LoanPool* pool = lender_.find(current_.pool);
  if (pool == nullptr || pool->covers(query_for(current_.statement))) return;
  current_.pool = {};
  pool->recall();
}

void Account::decide() {
  const Query query = query_for(asking_.statement);
  // If it has moved on, a recall may have found it borrowing.
  if (current_.serial > asking_.serial || try_pool(query)) return;
  current_ = asking_;
  has_asked_ = true;
  usage_ = {};
  is_serial_ = current_.statement.width > 1 && widths_.is_backlogged();
  if (is_serial_) current_.statement.width = 1;
  // One that asked long ago was in an earlier worker's queue.
  submit(is_serial_ ? query_for(current_.statement) : query,
         clock_now() - asking_.since >= 10 * tick);
}

bool Account::try_pool(const Query& query) {
  LoanPool* pool = lender_.find(query, caller_.role());
  if (pool == nullptr) return false;
  pool->permit(*this, asking_.statement);
  has_permits_ = true;
  const PoolId id = pool->id();
  const DeskLock lock(desk_);
  if (!shows(asking_.serial, Stage::asking)) return true;
  if (!office->pools[id.index].take(id.number)) return false;
  desk_.stage = Stage::borrowing;
  desk_.pool = id;
  desk_.since = clock_now();
  desk_.wake();
  return true;
}

void Account::submit(const Query& query, bool has_queued) {
  const std::uint64_t serial = current_.serial;
  std::optional<Slot> slot = scheduler_.submit(query, waiter_);
  if (current_.serial == serial) {
    if (slot) answer(*std::move(slot), has_queued);
    return;
  }
  // The backend has withdrawn it, and a recall on the way has found its next statement.
  waiter_.cancel();
  if (slot) slot->fail();
}

void Account::answer(Slot slot, bool has_queued) {
  if (!has_asked_) return slot.fail();  // A later statement has been adopted since.
  // `Widths` knows nothing of reserves, or of a limit that is lowered during the wait.
  if (const Fullness room = slot.rejection().fullness();
      slot.rejection().reason() == Reason::too_large && room.resource == Resource::slots &&
      room.capacity > 0 && room.capacity < current_.statement.width) {
    current_.statement.width = static_cast<int>(room.capacity);
    return submit(query_for(current_.statement), has_queued);
  }
  const bool gives_way = should_give_way(slot.try_checkpoint({.cpu_time = Duration()}));
  current_.since = clock_now();
  slot_ = std::move(slot);
  {
    const DeskLock lock(desk_);
    if (shows(current_.serial, Stage::asking)) {
      desk_.stage = slot_ ? Stage::running : Stage::refused;
      desk_.verdict = slot_.rejection();
      desk_.has_queued = has_queued;
      desk_.is_serial = is_serial_;
      desk_.since = current_.since;
      desk_.gives_way = gives_way;
      if (gives_way) lengthen_time_slice(desk_.pid);
      return desk_.wake();
    }
  }
  let_go();
}

TimePoint Account::watch(TimePoint now) {
  if (slot_) govern(now);
  if (slot_) review_permit();
  if (is_owing_) return now + tick;
  if (slot_) return now + std::clamp<Duration>((now - current_.since) / 8, tick, 10 * tick);
  return is_waiting() ? now + std::chrono::seconds(1) : never;
}

void Account::govern(TimePoint now) {
  Duration cpu_time{};
  {
    const DeskLock lock(desk_);
    if (!shows(current_.serial, Stage::running)) return;
    // Under the lock, so that no helper is counted twice, and nothing of the next statement.
    cpu_time = cpu_time_of(desk_.pid) - desk_.cpu_before + desk_.helpers_cpu;
    for (const pid_t helper : desk_.helpers.view()) cpu_time += cpu_time_of(helper);
    usage_ = {.rows = desk_.rows.load(std::memory_order_relaxed), .cpu_time = cpu_time};
  }
  const Advice advice = slot_.try_checkpoint(usage_);
  if (advice.step == Advice::Step::go_on) return;
  const Rejection stop = slot_.stop_reason();
  const DeskLock lock(desk_);
  if (!shows(current_.serial, Stage::running)) return;
  if (should_give_way(advice)) {
    if (desk_.gives_way.exchange(true)) return;
    lengthen_time_slice(desk_.pid);
    for (const pid_t helper : desk_.helpers.view()) lengthen_time_slice(helper);
  } else if (!desk_.is_stopped || now >= next_signal_) {
    // Again and again, since a function can catch a cancel.
    next_signal_ = now + 10 * tick;
    desk_.is_stopped = true;
    desk_.verdict = stop;
    kill(desk_.pid, SIGINT);
  }
}

}  // namespace laneway::postgres
