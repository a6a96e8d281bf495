// Promise 5: however the ways to end a wait race, exactly one wins and no slot is lost.

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "threads/threads.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

constexpr int race_rounds = 300;

TEST_CASE("A grant, a timeout and two cancels race for one waiter") {
  const Rig rig(total_of(1), either_path());
  for (int round = 0; round < race_rounds; ++round) {
    Slot held = rig->acquire();
    int endings = 0;
    Slot answer;
    Waiter waiter([&](Slot slot) {
      ++endings;
      answer = std::move(slot);
    });
    REQUIRE_FALSE(rig->submit({.timeout = 100ms, .id = "b"}, waiter));
    Client next;
    next.submit(*rig);

    bool cancel_won = false;
    std::size_t found = 0;
    race([&] { held.release(); }, [&] { rig.clock->advance(100ms); },
         [&] { cancel_won = waiter.cancel(); }, [&] { found = rig->cancel("b"); });

    REQUIRE(endings == 1);
    REQUIRE(static_cast<bool>(answer) != static_cast<bool>(next.slot));
    const bool id_won = found == 1 && !answer;
    REQUIRE_FALSE((cancel_won && found == 1));
    REQUIRE((answer.rejection().reason() == Reason::cancelled) == (cancel_won || id_won));
    REQUIRE(answer.cancelled() == (found == 1 && answer));
  }
  check_at_rest(*rig);
}

TEST_CASE("Refused slots that pass between threads keep their own rejections") {
  const Rig rig(Config{}, either_path());
  std::mutex mutex;
  std::pair<std::string, Slot> passed;
  std::atomic<int> wrong = 0;
  on_threads(4, [&](int thread) {
    for (int round = 0; round < 10 * race_rounds; ++round) {
      const std::string name = fmt::format("{} of {}", round, thread);
      std::pair held(name, rig->try_acquire({.group = name}));
      {
        const std::lock_guard lock(mutex);
        held.swap(passed);
      }
      if (held.second.rejection().limit_name() != held.first) ++wrong;
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE("A waiter is destroyed while it is granted or times out") {
  const Rig rig(total_of(1), either_path());
  for (int round = 0; round < race_rounds; ++round) {
    Slot held = rig->acquire();
    int endings = 0;
    int endings_when_destroyed = 0;
    auto waiter = std::make_unique<Waiter>([&endings](Slot /*slot*/) {
      std::this_thread::yield();
      ++endings;
    });
    REQUIRE_FALSE(rig->submit({.timeout = 100ms}, *waiter));
    Client next;
    next.submit(*rig);

    race([&] { held.release(); }, [&] { rig.clock->advance(100ms); },
         [&] {
           waiter.reset();
           endings_when_destroyed = endings;
         });
    REQUIRE(endings <= 1);
    REQUIRE(endings == endings_when_destroyed);
    REQUIRE(next.slot);
  }
  check_at_rest(*rig);
}

TEST_CASE("A grant, a timeout and a stop request race for a blocked thread") {
  const Rig rig(total_of(1), either_path());
  for (int round = 0; round < race_rounds; ++round) {
    Slot held = rig->acquire();
    std::stop_source stop;
    Slot answer;
    std::jthread blocked([&] { answer = rig->acquire({.timeout = 100ms}, stop.get_token()); });
    await_waiters(*rig, 1);
    Client next;
    next.submit(*rig);

    race([&] { held.release(); }, [&] { rig.clock->advance(100ms); }, [&] { stop.request_stop(); });
    blocked.join();
    REQUIRE(static_cast<bool>(answer) != static_cast<bool>(next.slot));
    REQUIRE(static_cast<bool>(answer) == (answer.rejection().reason() == Reason::none));
  }
  check_at_rest(*rig);
}

TEST_CASE("A stop request races with the start of the wait") {
  const auto scheduler = make_scheduler(total_of(0), either_path());
  for (int round = 0; round < race_rounds; ++round) {
    std::stop_source stop;
    Slot answer;
    race([&] { answer = scheduler->acquire({}, stop.get_token()); }, [&] { stop.request_stop(); });
    REQUIRE(answer.rejection().reason() == Reason::cancelled);
  }
  check_at_rest(*scheduler);
}

TEST_CASE("The first waiter races with a release on the lock-free path") {
  const Options options = either_path();
  for (int round = 0; round < race_rounds; ++round) {
    const auto scheduler = make_scheduler(total_of(1), options);
    for (int i = 0; i < 3; ++i) static_cast<void>(scheduler->acquire());
    Slot held = scheduler->acquire();
    Slot answer;
    race([&] { held.release(); }, [&] { answer = scheduler->acquire(); });
    REQUIRE(answer);
  }
}

TEST_CASE("Real timeouts race with releases and lose no slot") {
  const auto scheduler = make_scheduler(total_of(2), either_path());
  Gauge held;
  on_threads(6, [&](int /*thread*/) {
    for (int i = 0; i < 1000; ++i) {
      if (const Slot slot = scheduler->acquire({.timeout = i % 50 * 1us})) {
        held.add(+1);
        std::this_thread::yield();
        held.add(-1);
      }
    }
  });
  const Outcomes outcomes = scheduler->snapshot().total.outcomes;
  CHECK(outcomes.admitted + outcomes.refused[Reason::timed_out] == 6000);
  CHECK(held.peak() <= 2);
  check_at_rest(*scheduler);
}

TEST_CASE("Subqueries of one parent start and end on several threads") {
  const auto scheduler = make_scheduler(total_of(1), either_path());
  for (int round = 0; round < race_rounds / 3; ++round) {
    for (int i = 0; i < (round % 10 == 0 ? 2000 : 1); ++i) static_cast<void>(scheduler->acquire());
    Slot parent = scheduler->acquire();
    Slot left;
    Slot right;
    race([&] { left = scheduler->try_acquire({.parent = &parent}); },
         [&] { right = scheduler->try_acquire({.parent = &parent}); });
    REQUIRE((left && right));
    race([&] { parent.release(); }, [&] { left.release(); });
    REQUIRE_FALSE(scheduler->try_acquire());
  }
  check_at_rest(*scheduler);
}

}  // namespace
}  // namespace laneway::test
