#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "support/rig.h"

// A database server on a manual clock, whose queries share its processors. Times are in seconds.
namespace laneway::test {

struct Task {
  double arrives = 0;
  /// How long it takes alone.
  double work = 0;
  std::uint64_t fingerprint = 0;
  /// What a host that labels its queries would call it; see `Engine::uses_labels`.
  bool looks_heavy = false;
  /// It waits for I/O, and needs no processor.
  bool sleeps = false;
  /// It ends in an error.
  bool fails = false;
  /// The host kills it once it has run for so long.
  double killed_at = std::numeric_limits<double>::infinity();
  std::string_view user{};
  /// Its client sends it again as soon as it has finished.
  bool loops = false;
  /// It takes so many slots, and `work` is for each of as many threads.
  int width = 1;
};

struct Fate {
  enum class Kind : std::uint8_t { unfinished, finished, refused, killed, failed };

  Kind kind = Kind::unfinished;
  /// From its arrival to its end, or to the end of the run. It leaves out the machine's stalls,
  /// which would hide what admission does.
  double latency = 0;
  /// Leaves out what was thrown away.
  double useful_work = 0;
};

struct Engine {
  struct Report {
    /// One for each task.
    std::vector<Fate> fates;
    /// The most queries that ran at once outside the lane called "long".
    std::int64_t most_outside_long = 0;
  };

  /// The tasks must be sorted by arrival. It starts at the rig's time, and stops at `end`.
  Report run(Rig& rig, const std::vector<Task>& tasks, double end) const;

  bool has_checkpoints = true;
  /// Queries name the lane "long" or "short" themselves.
  bool uses_labels = false;
  /// Past so many busy queries for each processor, the engine thrashes.
  double knee = 8;
  /// From this time on, a neighbour takes half of the processors.
  double halved_at = std::numeric_limits<double>::infinity();
  /// Each time that it has run for so long, the whole machine stands still for `stall`.
  double stall_every = std::numeric_limits<double>::infinity();
  double stall = 0;
  /// For each processor. Arrivals beyond these wait for a thread, first come first served.
  std::int64_t threads = 300;
};

}  // namespace laneway::test
