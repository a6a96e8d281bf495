#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include "replay/outcome.h"
#include "replay/trace.h"

namespace laneway::replay {

/// Splits rows into four equal sets by their durations, so that every config is judged on the same
/// sets. Of rows that take equally long, the earlier counts as quicker. The rows must outlive it.
class Quarters {
 public:
  explicit Quarters(std::span<const Row> rows);

  /// From 0 for the quickest. `row` is one of those that it was made from.
  [[nodiscard]] std::size_t of(const Row& row) const;

  /// With their shortest and longest durations, and no figures yet.
  [[nodiscard]] const std::array<Quarter, quarter_count>& bounds() const { return bounds_; }

 private:
  using Rank = std::pair<Duration, const Row*>;

  /// The first of each but the quickest.
  std::array<Rank, quarter_count - 1> firsts_;
  std::array<Quarter, quarter_count> bounds_;
};

}  // namespace laneway::replay
