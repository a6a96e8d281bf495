#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <utility>

#include "laneway/laneway.h"

namespace laneway::bench {

/// Queries that run, and others that wait behind them, for as long as this lives.
class Backlog {
 public:
  explicit Backlog(QueryScheduler& scheduler) : scheduler_(scheduler) {}

  /// Returns whether the query started at once.
  [[nodiscard]] bool run(const Query& query) {
    return static_cast<bool>(slots_.emplace_back(scheduler_.try_acquire(query)));
  }

  /// Returns whether the query was queued. If it starts later, it keeps its slot.
  [[nodiscard]] bool queue(const Query& query) {
    const auto keep = [&kept = slots_.emplace_back()](Slot slot) { kept = std::move(slot); };
    return !scheduler_.submit(query, waiters_.emplace_back(keep)).has_value();
  }

  [[nodiscard]] std::ptrdiff_t running() const {
    return std::ranges::count_if(slots_, [](const Slot& slot) { return static_cast<bool>(slot); });
  }

 private:
  QueryScheduler& scheduler_;
  std::deque<Slot> slots_;
  std::deque<Waiter> waiters_;  // Last, so that they withdraw before the slots are released.
};

}  // namespace laneway::bench
