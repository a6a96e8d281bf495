#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/recommend/plan.h"
#include "replay/recommend/score.h"

namespace laneway::replay {

/// What a search may choose from.
struct Choices {
  Config base{};
  /// Rising.
  std::vector<std::int64_t> slots{};
  bool is_overloaded = false;
};

/// Compares plans on one trace. Its arguments must outlive it. Not thread-safe.
class Search {
 public:
  /// `on_replay` is called before each replay.
  Search(const Trace& trace, const Choices& choices, std::function<void()> on_replay)
      : trace_(trace), choices_(choices), on_replay_(std::move(on_replay)) {}

  /// Finds the best first-come queue, and measures later plans against it. Call this or the next
  /// first.
  absl::StatusOr<Plan> find_one_queue();
  absl::Status measure_against(const Plan& one_queue);

  /// The best plan with one of these splits, or with none if there are none. It changes one choice
  /// at a time, for as long as that helps.
  absl::StatusOr<Plan> find_best(Plan start, const SplitFamily& family);

  /// Lower is better. It is `badness_of`, with more for harm and a little for features and slots.
  absl::StatusOr<double> score_of(const Plan& plan);
  absl::StatusOr<const Showing*> showing(const Plan& plan);

  [[nodiscard]] std::size_t plans_tried() const { return showings_.size(); }

 private:
  using Change = std::function<void(Plan&)>;

  [[nodiscard]] std::vector<Change> queue_changes() const;
  absl::StatusOr<Plan> descend(Plan best, const std::vector<Change>& changes);

  const Trace& trace_;
  const Choices& choices_;
  std::function<void()> on_replay_;
  const Showing* one_queue_ = nullptr;
  std::map<std::tuple<std::int64_t, const Split*, std::int64_t, bool, bool, bool, std::int64_t>,
           Showing>
      showings_;
};

}  // namespace laneway::replay
