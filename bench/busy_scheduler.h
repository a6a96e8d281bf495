#pragma once

#include <semaphore.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "backlog.h"
#include "harness/open_loop.h"

// A scheduler with 10,000 groups and 100,000 waiters, and what an operator does to it.
namespace laneway::bench {

inline constexpr unsigned busy_groups = 10'000;
inline constexpr std::size_t busy_waiters = std::size_t{10} * busy_groups;

/// The timed queries have groups to themselves, so that no waiter of the others is in their way.
inline constexpr std::array timed_groups{"timed0", "timed1", "timed2", "timed3"};
inline constexpr const char* timed_group = timed_groups[0];
inline constexpr int timed_group_slots = 4;

/// Each group has one running query and its waiters. All have ids, so that they are listed.
struct BusyScheduler {
  BusyScheduler();

  std::unique_ptr<QueryScheduler> scheduler;
  Backlog backlog{*scheduler};
  bool is_filled = true;
};

struct OperatorCall {
  std::string name;
  /// Untimed.
  std::function<Operate(QueryScheduler&)> prepare;
};

std::vector<OperatorCall> operator_calls();

/// Sends a query that has to queue for the slots that another holds, and then releases those. It
/// is for one thread.
class QueuedAdmission {
 public:
  QueuedAdmission() { sem_init(&answered_, 0, 0); }

  bool operator()(QueryScheduler& scheduler, const Query& query) {
    Slot ahead = scheduler.acquire({.group = query.group, .slots = timed_group_slots});
    if (!ahead || scheduler.submit(query, waiter_).has_value()) return false;
    ahead.release();
    // Another thread may be the one that calls back.
    while (sem_wait(&answered_) != 0) {
    }
    return static_cast<bool>(Slot(std::move(answer_)));
  }

 private:
  Slot answer_;
  /// Passes `answer_` from the callback to the sender. The standard library's waits would yield.
  sem_t answered_{};
  Waiter waiter_{[this](Slot slot) {
    answer_ = std::move(slot);
    sem_post(&answered_);
  }};
};

}  // namespace laneway::bench
