#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <set>

#include "laneway/units.h"

namespace laneway::replay {

/// Shares processors evenly among the threads that are ready to run. Those that give way get only
/// what the others leave. Each call takes a time that is no earlier than the last. Not thread-safe.
class Processors {
 public:
  /// A stretch of computing by one query.
  struct Burst {
    /// How much work each thread of its kind will have done when it ends, in nanoseconds.
    double ends_at = 0;
    std::size_t owner = 0;
    double threads = 1;
    bool gives_way = false;

    bool operator<(const Burst& other) const {
      return ends_at != other.ends_at ? ends_at < other.ends_at : owner < other.owner;
    }
  };

  struct Ending {
    TimePoint time;
    std::size_t owner;
  };

  /// `capacity` is how many processors' time the queries get, when they want it all.
  explicit Processors(double capacity) : capacity_(capacity) {}

  /// `length` is how long it would take with a processor for each thread. An owner has at most one.
  Burst start(TimePoint now, std::size_t owner, Duration length, double threads, bool gives_way);
  /// Returns how much of its length is left.
  Duration stop(TimePoint now, const Burst& burst);

  /// The burst that ends first, if nothing starts or stops before.
  [[nodiscard]] std::optional<Ending> next_ending() const;

 private:
  /// Threads that all go at one pace.
  struct Kind {
    std::set<Burst> bursts;
    double threads = 0;
    double work_done = 0;
    double pace = 1;
  };

  void advance_to(TimePoint now);
  void share_out();

  double capacity_;
  TimePoint now_{};
  /// By `Burst::gives_way`.
  std::array<Kind, 2> kinds_;
};

}  // namespace laneway::replay
