#pragma once

#include <map>
#include <utility>

#include "laneway/clock.h"

namespace laneway::postgres {

/// The scheduler's timer, run from the worker's loop, since a server process may have no threads.
class Alarms : public Timer {
 public:
  void schedule(Alarm alarm) override { pending_.emplace(alarm.due(), std::move(alarm)); }

  [[nodiscard]] TimePoint next() const {
    return pending_.empty() ? never : pending_.begin()->first;
  }

  /// Returns whether any was due.
  bool run_due(TimePoint now) {
    const bool is_any_due = next() <= now;
    while (next() <= now) pending_.extract(pending_.begin()).mapped()();
    return is_any_due;
  }

 private:
  std::multimap<TimePoint, Alarm> pending_;
};

}  // namespace laneway::postgres
