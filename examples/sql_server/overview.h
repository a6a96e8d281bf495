#pragma once

#include <laneway/query_scheduler.h>

#include <cstddef>
#include <mutex>
#include <string>
#include <thread>

#include "sql_server/history.h"

namespace laneway::sql_server {

/// Which part of everything the live page is showing.
struct View {
  /// Keeps the limits and queries that have this in a name, id or user, in any case.
  std::string find{};
  /// The limit whose history is drawn.
  LimitKey chosen{"total", ""};
  /// The page of each list, from 0.
  std::size_t limits_page = 0;
  std::size_t waiting_page = 0;
  std::size_t running_page = 0;
};

/// What the live page shows. It keeps a history on a thread of its own, so that one who opens the
/// page after trouble can see it. Thread-safe; the scheduler must outlive it.
class Overview {
 public:
  explicit Overview(const QueryScheduler& scheduler);

  /// JSON, whose size does not grow with the number of groups or queries.
  [[nodiscard]] std::string describe(const View& view) const;

 private:
  void keep_history(const std::stop_token& stop);

  const QueryScheduler& scheduler_;
  mutable std::mutex mutex_;
  /// Guarded by `mutex_`.
  History history_;
  std::jthread recorder_;  // Last, so that it ends before what it uses.
};

}  // namespace laneway::sql_server
