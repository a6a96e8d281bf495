#include "sweep/calls.h"

#include <algorithm>
#include <cstddef>

#include "harness/timing.h"

namespace laneway::bench {
namespace {

Nanoseconds time_of(const Calls& calls, std::int64_t count, bool& went_well) {
  const Stopwatch::time_point start = Stopwatch::now();
  went_well &= calls(count);
  return Stopwatch::now() - start;
}

// In order.
std::vector<Nanoseconds> sample(const Calls& calls, std::size_t count, bool& went_well) {
  std::vector<Nanoseconds> times(count);
  for (Nanoseconds& time : times) time = time_of(calls, 1, went_well);
  std::ranges::sort(times);
  return times;
}

Nanoseconds cost_of_timing() {
  bool unused = true;
  static const Nanoseconds cost = sample([](std::int64_t) { return true; }, 1001, unused)[500];
  return cost;
}

}  // namespace

void time_calls(benchmark::State& state, const Calls& calls) {
  bool went_well = true;
  std::int64_t count = 1;
  while (time_of(calls, count, went_well) < window / 2) count *= 2;
  const Nanoseconds mean = time_of(calls, count, went_well) / count;

  // A percentile is left out unless there is time for ten calls beyond it.
  const auto samples = static_cast<std::size_t>(std::min(5 * window / mean, 100'000.0));
  const std::vector<Nanoseconds> times = sample(calls, samples >= 1000 ? samples : 0, went_well);
  if (!went_well) return state.SkipWithError("a call did not go as expected");
  for (const auto& [name, one_in] : {std::pair("p99", 100U), std::pair("p99.9", 1000U)}) {
    if (const std::size_t beyond = times.size() / one_in; beyond >= 10) {
      state.counters[name] = (times[times.size() - beyond] - cost_of_timing()).count();
    }
  }
  while (state.KeepRunning()) state.SetIterationTime(mean.count() / 1e9);
}

void add_case(const std::string& name, const std::function<void(benchmark::State&)>& run) {
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->UseManualTime();
}

}  // namespace laneway::bench
