// Promises 1, 2, 3 and 5 while threads compete for slots.

#include <deque>
#include <mutex>
#include <random>

#include "threads/threads.h"

namespace laneway::test {
namespace {

TEST_CASE("No limit on any path is ever passed, and every admission is counted") {
  Config config = total_of(4);
  config.total.max_memory = Bytes(100);
  config.lanes = {{"low", {.max_concurrency = 2}}};
  config.laning = HiLoLaning{};
  config.groups = {{.name = "etl", .limit = {.max_concurrency = 3}, .subgroups = {{"daily"}}}};
  const auto scheduler = make_scheduler(config, either_path());
  const bool all_ordinary = GENERATE(true, false);

  Gauge total;
  Gauge lane;
  Gauge group;
  Gauge memory;
  std::atomic<std::uint64_t> admitted = 0;
  std::atomic<std::uint64_t> refused = 0;
  on_threads(8, [&](int thread) {
    std::minstd_rand random(static_cast<unsigned>(thread + 1));
    for (int i = 0; i < 4000; ++i) {
      const bool special = !all_ordinary && random() % 4 == 0;
      const Query query = {.priority = random() % 2 == 0 ? -1 : 0,
                           .group = random() % 2 == 0 ? "etl.daily" : "",
                           .slots = special ? 2 : 1,
                           .memory = Bytes(special ? 60 : 0)};
      const Slot slot = thread < 4 ? scheduler->acquire(query) : scheduler->try_acquire(query);
      (slot ? admitted : refused).fetch_add(1, std::memory_order_relaxed);
      if (!slot) continue;
      const auto count = [&](int sign) {
        total.add(sign * query.slots);
        if (query.priority < 0) lane.add(sign * query.slots);
        if (!query.group.empty()) group.add(sign * query.slots);
        memory.add(sign * static_cast<int>(query.memory.count()));
      };
      count(+1);
      if (random() % 8 == 0) std::this_thread::yield();
      count(-1);
    }
  });
  CHECK(total.peak() <= 4);
  CHECK(lane.peak() <= 2);
  CHECK(group.peak() <= 3);
  CHECK(memory.peak() <= 100);
  CHECK(admitted >= 4 * 4000);
  CHECK(scheduler->snapshot().total.outcomes.admitted == admitted);
  CHECK(scheduler->snapshot().total.outcomes.refused.total() == refused);
  check_at_rest(*scheduler);
}

TEST_CASE("Loans that other threads recall pass no limit, and leave nobody waiting") {
  const auto scheduler = make_scheduler(total_of(3), either_path());
  Gauge running;
  std::atomic<std::uint64_t> runs = 0;
  const auto run = [&] {
    running.add(+1);
    std::this_thread::yield();
    running.add(-1);
    runs.fetch_add(1, std::memory_order_relaxed);
  };
  std::atomic<int> reuses = 0;
  on_threads(4, [&](int thread) {
    std::atomic<bool> is_recalled = false;
    Loan loan([&is_recalled] { is_recalled = true; });
    for (int i = 0; i < 1000; ++i) {
      Slot slot = scheduler->acquire();
      run();
      if (thread == 0 && i % 50 == 0) scheduler->reconfigure(total_of(3)).IgnoreError();
      is_recalled = false;
      scheduler->lend(std::move(slot), loan);
      for (int left = 3; left > 0 && loan && !is_recalled; --left, ++reuses) {
        if (left == 1) slot = loan.claim({}, {});
        run();
        loan.report({}, {});
      }
      loan.give_back();
    }
  });
  CHECK(running.peak() <= 3);
  CHECK(reuses > 0);
  CHECK(scheduler->snapshot().total.outcomes.admitted == runs);
  check_at_rest(*scheduler);
}

TEST_CASE("A release happens before the admission that it makes possible") {
  const auto scheduler = make_scheduler(total_of(1), either_path());
  const int threads = GENERATE(2, 32);
  const int rounds = 32'000 / threads;
  int plain_count = 0;
  on_threads(threads, [&](int thread) {
    for (int done = 0; done < rounds;) {
      if (const Slot slot = thread % 2 == 0 ? scheduler->acquire() : scheduler->try_acquire()) {
        ++plain_count;
        ++done;
      } else {
        std::this_thread::yield();
      }
    }
  });
  CHECK(plain_count == 32'000);
  check_at_rest(*scheduler);
}

TEST_CASE("A rare visitor takes the only slot from a thread that is on the lock-free path") {
  const auto scheduler = make_scheduler(total_of(1), either_path());
  constexpr int visits = 100;
  constexpr int calm_rounds = 3000;
  std::atomic<int> progress = 0;
  int plain_count = 0;
  race(
      [&] {
        for (int i = 1; i <= (visits + 1) * calm_rounds; ++i) {
          const Slot slot = scheduler->acquire();
          ++plain_count;
          progress.store(i, std::memory_order_relaxed);
        }
      },
      [&] {
        for (int i = 1; i <= visits; ++i) {
          spin_until([&] { return progress.load(std::memory_order_relaxed) >= i * calm_rounds; });
          const Slot slot = scheduler->acquire();
          ++plain_count;
        }
      });
  CHECK(plain_count == (visits + 1) * calm_rounds + visits);
  check_at_rest(*scheduler);
}

TEST_CASE("Nobody is refused while there is a slot for each thread") {
  const auto scheduler =
      make_scheduler({.total = {.max_concurrency = 4}, .lanes = {{"a"}, {"b"}}}, either_path());
  // Changing lanes leaves idle room lent out on one path while another needs it.
  on_threads(4, [&](int thread) {
    for (int i = 0; i < 30'000; ++i) {
      static_cast<void>(scheduler->try_acquire({.lane = (i >> (4 * thread)) % 2 == 0 ? "a" : "b"}));
    }
  });
  CHECK(scheduler->snapshot().total.outcomes.admitted == 120'000);
  check_at_rest(*scheduler);
}

TEST_CASE("Slots are released on other threads than took them") {
  const int limit = GENERATE(2, 1000);
  const auto scheduler = make_scheduler(total_of(limit), either_path());
  constexpr int rounds = 5000;
  std::mutex mutex;
  std::deque<Slot> passed;
  const auto take_passed = [&] {
    const std::lock_guard lock(mutex);
    if (passed.empty()) return Slot();
    Slot slot = std::move(passed.front());
    passed.pop_front();
    return slot;
  };
  Gauge held;
  on_threads(4, [&](int thread) {
    for (int i = 0; i < rounds; ++i) {
      Slot slot;
      if (thread < 2) {
        slot = scheduler->acquire();
        held.add(+1);
        const std::lock_guard lock(mutex);
        passed.push_back(std::move(slot));
      } else {
        spin_until([&] { return static_cast<bool>(slot = take_passed()); });
        held.add(-1);
      }
    }
  });
  CHECK(held.peak() <= limit);
  check_at_rest(*scheduler);
}

TEST_CASE("Threads that exit take no room with them") {
  const auto scheduler = make_scheduler(total_of(3), either_path());
  Slot left_behind;
  for (int wave = 0; wave < 100; ++wave) {
    on_threads(3, [&](int thread) {
      if (thread == 0) left_behind.release();
      for (int i = 0; i < 50; ++i) static_cast<void>(scheduler->try_acquire());
      if (thread == 0) left_behind = scheduler->try_acquire();
    });
  }
  left_behind.release();
  CHECK(scheduler->snapshot().total.outcomes.admitted == 100 * (3 * 50 + 1));
  check_at_rest(*scheduler);
}

TEST_CASE("Once a reconfigure has returned, no admission passes its limit") {
  const auto scheduler = make_scheduler(total_of(4), either_path());
  std::atomic<bool> finished = false;
  std::atomic<int> admissions = 0;
  std::atomic<int> intrusions = 0;
  std::atomic<bool> alone = false;
  on_threads(4, [&](int thread) {
    while (thread != 0 && !finished) {
      if (const Slot slot = scheduler->try_acquire()) {
        admissions.fetch_add(1, std::memory_order_relaxed);
        if (alone.load(std::memory_order_relaxed)) ++intrusions;
      } else {
        std::this_thread::yield();
      }
    }
    for (int round = 0; thread == 0 && round < 30; ++round) {
      spin_until([&, enough = admissions + 3000] { return admissions >= enough; });
      scheduler->reconfigure(total_of(1)).IgnoreError();
      const Slot only = scheduler->acquire();
      alone = true;
      std::this_thread::yield();
      alone = false;
      scheduler->reconfigure(total_of(4)).IgnoreError();
    }
    finished = true;
  });
  CHECK(intrusions == 0);
  check_at_rest(*scheduler);
}

}  // namespace
}  // namespace laneway::test
