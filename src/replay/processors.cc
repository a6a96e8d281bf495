#include "replay/processors.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace laneway::replay {

Processors::Burst Processors::start(TimePoint now, std::size_t owner, Duration length,
                                    Threads threads) {
  advance_to(now);
  Kind& kind = kinds_[threads.give_way ? 1 : 0];
  const Burst burst{kind.work_done + static_cast<double>(length.count()), owner, threads};
  kind.bursts.insert(burst);
  kind.threads += threads.count;
  if (threads.use_whole_turns) kind.using_whole_turns += threads.count;
  share_out();
  return burst;
}

Duration Processors::stop(TimePoint now, const Burst& burst) {
  advance_to(now);
  Kind& kind = kinds_[burst.threads.give_way ? 1 : 0];
  const Duration left(std::llround(std::max(burst.ends_at - kind.work_done, 0.0)));
  kind.bursts.erase(burst);
  kind.threads -= burst.threads.count;
  if (burst.threads.use_whole_turns) kind.using_whole_turns -= burst.threads.count;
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

Duration Processors::longest_wait_for_turn() const {
  const double ahead = kinds_[0].using_whole_turns / static_cast<double>(machine_.processors);
  return ahead < 0.999 ? Duration() : Timeout(Machine::turn * ahead).duration();
}

void Processors::advance_to(TimePoint now) {
  for (Kind& kind : kinds_) {
    if (!kind.bursts.empty())
      kind.work_done += kind.pace * static_cast<double>((now - now_).count());
  }
  now_ = now;
}

void Processors::share_out() {
  double left = machine_.capacity;
  for (Kind& kind : kinds_) {
    kind.pace = kind.threads > left ? left / kind.threads : 1;
    left = std::max(left - kind.threads, 0.0);
  }
}

}  // namespace laneway::replay
