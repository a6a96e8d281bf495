#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "laneway/config.h"
#include "replay/outcome.h"
#include "replay/progress.h"
#include "replay/trace.h"

namespace laneway::replay {

/// What became of one query.
struct Fate {
  /// Until it first started, or was refused.
  Duration wait{};
  /// From its arrival until it ended, in whatever way.
  Duration latency{};
  /// Why it was refused or stopped, if it was.
  Reason reason = Reason::none;
};

/// Called as each query ends. It may be empty.
using FateObserver = std::function<void(const Row&, const Fate&)>;

/// Runs a trace through a `QueryScheduler` on a manual clock. If the trace has a machine, running
/// queries share its processors; otherwise each takes its duration, whatever else is running. Of
/// the things that happen at one instant, timeouts come first, then releases, then arrivals.
absl::StatusOr<Outcome> simulate(const Trace& trace, const Config& config,
                                 const Progress& progress = {}, const FateObserver& on_fate = {});

}  // namespace laneway::replay
