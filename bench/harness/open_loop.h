#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstddef>
#include <functional>

// Admissions arrive when planned, however the earlier ones fare, and are timed from then. A loop
// that waited for each to end would stop sending during a stall, and so hide most of it.
namespace laneway::bench {

/// Each is given the number of its call, and returns whether it went as expected.
using Admit = std::function<bool(std::size_t number)>;
using Operate = std::function<bool(std::size_t number)>;

/// Stands in for an operator's call, to show what the machine's own noise does. It keeps a
/// processor as busy as a call would.
bool keep_busy(std::size_t number);

/// Reports the longest stall of one thread's admissions, 20 µs apart, while another thread calls
/// `operate` every so often, and at least twice. The first thread spins between arrivals, so that
/// no wake-up is counted.
void time_stalls(benchmark::State& state, const Admit& admit, const Operate& operate);

/// Threads that each sleep between arrivals, evenly out of step with the others.
struct Crowd {
  std::size_t threads;
  std::chrono::milliseconds period;
};

inline constexpr Crowd large_crowd{.threads = 2000, .period = std::chrono::milliseconds(100)};

struct Disturbance {
  Admit admit;
  Operate operate;
};

/// Calls `operate` once, and reports the crowd's longest stall from then on, and how long it took
/// to recover: the time until the last admission that was over 10 ms late had ended. It gives up
/// after 4 s, and reports that for both.
///
/// A crowd that has collapsed can take minutes to leave its calls. So it runs in a child process,
/// which calls `set_up` and ends without waiting for the crowd.
void time_recovery(benchmark::State& state, Crowd crowd,
                   const std::function<Disturbance()>& set_up);

}  // namespace laneway::bench
