#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "harness/figure.h"

// Each case of the sweep is one call, timed in bulk for its mean and then one by one for its tail.
namespace laneway::bench {

/// Repeats a call `count` times, and returns whether each went as expected.
using Calls = std::function<bool(std::int64_t count)>;

void time_calls(benchmark::State& state, const Calls& calls);

/// `call` returns whether it went as expected; if it ever does not, the case fails.
template <class Call>
void time_call(benchmark::State& state, Call call) {
  time_calls(state, [&call](std::int64_t count) {
    bool went_well = true;
    while (count-- > 0) went_well &= call();
    return went_well;
  });
}

/// `run` sets up, and then calls `time_call`.
void add_case(const std::string& name, const std::function<void(benchmark::State&)>& run);

void add_admission_cases();
void add_holding_cases();
void add_queue_cases();
void add_control_cases();
void add_dialect_cases();
void add_routing_cases();
void add_replay_cases();

}  // namespace laneway::bench
