#include "replay/timeline.h"

#include <algorithm>

namespace laneway::replay {
namespace {

void add(Load& sum, const Load& part) {
  sum.running += part.running;
  sum.waiting += part.waiting;
  sum.peak_running = std::max(sum.peak_running, part.peak_running);
  sum.peak_waiting = std::max(sum.peak_waiting, part.peak_waiting);
}

}  // namespace

Timeline::Timeline(Duration expected)
    : step_(Seconds(std::max(expected, Duration(1))) / (most_steps * 0.6)) {}

void Timeline::extend_to(Seconds time, std::int64_t running, std::int64_t waiting) {
  for (;;) {
    const Seconds end = std::min(time, step_ * static_cast<double>(areas_.size()));
    const double length = (end - reached_).count();
    add(areas_.back(), {static_cast<double>(running) * length,
                        static_cast<double>(waiting) * length, running, waiting});
    reached_ = end;
    if (end == time) return;
    if (areas_.size() == most_steps) double_step();
    areas_.emplace_back();
  }
}

void Timeline::note_peak(std::int64_t running, std::int64_t waiting) {
  add(areas_.back(), {.peak_running = running, .peak_waiting = waiting});
}

void Timeline::double_step() {
  for (std::size_t i = 0; i < most_steps / 2; ++i) {
    areas_[i] = areas_[2 * i];
    add(areas_[i], areas_[2 * i + 1]);
  }
  areas_.resize(most_steps / 2);
  step_ *= 2;
}

std::vector<Load> Timeline::steps() const {
  std::vector<Load> steps = areas_;
  for (Load& load : steps) {
    load.running /= step_.count();
    load.waiting /= step_.count();
  }
  return steps;
}

}  // namespace laneway::replay
