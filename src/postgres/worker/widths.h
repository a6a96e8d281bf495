#pragma once

#include "laneway/query_scheduler.h"

namespace laneway::postgres {

/// Keeps a parallel plan from being refused for asking for more slots than a limit has. It is the
/// planner that chose its width, so it takes the whole of that limit instead.
class Widths {
 public:
  explicit Widths(const QueryScheduler& scheduler) : scheduler_(scheduler) {}

  [[nodiscard]] Query narrowed(Query query);

  /// Call after the config has changed.
  void forget() { stale_at_ = {}; }

 private:
  const QueryScheduler& scheduler_;
  Snapshot limits_;
  TimePoint stale_at_{};
};

}  // namespace laneway::postgres
