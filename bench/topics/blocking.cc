// Threads that wait for each other's slots, or pass them on.

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <chrono>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "gates.h"
#include "harness/timing.h"
#include "hot_queries.h"
#include "peers/first_come_queue.h"
#include "topics/topics.h"

namespace laneway::bench {
namespace {

/// The peer serves in order of arrival. With priorities, Laneway could pass the slots among a few
/// warm threads and leave the rest asleep.
HotQueries equal_queries() { return plain_queries(0, 0); }

/// Each thread asks again as soon as it has released.
auto hand_off(int threads) {
  return [threads](benchmark::State& state, auto& gate) {
    const HotQueries queries = equal_queries();
    time_threads(state, threads, [&](Call call) {
      const auto admission = gate.acquire(queries[call.number]);
      spin_until(Stopwatch::now() + std::chrono::microseconds(1));
      return static_cast<bool>(admission);
    });
  };
}

/// The same while long queries of another lane keep every processor busy.
auto hand_off_beside_long_queries(int threads) {
  return [threads](benchmark::State& state, auto& gate) {
    std::vector<std::jthread> long_queries;
    while (long_queries.size() < std::thread::hardware_concurrency()) {
      long_queries.emplace_back([](const std::stop_token& stop) {
        // At an inherited real-time priority, nothing could stop them.
        const sched_param ordinary{};
        sched_setscheduler(0, SCHED_OTHER, &ordinary);
        while (!stop.stop_requested()) {
        }
      });
    }
    hand_off(threads)(state, gate);
  };
}

/// Each thread gives up the processor between queries, so one thread rarely runs two in a row.
auto yield_between_queries(int threads) {
  return [threads](benchmark::State& state, auto& gate) {
    const HotQueries queries = equal_queries();
    time_threads(state, threads, [&](Call call) {
      std::this_thread::yield();
      return run_empty_query(gate.acquire(queries[call.number]));
    });
  };
}

/// One thread acquires, and another releases, through a ring that is smaller than the limit.
constexpr auto release_elsewhere = [](benchmark::State& state, auto& gate) {
  struct alignas(64) Place {
    std::atomic<bool> full = false;  // Passes `admission` between the two threads.
    decltype(gate.acquire({})) admission;
  };
  constexpr std::size_t ring_size = 32;
  static_assert(ring_size < usual_limit);
  std::array<Place, ring_size> ring;

  const std::jthread releaser([&ring](const std::stop_token& stop) {
    for (std::size_t next = 0; !stop.stop_requested();) {
      Place& place = ring[next % ring_size];
      if (!place.full.load(std::memory_order_acquire)) {
        std::this_thread::yield();
        continue;
      }
      place.admission = {};
      place.full.store(false, std::memory_order_release);
      ++next;
    }
  });
  time_threads(state, 1, [&ring, &gate, queries = equal_queries()](Call call) {
    Place& place = ring[call.number % ring_size];
    while (place.full.load(std::memory_order_acquire)) std::this_thread::yield();
    place.admission = gate.acquire(queries[call.number]);
    const bool admitted = static_cast<bool>(place.admission);
    place.full.store(true, std::memory_order_release);
    return admitted;
  });
};

}  // namespace

void add_blocking_rows(Comparisons& rows) {
  const auto add_hand_off = [&rows](int threads, int limit, Speed goal) {
    const std::string work =
        fmt::format("blocking hand-off, {}, limit {}", counted(threads, "thread"), limit);
    rows.push_back(against<FirstComeQueue>(work, limit, hand_off(threads), goal));
    rows.push_back(against<SpinningFirstComeQueue>(work, limit, hand_off(threads), Speed{1}));
    rows.push_back(against<FirstComeQueue, SpinningFirstComeQueue>(
        work + ", busy cores", limit, hand_off_beside_long_queries(threads)));
  };
  add_hand_off(2, 1, Speed{2});
  add_hand_off(16, 2, Speed{2});
  add_hand_off(64, 8, Speed{2});
  add_hand_off(1000, usual_limit, Speed{1});

  rows.push_back(against<FirstComeQueue>("release on another thread", usual_limit,
                                         release_elsewhere, Speed{1}));
  rows.push_back(against<FirstComeQueue>("1,000 threads that yield between queries", usual_limit,
                                         yield_between_queries(1000), Speed{1}));
}

}  // namespace laneway::bench
