#include "replay/processors.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace laneway::replay {

Processors::Burst Processors::start(TimePoint now, std::size_t owner, Duration length,
                                    double threads, bool gives_way) {
  advance_to(now);
  Kind& kind = kinds_[gives_way ? 1 : 0];
  const Burst burst{kind.work_done + static_cast<double>(length.count()), owner, threads,
                    gives_way};
  kind.bursts.insert(burst);
  kind.threads += threads;
  share_out();
  return burst;
}

Duration Processors::stop(TimePoint now, const Burst& burst) {
  advance_to(now);
  Kind& kind = kinds_[burst.gives_way ? 1 : 0];
  const Duration left(std::llround(std::max(burst.ends_at - kind.work_done, 0.0)));
  kind.bursts.erase(burst);
  kind.threads -= burst.threads;
  // Starting afresh keeps rounding errors from adding up.
  if (kind.bursts.empty()) kind = {};
  share_out();
  return left;
}

std::optional<Processors::Ending> Processors::next_ending() const {
  std::optional<Ending> first;
  for (const Kind& kind : kinds_) {
    if (kind.bursts.empty() || kind.pace == 0) continue;
    const Burst& burst = *kind.bursts.begin();
    const std::chrono::duration<double, std::nano> wait(
        std::round(std::max(burst.ends_at - kind.work_done, 0.0) / kind.pace));
    const TimePoint time = saturating_add(now_, Timeout(wait).duration());
    if (!first || time < first->time) first = {time, burst.owner};
  }
  return first;
}

void Processors::advance_to(TimePoint now) {
  for (Kind& kind : kinds_) {
    if (!kind.bursts.empty())
      kind.work_done += kind.pace * static_cast<double>((now - now_).count());
  }
  now_ = now;
}

void Processors::share_out() {
  double left = capacity_;
  for (Kind& kind : kinds_) {
    kind.pace = kind.threads > left ? left / kind.threads : 1;
    left = std::max(left - kind.threads, 0.0);
  }
}

}  // namespace laneway::replay
