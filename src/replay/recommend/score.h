#pragma once

#include "absl/status/statusor.h"
#include "laneway/config.h"
#include "replay/outcome.h"
#include "replay/progress.h"
#include "replay/trace.h"

// How good a config is.
namespace laneway::replay {

struct Showing {
  Outcome outcome{};
  /// The run time of the queries that finished, for each second of the replay.
  double work_rate = 0;
};

absl::StatusOr<Showing> showing_of(const Trace& trace, const Config& config,
                                   const Progress& progress = {});

/// Lower is better, and a difference of x is a factor of e^x in latency. It is the mean over the
/// quarters of the logarithm of mean latency, so halving that of any quarter counts the same.
/// Losing a tenth of a quarter's queries counts as a factor of e.
double badness_of(const Outcome& outcome);

/// How far `showing` is past what may be asked of slow queries for the sake of the quick ones, on
/// the same scale. `allowance` is 1 for all of that.
double harm_of(const Showing& showing, const Showing& one_queue, bool is_overloaded,
               double allowance);

}  // namespace laneway::replay
