// A query with only a priority, under a hi/lo lane and a total that have room.

#include <array>

#include "gates.h"
#include "harness/timing.h"
#include "hot_queries.h"
#include "topics/topics.h"

namespace laneway::bench {
namespace {

/// A server is seldom empty. Each new query takes the place of any one of those that run.
constexpr auto end_in_random_order = [](benchmark::State& state, auto& gate) {
  constexpr unsigned running = usual_limit / 2;
  std::array<decltype(gate.acquire({})), running> held;
  time_threads(
      state, 1,
      [&gate, &held, random = CheapRandom(), queries = plain_queries(0, 3)](Call call) mutable {
        auto& admission = held[random.below(running)];
        admission = {};
        admission = gate.acquire(queries[call.number]);
        return run_empty_query(admission);
      });
};

}  // namespace

void add_plain_rows(Comparisons& rows) {
  const auto add = [&rows](int threads, Speed goal) {
    const auto acquire_and_release = [threads](benchmark::State& state, auto& gate) {
      time_threads(state, threads, [&gate, queries = plain_queries()](Call call) {
        return run_empty_query(gate.acquire(queries[call.number]));
      });
    };
    rows.push_back(against_bare_semaphores("plain query, " + counted(threads, "thread"),
                                           acquire_and_release, goal));
  };
  add(1, Speed{2});
  add(2, Speed{6});
  rows.push_back(against_bare_semaphores("plain query, 20 running that end in random order",
                                         end_in_random_order, {}));
}

}  // namespace laneway::bench
