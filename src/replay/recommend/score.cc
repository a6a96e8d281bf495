#include "replay/recommend/score.h"

#include <algorithm>
#include <cmath>

#include "config/status_macros.h"
#include "replay/simulation.h"

namespace laneway::replay {
namespace {

// Keeps a ratio of two times that are next to nothing near 1.
double in_seconds(Seconds time) { return time.count() + 1e-6; }

// One that is stopped counts twice, since its client was told that it runs.
double lost_share(const LimitFigures& figures) {
  const std::int64_t lost = figures.queries() - figures.admitted + 2 * figures.stopped;
  return static_cast<double>(lost) /
         static_cast<double>(std::max<std::int64_t>(figures.queries(), 1));
}

}  // namespace

absl::StatusOr<Showing> showing_of(const Trace& trace, const Config& config,
                                   const Progress& progress) {
  Seconds work{};
  const auto count_work = [&work](const Row& row, const Fate& fate) {
    if (fate.reason == Reason::none) work += row.duration;
  };
  LANEWAY_ASSIGN_OR_RETURN(Outcome outcome, simulate(trace, config, progress, count_work));
  const double rate = in_seconds(work) / in_seconds(outcome.length);
  return Showing{std::move(outcome), rate};
}

double badness_of(const Outcome& outcome) {
  double sum = 0;
  for (const Quarter& quarter : outcome.quarters) {
    // A quarter that is refused whole has no latency, which must not look good.
    const Seconds latency = std::max<Seconds>(quarter.figures.latency.mean, quarter.shortest);
    sum += std::log(in_seconds(latency)) + 10 * lost_share(quarter.figures);
  }
  return sum / quarter_count;
}

double harm_of(const Showing& showing, const Showing& one_queue, bool is_overloaded,
               double allowance) {
  const auto excess = [allowance](double ratio, double most) {
    return std::max(std::log(ratio / (1 + (most - 1) * allowance)), 0.0);
  };
  const auto excess_time = [&](Seconds time, Seconds usual, double most) {
    return excess(in_seconds(time) / in_seconds(usual), most);
  };
  const double less_work = excess(one_queue.work_rate / showing.work_rate, 1.15);
  // Then waits are as long as the queue is allowed to be, and some queries have to be refused.
  if (is_overloaded) return less_work;

  const LimitFigures& slow = showing.outcome.quarters.back().figures;
  const LimitFigures& usual_slow = one_queue.outcome.quarters.back().figures;
  const LimitFigures& all = showing.outcome.total();
  const LimitFigures& usual_all = one_queue.outcome.total();
  return less_work +
         std::min(excess_time(slow.wait.mean, usual_slow.wait.mean, 1.5),
                  excess_time(slow.latency.mean, usual_slow.latency.mean, 1.1)) +
         excess_time(all.latency.max, usual_all.latency.max, 4) +
         excess(1 + lost_share(all) - lost_share(usual_all) + 1e-9, 1.01);
}

}  // namespace laneway::replay
