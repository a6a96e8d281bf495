#include "postgres/worker/worker.h"

#include <algorithm>
#include <chrono>

#include "laneway/metrics.h"
#include "postgres/office.h"
#include "postgres/worker/deadlocks.h"
#include "postgres/worker/log.h"
#include "postgres/worker/reports.h"

namespace laneway::postgres {
namespace {

/// With a clock of the host's, the advice to give way is not thinned out for the calling thread.
class SharedClock : public Clock {
 public:
  [[nodiscard]] TimePoint now() const override { return clock_now(); }
};

std::unique_ptr<QueryScheduler> make_scheduler(std::shared_ptr<Timer> timer, Observer observer) {
  return QueryScheduler::create(Configuration::built_in(),
                                {.clock = std::make_shared<SharedClock>(),
                                 .timer = std::move(timer),
                                 .observer = std::move(observer),
                                 .record_timings = true,
                                 .use_membarrier = false})
      .value();
}

}  // namespace

Worker::Worker()
    : scheduler_(
          make_scheduler(alarms_, [this](const Event& event) { decisions_.record(event); })) {
  reload();
  for (std::size_t index = 0; index < office->desks.size(); ++index) {
    Desk& desk = office->desks[index];
    const DeskLock lock(desk);
    if (desk.pid != 0 || !desk.runs.view().empty()) office->flag(static_cast<int>(index));
  }
}

void Worker::reload() {
  decisions_.follow_settings();
  configuration_.load();
  widths_.forget();
  next_watch_ = clock_now();
}

void Worker::save() {
  configuration_.save_learned();
  decisions_.flush();
}

TimePoint Worker::do_round() {
  ++office->rounds;
  if (office->is_silent && office->is_silent.exchange(false)) log_line(LOG, "the worker is back");
  office->is_dozing = false;

  const TimePoint now = clock_now();
  serve_flagged(now);
  if (alarms_->run_due(now) || now >= next_watch_) watch(now);
  if (now >= next_deadlock_check_) break_deadlocks();
  if (now >= next_save_) {
    save();
    next_save_ = now + std::chrono::minutes(1);
  }

  const TimePoint due = std::min({alarms_->next(), next_watch_, next_deadlock_check_, next_save_});
  if (next_watch_ <= clock_now() + tick) return due;
  office->is_dozing = true;
  return office->has_flags() ? now : due;
}

Worker::Client& Worker::client_at(int desk) {
  return clients_
      .try_emplace(desk, office->desks[static_cast<std::size_t>(desk)], *scheduler_, lender_,
                   widths_)
      .first->second;
}

// Whatever ended before a statement asked has to be settled before that is decided. Its flag was
// raised before the asking, so it is enough to leave those that asked after `now` for a new round.
void Worker::serve_flagged(TimePoint now) {
  std::vector<int> flagged;
  office->take_flags([&](int desk) { flagged.push_back(desk); });
  if (flagged.empty()) return;
  next_watch_ = std::min(next_watch_, now + tick);

  std::vector<std::pair<TimePoint, int>> asking;
  for (const int desk : flagged) {
    const TimePoint asked = client_at(desk).account.collect(now - tick);
    if (asked <= now) {
      asking.emplace_back(asked, desk);
    } else if (asked != never) {
      office->ring(desk);
    }
  }
  std::sort(asking.begin(), asking.end());
  for (const auto& [asked, desk] : asking) {
    Client& client = client_at(desk);
    client.account.decide();
    if (!client.account.is_waiting()) continue;
    const std::chrono::milliseconds patience(client.was_blocking ? 0 : DeadlockTimeout);
    next_deadlock_check_ = std::min(next_deadlock_check_, now + patience);
  }
  for (const int desk : flagged) serve_inquiry(client_at(desk));
}

// A backend that asks rings as well, so what `collect` says of that can be left to its flag.
void Worker::watch(TimePoint now) {
  const bool has_lent = lender_.has_loans();
  for (auto& [desk, client] : clients_) {
    Account& account = client.account;
    const bool may_run = account.is_active() || (has_lent && account.has_permits());
    if (may_run && !account.is_waiting()) account.collect(now - tick);
  }
  lender_.recall_idle(now - 5 * tick);
  next_watch_ = lender_.has_loans() ? now + tick : never;
  for (auto& [desk, client] : clients_)
    next_watch_ = std::min(next_watch_, client.account.watch(now));
  decisions_.flush();
}

void Worker::break_deadlocks() {
  std::vector<pid_t> holders;
  std::vector<Client*> waiters;
  for (auto& [desk, client] : clients_) {
    if (client.account.is_running()) holders.push_back(client.account.caller().pid());
    if (client.account.is_waiting()) waiters.push_back(&client);
  }
  next_deadlock_check_ = never;
  if (waiters.empty()) return;
  const std::vector<pid_t> blockers = find_blockers(std::move(holders));
  for (Client* waiter : waiters) {
    const pid_t pid = waiter->account.caller().pid();
    const bool is_blocking = std::binary_search(blockers.begin(), blockers.end(), pid);
    if (!std::exchange(waiter->was_blocking, is_blocking) && is_blocking) {
      log_line(LOG, "process {} runs past its limits: a running statement waits for its lock", pid);
    }
    if (is_blocking) waiter->account.force();
  }
  const TimePoint now = clock_now();
  next_deadlock_check_ = now + std::chrono::milliseconds(DeadlockTimeout);
  next_watch_ = std::min(next_watch_, now + tick);
}

void Worker::serve_inquiry(Client& client) {
  Inquiry& inquiry = client.desk.inquiry;
  std::uint64_t number = 0;
  Topic topic{};
  std::size_t offset = 0;
  {
    const DeskLock lock(client.desk);
    if (!inquiry.is_open) return;
    number = inquiry.number;
    topic = inquiry.topic;
    offset = inquiry.offset < client.report.size() ? inquiry.offset : 0;
  }
  if (offset == 0) client.report = report_on(topic);
  const DeskLock lock(client.desk);
  if (!inquiry.is_open || inquiry.number != number) return;
  inquiry.is_open = false;
  inquiry.offset = offset;
  inquiry.whole_size = client.report.size();
  inquiry.piece.assign(std::string_view(client.report).substr(offset));
  if (offset + inquiry.piece.view().size() == client.report.size())
    std::string().swap(client.report);
  client.desk.wake();
}

std::string Worker::report_on(Topic topic) {
  // What is lent or has yet to be charged would make the figures wrong.
  for (auto& [desk, client] : clients_) {
    if (client.account.is_active()) client.account.collect(never);
  }
  lender_.recall_idle(never);
  AccountsById accounts;
  for (auto& [desk, client] : clients_) {
    Account& account = client.account;
    account.watch(clock_now());
    if (account.is_active()) accounts[fmt::to_string(account.caller().pid())] = &account;
  }
  switch (topic) {
    case Topic::limits:
      return limits_table(*scheduler_);
    case Topic::waiting:
      return waiting_table(*scheduler_, accounts);
    case Topic::running:
      return running_table(*scheduler_, accounts);
    case Topic::shapes:
      return shapes_table(*scheduler_);
    case Topic::status:
      return status_table(configuration_, decisions_);
    case Topic::metrics:
      break;
  }
  return to_prometheus(scheduler_->snapshot());
}

}  // namespace laneway::postgres
