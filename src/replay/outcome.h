#pragma once

#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "laneway/rejection.h"
#include "laneway/rule.h"
#include "laneway/units.h"

// What a replay found.

namespace laneway::replay {

/// For means, which are not whole nanoseconds.
using Seconds = std::chrono::duration<double>;

/// The total, a lane or a group.
struct LimitName {
  LimitKind kind = LimitKind::total;
  /// A group's full name; empty for the total.
  std::string name{};

  friend bool operator==(const LimitName&, const LimitName&) = default;
};

/// Of waits or latencies. Each percentile is one that happened, by nearest rank.
struct WaitSummary {
  Seconds mean{};
  Duration p50{};
  Duration p90{};
  Duration p99{};
  Duration max{};
};

/// What became of the queries whose path includes a limit, whichever limit decided it.
struct LimitFigures {
  [[nodiscard]] std::int64_t queries() const { return admitted + rejected + never_started; }

  /// The groups made from a template count together, under its name.
  LimitName limit{};
  /// Its `max_concurrency`, if it sets one.
  std::optional<std::int64_t> slots{};

  std::int64_t admitted = 0;
  std::int64_t rejected = 0;
  /// Still waiting when nothing more could happen.
  std::int64_t never_started = 0;
  /// How many of the admitted did not start at once.
  std::int64_t waited = 0;
  /// How many of the admitted were stopped before their end.
  std::int64_t stopped = 0;
  std::int64_t peak_running = 0;
  /// Of the admitted.
  WaitSummary wait{};
  /// From arrival to end, of the admitted that were not stopped.
  WaitSummary latency{};
};

inline constexpr std::size_t quarter_count = 4;

/// A quarter of the trace's queries, by duration. It has the same ones under every config.
struct Quarter {
  Duration shortest{};
  Duration longest{};
  /// Its `limit` and `slots` are not set.
  LimitFigures figures{};
};

struct Refusals {
  LimitName limit{};
  Reason reason = Reason::none;
  std::int64_t count = 0;
};

/// Rules with the same name and action count together.
struct Firings {
  std::string rule{};
  RuleAction action = RuleAction::report;
  std::int64_t count = 0;

  friend bool operator==(const Firings&, const Firings&) = default;
};

/// The number of queries over one step of time: its mean, and its most at any instant.
struct Load {
  double running = 0;
  double waiting = 0;
  std::int64_t peak_running = 0;
  std::int64_t peak_waiting = 0;
};

/// The distribution of waits, on a logarithmic scale.
struct WaitCurve {
  static constexpr double points_per_decade = 20;

  [[nodiscard]] static Seconds wait_at(std::size_t point) {
    return Seconds(std::pow(10, static_cast<double>(point) / points_per_decade - 9));
  }

  /// How many queries started within `wait_at` each point. The last point has all that started.
  std::vector<std::int64_t> started{};
};

struct Outcome {
  [[nodiscard]] const LimitFigures& total() const { return limits.front(); }

  /// The total, the lanes, then the groups with each parent before its subgroups.
  std::vector<LimitFigures> limits{};
  /// The quickest first. With under four queries, some are empty.
  std::array<Quarter, quarter_count> quarters{};
  /// By the limit that refused, most first.
  std::vector<Refusals> refusals{};
  /// By the rule's name.
  std::vector<Firings> firings{};
  /// What holds the first of the queries that never start.
  std::optional<Rejection> stuck_behind{};

  std::int64_t peak_waiting = 0;
  /// From the first arrival until the last query ended or was refused.
  Duration length{};
  Seconds load_step{};
  std::vector<Load> load{};
  WaitCurve wait_curve{};
};

}  // namespace laneway::replay
