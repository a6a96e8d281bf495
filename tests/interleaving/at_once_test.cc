// Queries that come and go without the lock, against those that take it to get an exact count.

#include <array>

#include "harness.h"

namespace interleaving {
namespace {

std::string take_vs_recall(const Query& query) {
  const auto scheduler = make_warm(with_slots(1));
  take_on(0, *scheduler, query).release();
  const auto before = scheduler->snapshot().total.outcomes.admitted;
  Slot owner;
  Slot rival;
  race({[&] { owner = scheduler->try_acquire(query); },
        [&] { rival = scheduler->try_acquire(query); }});
  expect(!(owner && rival), "never over");
  expect(owner || rival, "never idle");
  expect(scheduler->snapshot().total.outcomes.admitted == before + 1,
         "each admission is counted once");
  const char* winner = owner ? "owner" : "rival";
  owner.release();
  rival.release();
  expect_all_free(*scheduler, 1);
  return winner;
}

TEST_CASE("take vs recall") { check_on_seat_and_credit({"owner", "rival"}, take_vs_recall); }

TEST_CASE("release vs recall") {
  check_on_seat_and_credit({"admitted", "full"}, [](const Query& query) {
    const auto scheduler = make_warm(with_slots(1));
    Slot held = take_on(0, *scheduler, query);
    Flag work_done;
    Flag released;
    std::string outcome;
    race({[&] {
            work_done.raise();
            held.release();
            released.raise();
          },
          [&] {
            const bool has_room = released.is_raised();
            const Slot slot = scheduler->try_acquire(query);
            expect(slot || !has_room, "never idle");
            expect(!slot || work_done.is_raised(), "a release happens before the next admission");
            outcome = outcome_of(slot);
          }});
    expect_all_free(*scheduler, 1);
    return outcome;
  });
}

std::string release_vs_first_waiter(const Query& query) {
  const auto scheduler = make_warm(with_slots(1));
  Slot held = take_on(0, *scheduler, query);
  Caller caller;
  race({[&] { held.release(); }, [&] { caller.submit(*scheduler); }});
  expect(caller.outcome() == "admitted", "never idle");
  caller.result.reset();
  expect_all_free(*scheduler, 1);
  return scheduler->snapshot().total.outcomes.queued == 1 ? "waited" : "at once";
}

TEST_CASE("release vs first waiter") {
  check_on_seat_and_credit({"at once", "waited"}, release_vs_first_waiter);
}

std::string release_vs_first_blocked_thread(const Query& query) {
  const auto scheduler = make_warm(with_slots(1));
  Slot held = take_on(0, *scheduler, query);
  Slot slot;
  race({[&] { held.release(); }, [&] { slot = scheduler->acquire(query); }});
  expect(static_cast<bool>(slot), "never idle");
  slot.release();
  expect_all_free(*scheduler, 1);
  return scheduler->snapshot().total.outcomes.queued == 1 ? "waited" : "at once";
}

TEST_CASE("release vs first blocked thread") {
  check_on_seat_and_credit({"at once", "waited"}, release_vs_first_blocked_thread);
}

TEST_CASE("release and take again vs first waiter") {
  check_on_seat_and_credit({"owner", "waiter"}, [](const Query& query) {
    const auto scheduler = make_warm(with_slots(1));
    Slot held = take_on(0, *scheduler, query);
    Caller caller;
    Flag submitted;
    race({[&] {
            const bool is_second = submitted.is_raised();
            held.release();
            held = scheduler->try_acquire(query);
            expect(!(held && is_second), "no overtaking");
          },
          [&] {
            caller.submit(*scheduler);
            submitted.raise();
          }});
    expect(caller.outcome() == (held ? "waiting" : "admitted"), "exactly one runs");
    const char* winner = held ? "owner" : "waiter";
    held.release();
    expect(caller.outcome() == "admitted", "never idle");
    caller.result.reset();
    expect_all_free(*scheduler, 1);
    return winner;
  });
}

TEST_CASE("release on another thread vs the owner's next take") {
  check_on_seat_and_credit({"admitted", "full"}, [](const Query& query) {
    const auto scheduler = make_warm(with_slots(1));
    Slot held = take_on(0, *scheduler, query);
    Slot again;
    race({[&] { again = scheduler->try_acquire(query); }, [&] { held.release(); }});
    expect(static_cast<bool>(scheduler->try_acquire(query)) != static_cast<bool>(again),
           "one is free");
    std::string outcome = outcome_of(again);
    again.release();
    expect_all_free(*scheduler, 1);
    return outcome;
  });
}

// The release may hold the shard for any length of time, as a thread that is preempted does.
TEST_CASE("an admission that finds its shard held takes no lock") {
  check_race({"admitted"}, [] {
    const auto scheduler = make_scheduler(with_slots(100));
    warm(*scheduler, named, most_threads);
    Slot held = take_on(0, *scheduler, named);
    Slot again;
    race({[&] { again = scheduler->try_acquire(named); }, [&] { held.release(); }});
    expect(laneway::detail::ticket_of(again).route.load() != nullptr, "it is admitted at once");
    std::string outcome = outcome_of(again);
    again.release();
    expect_all_free(*scheduler, 100);
    return outcome;
  });
}

// After a reconfigure, the first query opens the limit and the second is offered a seat.
TEST_CASE("release on another thread vs recall and a new offer") {
  check_race(
      {"admitted"},
      [] {
        const auto scheduler = make_warm(with_slots(2));
        Slot held = take_on(0, *scheduler);
        Slot again;
        race({[&] {
                expect(scheduler->reconfigure(with_slots(2)).ok(), "the config is valid");
                scheduler->try_acquire().release();
                again = scheduler->try_acquire();
              },
              [&] { held.release(); }});
        expect_all_free(*scheduler, 1);
        std::string outcome = outcome_of(again);
        again.release();
        expect_all_free(*scheduler, 2);
        return outcome;
      },
      Cpus::one_each);
}

TEST_CASE("release on another thread vs take vs recall") {
  check_race(
      {"neither", "owner", "rival"},
      [] {
        const auto scheduler = make_warm(with_slots(1));
        Slot held = take_on(0, *scheduler);
        Slot owner;
        Slot rival;
        race({[&] { owner = scheduler->try_acquire(); }, [&] { held.release(); },
              [&] { rival = scheduler->try_acquire(); }});
        expect(!(owner && rival), "never over");
        const char* winner = owner ? "owner" : rival ? "rival" : "neither";
        owner.release();
        rival.release();
        expect_all_free(*scheduler, 1);
        return winner;
      },
      Cpus::one_each);
}

TEST_CASE("release vs a subquery's release") {
  check_on_seat_and_credit({"admitted", "full"}, [](const Query& query) {
    const auto scheduler = make_warm(with_slots(1));
    Slot parent = take_on(0, *scheduler, query);
    Slot child = scheduler->try_acquire({.parent = &parent});
    Flag child_done;
    std::string outcome;
    race({[&] {
            parent.release();
            const Slot next = scheduler->try_acquire(query);
            expect(!next || child_done.is_raised(), "never over");
            outcome = outcome_of(next);
          },
          [&] {
            child_done.raise();
            child.release();
          }});
    expect_all_free(*scheduler, 1);
    return outcome;
  });
}

TEST_CASE("notice vs release") {
  check_on_seat_and_credit({"admitted", "full"}, [](const Query& query) {
    const auto scheduler = make_warm(with_slots(1));
    Slot held = take_on(0, *scheduler, query);
    as_thread(1, [&] { expect(!scheduler->try_acquire(query), "never over"); });
    Flag released;
    std::string outcome;
    race({[&] {
            held.release();
            released.raise();
          },
          [&] {
            const bool has_room = released.is_raised();
            outcome = outcome_of(scheduler->try_acquire(query));
            expect(outcome == "admitted" || !has_room, "never idle");
          }});
    try_on(1, *scheduler, query).release();
    expect_all_free(*scheduler, 1);
    return outcome;
  });
}

// Both threads start on CPU 0, so it takes preemption or a migration to bring them together.
std::string take_seat_of_cpu_0_twice(QueryScheduler& scheduler) {
  take_on(0, scheduler).release();
  put_on_cpu(1, 0);
  std::array<Slot, 2> slots;
  race({[&] { slots[0] = scheduler.try_acquire(); }, [&] { slots[1] = scheduler.try_acquire(); }});
  expect(slots[0] && slots[1], "never idle");
  using laneway::detail::SlotAccess;
  expect(SlotAccess::seat_of(slots[0]) != SlotAccess::seat_of(slots[1]), "a seat holds one query");
  expect(!scheduler.try_acquire(), "never over");
  for (Slot& slot : slots) slot.release();
  expect_all_free(scheduler, 2);
  return "both";
}

std::string two_takes_of_one_seat() { return take_seat_of_cpu_0_twice(*make_warm(with_slots(2))); }

TEST_CASE("two threads on one CPU take its seat") { check_race({"both"}, two_takes_of_one_seat); }

TEST_CASE("two takes of a seat that is offered again after restarts have been refused") {
  const Exploration found = explore_everywhere({.refuses_restarts = true}, [] {
    const auto scheduler = make_warm(with_slots(2));
    Slot preempted = take_on(0, *scheduler);
    as_preempted_thread(0, [&] { preempted.release(); });
    take_on(1, *scheduler).release();
    scheduler->pause();
    scheduler->resume();
    warm(*scheduler, {}, 1);
    return take_seat_of_cpu_0_twice(*scheduler);
  });
  INFO(found.steps);
  CHECK(found.failure == "");  // NOLINT(readability-container-size-empty): shows the text.
}

TEST_CASE("a subquery's start vs recall") {
  check_on_seat_and_credit({"admitted", "full"}, [](const Query& query) {
    const auto scheduler = make_warm(with_slots(1));
    Slot parent = take_on(0, *scheduler, query);
    Flag child_done;
    std::string outcome;
    race({[&] {
            Slot child = scheduler->try_acquire({.parent = &parent});
            parent.release();
            child_done.raise();
            child.release();
          },
          [&] {
            const Slot rival = scheduler->try_acquire(query);
            expect(!rival || child_done.is_raised(), "never over");
            outcome = outcome_of(rival);
          }});
    expect_all_free(*scheduler, 1);
    return outcome;
  });
}

TEST_CASE("notice vs a release that goes to a waiter") {
  check_race({"full"}, [] {
    const auto scheduler = make_warm(with_slots(1));
    Slot held = take_on(0, *scheduler);
    Caller caller;
    caller.submit(*scheduler);
    as_thread(1, [&] { expect(!scheduler->try_acquire(), "never over"); });
    Slot newcomer;
    race({[&] { held.release(); }, [&] { newcomer = scheduler->try_acquire(); }});
    expect(caller.outcome() == "admitted", "no overtaking");
    return outcome_of(newcomer);
  });
}

TEST_CASE("planted bugs in a restart") {
  const auto on_seat = [](Bug bug, const ScenarioOfQuery& scenario) {
    return explore({.bug = bug}, [&] { return scenario(plain); }).failure;
  };
  for (const Bug bug :
       {Bug::restart_does_nothing, Bug::restart_only_drains, Bug::restart_does_not_drain}) {
    INFO("bug " << static_cast<int>(bug));
    CHECK(on_seat(bug, take_vs_recall) == "never over");
    CHECK(on_seat(bug, release_vs_first_waiter) == "never idle");
  }
}

TEST_CASE("planted bugs in what keeps a seat to one CPU") {
  for (const Bug bug :
       {Bug::preemption_goes_unnoticed, Bug::migration_goes_unnoticed, Bug::cpu_is_not_checked}) {
    INFO("bug " << static_cast<int>(bug));
    CHECK(explore_everywhere({.bug = bug}, two_takes_of_one_seat).failure ==
          "a seat holds one query");
  }
}

TEST_CASE("planted bug: a swap that does not compare") {
  const Model model{.is_tuned = false, .bug = Bug::swap_does_not_compare};
  CHECK(explore(model, [] { return take_vs_recall(plain); }).failure == "never over");
  CHECK(explore(model, [] { return release_vs_first_waiter(plain); }).failure == "never idle");
}

TEST_CASE("planted bug: a lost wake-up") {
  const auto scenario = [] { return release_vs_first_blocked_thread(plain); };
  CHECK(explore({.bug = Bug::wake_up_is_lost}, scenario).failure == "deadlock");
}

}  // namespace
}  // namespace interleaving
