#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "laneway/query.h"

namespace laneway {

/// A host's function inside a `Config`. Copies share it and compare equal. It is called from many
/// threads at once, outside the scheduler's lock, and may call back in or throw.
template <class Result, class... Args>
class HostFunction {
 public:
  template <class Function>
  requires(!std::is_same_v<Function, HostFunction> &&
           std::is_invocable_r_v<Result, const Function&, Args...>)  //
      HostFunction(Function function)
      : function_(std::make_shared<const std::function<Result(Args...)>>(std::move(function))) {}

  Result operator()(Args... args) const { return (*function_)(args...); }

  friend bool operator==(const HostFunction&, const HostFunction&) = default;

 private:
  std::shared_ptr<const std::function<Result(Args...)>> function_;
};

/// Signs that a query is heavy. Each is breached only by a strictly greater value.
struct Thresholds {
  /// It reads data from longer ago than this.
  std::optional<Period> period{};
  /// The summed length of its intervals.
  std::optional<absl::Duration> duration{};
  std::optional<std::int64_t> segment_count{};
  std::optional<absl::Duration> segment_range{};

  friend bool operator==(const Thresholds&, const Thresholds&) = default;
};

/// What breaching each threshold counts for.
struct ThresholdWeights {
  int period = 1;
  int duration = 1;
  int segment_count = 1;
  int segment_range = 1;

  friend bool operator==(const ThresholdWeights&, const ThresholdWeights&) = default;
};

/// Keeps the priority that the query gives.
struct ManualPrioritization {
  friend bool operator==(const ManualPrioritization&, const ManualPrioritization&) = default;
};

/// Lowers the priority by `adjustment`, once, if the query breaches any threshold.
struct ThresholdPrioritization {
  Thresholds thresholds{};
  int adjustment = 5;

  friend bool operator==(const ThresholdPrioritization&, const ThresholdPrioritization&) = default;
};

/// Any function that gives a query's priority.
using CustomPrioritization = HostFunction<int, const Query&>;

/// Decides a query's priority, before its lane.
using PrioritizationStrategy =
    std::variant<ManualPrioritization, ThresholdPrioritization, CustomPrioritization>;

/// Assigns no lane: a query is in the lane that it names, if any.
struct ManualLaning {
  friend bool operator==(const ManualLaning&, const ManualLaning&) = default;
};

/// Puts queries of negative priority in one lane, and the rest in none.
struct HiLoLaning {
  std::string low_lane = "low";

  friend bool operator==(const HiLoLaning&, const HiLoLaning&) = default;
};

/// Scores a query by the thresholds that it breaches, and picks the lane with the highest
/// `min_score` that it reaches.
struct WeightedLaning {
  struct Step {
    std::string lane{};
    int min_score = 1;

    friend bool operator==(const Step&, const Step&) = default;
  };

  Thresholds thresholds{};
  ThresholdWeights weights{};
  std::vector<Step> steps{};

  friend bool operator==(const WeightedLaning&, const WeightedLaning&) = default;
};

/// A query whose cost is at or above `threshold` is large, and any other is small.
struct CostLaning {
  double threshold = 0;
  std::string small_lane = "small";
  std::string large_lane = "large";

  friend bool operator==(const CostLaning&, const CostLaning&) = default;
};

/// Sorts queries by how long those with the same `Query::fingerprint` have taken. An unknown shape
/// has a lane of its own, so it cannot crowd out those known to be short. A query that overruns in
/// either is moved to the long lane.
struct LearnedLaning {
  std::string short_lane = "short";
  std::string long_lane = "long";
  std::string new_lane = "new";
  /// The longest run that counts as short. Unset, it lies between the quick and the heavy queries
  /// that have been seen.
  std::optional<Timeout> threshold{};

  friend bool operator==(const LearnedLaning&, const LearnedLaning&) = default;
};

/// Any function that gives a lane's name, or "" for none, from a query and its final priority.
using CustomLaning = HostFunction<std::string, const Query&, int>;

/// Decides the lane of a query that names none. Its lanes must be declared in `Config::lanes`.
using LaningStrategy =
    std::variant<ManualLaning, HiLoLaning, WeightedLaning, CostLaning, LearnedLaning, CustomLaning>;

}  // namespace laneway
