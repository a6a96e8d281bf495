#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "laneway/laneway.h"
#include "laneway/manual_clock.h"

namespace laneway::test {

/// Fails the test if the config is invalid.
std::unique_ptr<QueryScheduler> make_scheduler(const Config& config, Options options = {});

/// A total of `slots`, with a queue that has no bounds.
Config total_of(Concurrency slots);

/// How every test ends: nothing runs, waits or is booked, and every path can be filled again to
/// exactly its limit. It leaves the scheduler with a plainer config.
void check_at_rest(QueryScheduler& scheduler);

/// Null if the snapshot has no such limit.
const LimitSnapshot* lane_in_group(const Snapshot& snapshot, std::string_view group,
                                   std::string_view lane);

/// A number from the environment, for runs that are longer than CI's.
std::optional<std::uint64_t> setting(const char* variable);

/// Those of a `Rig`: two, whatever this machine has, or LANEWAY_PROCESSORS.
inline std::int64_t processors() {
  static const auto count = static_cast<std::int64_t>(setting("LANEWAY_PROCESSORS").value_or(2));
  return count;
}

/// A scheduler on a manual clock.
struct Rig {
  explicit Rig(const Config& config, Options options = {}) {
    options.clock = clock;
    options.processors = processors();
    scheduler = make_scheduler(config, std::move(options));
  }

  QueryScheduler* operator->() const { return scheduler.get(); }
  QueryScheduler& operator*() const { return *scheduler; }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::unique_ptr<QueryScheduler> scheduler;
};

/// Submits one query at a time and keeps its answer, whenever that comes. Not thread-safe.
struct Client {
  void submit(QueryScheduler& scheduler, const Query& query = {}) {
    if (std::optional<Slot> answer = scheduler.submit(query, waiter)) slot = std::move(*answer);
  }

  Slot slot;
  Waiter waiter{[this](Slot answer) { slot = std::move(answer); }};
};

}  // namespace laneway::test
