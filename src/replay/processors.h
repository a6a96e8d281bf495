#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <set>

#include "laneway/units.h"
#include "replay/trace.h"

namespace laneway::replay {

/// Shares processors evenly among the threads that are ready to run. Those that give way get only
/// what the others leave. Each call takes a time that is no earlier than the last. Not thread-safe.
class Processors {
 public:
  /// The threads of one query.
  struct Threads {
    double count = 1;
    bool give_way = false;
    /// Whether they have the work to keep a processor for a whole turn.
    bool use_whole_turns = false;
  };

  /// A stretch of computing by one query.
  struct Burst {
    /// How much work each thread of its kind will have done when it ends, in nanoseconds.
    double ends_at = 0;
    std::size_t owner = 0;
    Threads threads{};

    bool operator<(const Burst& other) const {
      return ends_at != other.ends_at ? ends_at < other.ends_at : owner < other.owner;
    }
  };

  struct Ending {
    TimePoint time;
    std::size_t owner;
  };

  explicit Processors(const Machine& machine) : machine_(machine) {}

  /// `length` is how long it would take with a processor for each thread. An owner has at most one.
  Burst start(TimePoint now, std::size_t owner, Duration length, Threads threads);
  /// Returns how much of its length is left.
  Duration stop(TimePoint now, const Burst& burst);

  /// The burst that ends first, if nothing starts or stops before.
  [[nodiscard]] std::optional<Ending> next_ending() const;

  /// The longest that a thread which wakes now waits for its first turn. Even shares hide this,
  /// and it is most of the latency of a quick query on a crowded machine.
  [[nodiscard]] Duration longest_wait_for_turn() const;

 private:
  /// Threads that all go at one pace.
  struct Kind {
    std::set<Burst> bursts;
    double threads = 0;
    double using_whole_turns = 0;
    double work_done = 0;
    double pace = 1;
  };

  void advance_to(TimePoint now);
  void share_out();

  Machine machine_;
  TimePoint now_{};
  /// By `Threads::give_way`.
  std::array<Kind, 2> kinds_;
};

}  // namespace laneway::replay
