#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "replay/outcome.h"

namespace laneway::replay {

/// Keeps the mean and the peak of the load over equal steps of time, which widen so that there are
/// never many of them. Not thread-safe.
class Timeline {
 public:
  /// `expected` is a guess at how long it will be.
  explicit Timeline(Duration expected);

  /// Records that the load was this from the time of the last call until `time`.
  void extend_to(Seconds time, std::int64_t running, std::int64_t waiting);
  /// For a load at that time, which may not last.
  void note_peak(std::int64_t running, std::int64_t waiting);

  [[nodiscard]] Seconds step() const { return step_; }
  /// The last is a whole step too, and idle after the end.
  [[nodiscard]] std::vector<Load> steps() const;

 private:
  static constexpr std::size_t most_steps = 400;

  void double_step();

  Seconds step_;
  Seconds reached_{};
  /// With load times seconds for the means. The last is still being filled.
  std::vector<Load> areas_{1};
};

}  // namespace laneway::replay
