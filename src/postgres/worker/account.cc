#include "postgres/worker/account.h"

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>

#include "laneway/loan.h"

namespace laneway::postgres {
namespace {

Usage usage_of(const Run& run) { return {.rows = run.rows, .cpu_time = run.cpu_time}; }

// A backend cannot be paused, so any advice to hold back comes to the same.
bool should_give_way(Advice advice) {
  return advice.step != Advice::Step::go_on && advice.step != Advice::Step::stop;
}

}  // namespace

Account::Account(Desk& desk, QueryScheduler& scheduler, Widths& widths)
    : desk_(desk),
      scheduler_(scheduler),
      widths_(widths),
      waiter_([this](Slot slot) { answer(std::move(slot)); }),
      loan_([this] { recall(); }) {
  const DeskLock lock(desk_);
  desk_.loan = 0;  // An earlier worker's.
}

Query Account::query_for(const Statement& statement) {
  return widths_.narrowed(caller_.query_for(statement));
}

TimePoint Account::collect(TimePoint charge_before) {
  Runs runs;
  Sighting latest;
  Stage stage{};
  bool is_uncharged = false;
  {
    const DeskLock lock(desk_);
    caller_.update(desk_);
    for (const Run& run : desk_.runs.view()) runs.add(run);
    desk_.runs.clear();
    if (std::exchange(desk_.awaits_collection, false)) desk_.wake();
    latest = sight();
    stage = desk_.stage;
    is_owing_ = stage == Stage::unasked && latest.since >= charge_before;
    is_uncharged = latest.serial > current_.serial && !is_owing_ &&
                   (stage == Stage::unasked || stage == Stage::running ||
                    (stage == Stage::borrowing && !loan_));
    if (is_uncharged) desk_.stage = Stage::running;
  }
  settle(runs.view());
  // A recall may have made `current_` newer than `latest` meanwhile.
  if (current_.serial < latest.serial ||
      (current_.serial == latest.serial && stage == Stage::idle)) {
    let_go();
  }
  if (is_uncharged) adopt(latest);
  if (stage != Stage::asking || latest.serial == current_.serial) return never;
  asking_ = latest;
  return latest.since;
}

void Account::settle(std::span<const Run> runs) {
  const TimePoint now = clock_now();
  for (const Run& run : runs) {
    if (run.serial == current_.serial) {
      finish(std::move(slot_), run, has_asked_);
    } else if (run.was_borrowing && loan_) {
      loan_used_ = now;
      loan_.report(query_for(run.statement), run.run_time, usage_of(run), run.failed);
    } else {
      finish(scheduler_.force(query_for(run.statement), run.run_time), run, false);
    }
  }
}

void Account::finish(Slot slot, const Run& run, bool may_lend) {
  if (!slot) return;
  (void)slot.try_checkpoint(usage_of(run));
  // One that a rule has stopped still tells how long it would have taken at least.
  if (run.failed && !slot.cancelled()) slot.fail();
  if (!may_lend || run.failed || run.run_time >= tick || loan_) return;
  loan_number_ = run.serial;
  loan_used_ = clock_now();
  scheduler_.lend(std::move(slot), loan_);
}

// The statement was withdrawn, or its backend dropped the run.
void Account::let_go() {
  waiter_.cancel();
  slot_.fail();
  slot_.release();
}

void Account::adopt(const Sighting& running) {
  let_go();
  current_ = running;
  has_asked_ = false;
  usage_ = {};
  const Query query = query_for(running.statement);
  const Duration age = clock_now() - running.since;
  slot_ = running.is_borrowing && loan_ ? loan_.claim(query, age) : scheduler_.force(query, age);
}

void Account::recall() {
  if (!loan_) return;
  Runs runs;
  std::optional<Sighting> borrower;
  {
    const DeskLock lock(desk_);
    desk_.loan = 0;
    // The others would have to be forced, which is no job for the middle of an admission.
    desk_.runs.erase_if([&](const Run& run) {
      const bool is_taken = run.was_borrowing || run.serial == current_.serial;
      if (is_taken) runs.add(run);
      return is_taken;
    });
    if (desk_.stage == Stage::borrowing) {
      desk_.stage = Stage::running;
      borrower = sight();
      borrower->is_borrowing = true;
    }
  }
  settle(runs.view());
  if (borrower) adopt(*borrower);
  loan_.give_back();
}

void Account::decide() {
  const Query query = query_for(asking_.statement);
  if (loan_ && loan_.covers(query)) {
    loan_used_ = clock_now();
    const DeskLock lock(desk_);
    if (!shows(asking_.serial, Stage::asking)) return;
    desk_.stage = Stage::borrowing;
    desk_.loan = loan_number_;
    desk_.since = loan_used_;
    return desk_.wake();
  }
  recall();
  // If it has moved on, the recall may have found it borrowing.
  if (current_.serial > asking_.serial) return;
  current_ = asking_;
  has_asked_ = true;
  usage_ = {};
  submit(query);
}

void Account::submit(const Query& query) {
  if (std::optional<Slot> slot = scheduler_.submit(query, waiter_)) answer(*std::move(slot));
}

void Account::answer(Slot slot) {
  // `Widths` knows nothing of reserves, or of a limit that is lowered during the wait.
  if (const Fullness room = slot.rejection().fullness();
      slot.rejection().reason() == Reason::too_large && room.resource == Resource::slots &&
      room.capacity > 0 && room.capacity < current_.statement.width) {
    current_.statement.width = static_cast<int>(room.capacity);
    return submit(query_for(current_.statement));
  }
  const bool gives_way = should_give_way(slot.try_checkpoint({.cpu_time = Duration()}));
  current_.since = clock_now();
  slot_ = std::move(slot);
  {
    const DeskLock lock(desk_);
    if (shows(current_.serial, Stage::asking)) {
      desk_.stage = slot_ ? Stage::running : Stage::refused;
      desk_.verdict = slot_.rejection();
      desk_.since = current_.since;
      desk_.gives_way = gives_way;
      if (gives_way) lengthen_time_slice(desk_.pid);
      return desk_.wake();
    }
  }
  let_go();
}

TimePoint Account::watch(TimePoint now) {
  constexpr auto longest_idle = 5 * tick;
  if (loan_) {
    std::optional<TimePoint> in_use_since;
    if (const DeskLock lock(desk_); desk_.stage == Stage::borrowing) in_use_since = desk_.since;
    if (in_use_since ? now - *in_use_since >= tick : now - loan_used_ >= longest_idle) recall();
  }
  if (slot_) govern(now);
  if (loan_ || is_owing_) return now + tick;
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
