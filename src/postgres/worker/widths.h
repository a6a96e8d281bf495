#pragma once

#include "laneway/query_scheduler.h"

namespace laneway::postgres {

/// Keeps a parallel plan from being refused for asking for more slots than a limit has. It is the
/// planner that chose its width, so it takes the whole of that limit instead.
class Widths {
 public:
  explicit Widths(const QueryScheduler& scheduler) : scheduler_(scheduler) {}

  [[nodiscard]] Query narrowed(Query query);

  /// Whether a parallel plan should run as one process. Behind a backlog the processors are busy
  /// anyway, and starting workers is a quarter of the cost of a short report. With no extension, so
  /// many statements would have used up `max_parallel_workers` too.
  [[nodiscard]] bool is_backlogged() const;

  /// Call after the config has changed.
  void forget() { stale_at_ = {}; }

 private:
  const QueryScheduler& scheduler_;
  Snapshot limits_;
  TimePoint stale_at_{};
};

}  // namespace laneway::postgres
