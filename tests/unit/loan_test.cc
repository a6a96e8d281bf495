#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;
using namespace laneway::literals;

struct Borrower {
  bool borrow(QueryScheduler& scheduler, const Query& first = {}) {
    query = first;
    return scheduler.lend(scheduler.try_acquire(query), loan);
  }

  Query query;
  bool is_busy = false;
  int recalls = 0;
  Slot slot;
  Loan loan{[this] {
    ++recalls;
    if (std::exchange(is_busy, false)) slot = loan.claim(query, 1s);
    loan.give_back();
  }};
};

Config two_lanes() {
  return {.total = {.max_concurrency = 4, .max_memory = 4_MiB},
          .lanes = {{"a", {.max_concurrency = 1}}, {"b", {.max_concurrency = 3}}}};
}

TEST_CASE("An idle loan never makes a query wait or be refused") {
  const Rig rig(total_of(1));
  Borrower borrower;
  REQUIRE(borrower.borrow(*rig));
  CHECK(rig->snapshot().total.slots_in_use == 1);
  CHECK(rig->try_acquire());
  REQUIRE(borrower.borrow(*rig));
  CHECK(rig->acquire());
  CHECK(borrower.recalls == 2);
  const Outcomes outcomes = rig->snapshot().total.outcomes;
  CHECK(outcomes.admitted == 4);
  CHECK(outcomes.queued + outcomes.refused.total() == 0);
  check_at_rest(*rig);
}

TEST_CASE("A loan of a limit that has been refusing is recalled too") {
  const Rig rig(total_of(1));
  Slot slot = rig->try_acquire();
  for (int attempt = 0; attempt < 3; ++attempt) CHECK_FALSE(rig->try_acquire());
  Borrower borrower;
  rig->lend(std::move(slot), borrower.loan);
  REQUIRE(borrower.loan);
  CHECK(rig->try_acquire());
}

TEST_CASE("A borrower that borrows again at once cannot keep a newcomer out of the queue") {
  const Rig rig(total_of(1));
  std::deque<Loan> loans;
  std::function<void()> borrow = [&] {
    if (!loans.empty()) loans.back().give_back();
    rig->lend(rig->try_acquire(), loans.emplace_back(borrow));
  };
  borrow();
  Client newcomer;
  newcomer.submit(*rig);
  CHECK(newcomer.slot);
}

TEST_CASE("A recall may destroy the scheduler") {
  Rig rig(total_of(1));
  Loan loan([&] {
    loan.give_back();
    rig.scheduler.reset();
  });
  REQUIRE(rig->lend(rig->acquire(), loan));
  CHECK(rig->acquire().rejection().reason() == Reason::closed);
}

TEST_CASE("Idle loans take none of the host's threads") {
  const Rig rig(two_lanes(), {.handler_threads = 4});
  std::array<Borrower, 2> borrowers;
  std::array slots{rig->acquire({.lane = "b"}), rig->acquire({.lane = "b"})};
  for (std::size_t each = 0; each < slots.size(); ++each) {
    REQUIRE(rig->lend(std::move(slots[each]), borrowers[each].loan));
  }
  const Slot holder = rig->acquire({.lane = "a"});
  CHECK(rig->acquire({.lane = "a", .timeout = 0s}).rejection().reason() == Reason::timed_out);
}

TEST_CASE("A claimed query takes its cost to the lane that it is moved to") {
  const Rig rig({.total = {.rules = {{.run_time = 1s, .action = RuleAction::move, .lane = "big"}}},
                 .lanes = {{"big", {.max_cost = 100}}}});
  Borrower borrower;
  REQUIRE(borrower.borrow(*rig));
  const Slot slot = borrower.loan.claim({.cost = 7}, 2s);
  CHECK(rig->snapshot().lane("big")->cost_in_use == 7);
}

TEST_CASE("A loan is recalled when its shape is found to need more memory") {
  Config config = two_lanes();
  config.order = Order::shortest;
  const Rig rig(config);
  Borrower borrower;
  REQUIRE(borrower.borrow(*rig, {.fingerprint = 5}));
  borrower.loan.report(borrower.query, 1ms);
  CHECK(borrower.loan);
  borrower.loan.report(borrower.query, 1ms, {.memory = 1_MiB});
  CHECK_FALSE(borrower.loan);
}

TEST_CASE("A loan in use becomes a running query") {
  const Rig rig(total_of(1));
  Borrower borrower;
  REQUIRE(borrower.borrow(*rig, {.id = "busy"}));
  CHECK(rig->running().empty());
  borrower.is_busy = true;
  Client next;
  next.submit(*rig);
  CHECK(next.waiter.is_waiting());
  CHECK(rig->running().at(0).age == 1s);
  CHECK_FALSE(rig->lend(std::move(borrower.slot), borrower.loan));
  CHECK(next.slot);
  next.slot.release();
  check_at_rest(*rig);
}

TEST_CASE("A full lane recalls no loan of another, until its waiter could lack the total") {
  const Rig rig(two_lanes());
  Borrower borrower;
  Slot holder = rig->acquire({.lane = "a"});
  Client narrow;
  narrow.submit(*rig, {.lane = "a"});
  REQUIRE(borrower.borrow(*rig, {.lane = "b", .memory = 1_MiB}));
  CHECK_FALSE(rig->try_acquire({.lane = "a"}));
  CHECK(borrower.recalls == 0);
  Client wide;
  wide.submit(*rig, {.lane = "a", .memory = 4_MiB});
  CHECK(borrower.recalls == 1);
}

TEST_CASE("A loan is recalled when its terms change") {
  const Rig rig(total_of(2));
  Slot forced;
  const std::array<std::function<void()>, 7> changes{
      [&] { CHECK(rig->reconfigure(total_of(2)).ok()); },
      [&] { rig->pause(); },
      [&] { CHECK(rig->drain(0s)); },
      [&] { rig->close(); },
      [&] { rig->set_memory_pressure(MemoryPressure::critical); },
      [&] { CHECK(rig->quarantine({.fingerprint = 1}).ok()); },
      [&] { forced = rig->force({.slots = 2}); }};
  Borrower borrower;
  REQUIRE(borrower.borrow(*rig));
  changes.at(GENERATE(range<std::size_t>(0, 7)))();
  CHECK(borrower.recalls == 1);
  CHECK_FALSE(borrower.loan);
}

TEST_CASE("A loan covers the queries of its path and size") {
  const Rig rig(two_lanes());
  Borrower borrower;
  REQUIRE(rig->quarantine({.fingerprint = 13}).ok());
  REQUIRE(borrower.borrow(*rig, {.lane = "b"}));
  const Loan& loan = borrower.loan;
  CHECK(loan.covers({.priority = 5, .lane = "b", .cost = 100, .fingerprint = 12}));
  CHECK_FALSE(loan.covers({.lane = "b", .fingerprint = 13}));
  CHECK_FALSE(loan.covers({.lane = "a"}));
  CHECK_FALSE(loan.covers({.lane = "b", .slots = 2}));
  CHECK_FALSE(loan.covers({.lane = "b", .memory = 1_MiB}));
  CHECK_FALSE(loan.covers({.lane = "b", .group = "nowhere"}));
}

TEST_CASE("Nothing is lent under a rate, or while subqueries share the slot") {
  Borrower borrower;
  const Rig metered({.total = {.rate = Rate{.per_second = 10, .burst = 10}}});
  CHECK_FALSE(borrower.borrow(*metered));
  const Rig rig(total_of(1));
  Slot parent = rig->acquire();
  Slot child = rig->acquire({.parent = &parent});
  const bool is_lent = rig->lend(std::move(parent), borrower.loan);
  CHECK_FALSE(is_lent);
  CHECK(rig->snapshot().total.running == 1);
  child.release();
  check_at_rest(*rig);
}

TEST_CASE("Runs on a loan are counted, observed and learned from") {
  std::int64_t rows = 0;
  const Rig rig(self_tuning_config(),
                {.observer = [&rows](const Event& event) { rows += event.usage.rows; },
                 .record_timings = true});
  const Query query{.fingerprint = 5};
  for (int run = 0; run < 200; ++run) {
    const Slot slot = rig->acquire(query);
    rig.clock->advance(100us);
  }
  Borrower borrower;
  REQUIRE(borrower.borrow(*rig, query));
  REQUIRE(borrower.loan.covers(query));
  for (int run = 0; run < 50; ++run) borrower.loan.report(query, 100us, {.rows = 2});
  CHECK(rows == 100);
  CHECK(rig->snapshot().total.outcomes.admitted == 251);
  CHECK(borrower.loan);

  const std::string quick_lane = rig->classify(query)->lane;
  CHECK(std::chrono::abs(rig->shapes().at(0).typical - 100us) < 10us);
  for (int run = 0; run < 50; ++run) {
    rig.clock->advance(5s);
    borrower.loan.report(query, 5s);
  }
  CHECK(borrower.recalls == 1);
  const std::vector<LearnedShape> shapes = rig->shapes();
  REQUIRE(shapes.size() == 1);
  CHECK(shapes[0].fingerprint == 5);
  CHECK(shapes[0].lane != quick_lane);
  CHECK(shapes[0].lane == rig->classify(query)->lane);
}

TEST_CASE("A loan may outlive its scheduler") {
  Loan loan([] {});
  {
    const Rig rig(total_of(1));
    REQUIRE(rig->lend(rig->acquire(), loan));
  }
  CHECK_FALSE(loan.covers({}));
  loan.report({}, 1ms);
  CHECK(loan.claim({}, 1ms).group() == "default");
}

// An idle loan has to be as good as no slot at all, and one in use as good as a slot. Returns how
// many queries ran on loans.
int run_with_and_without_loans(unsigned seed) {
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&random](unsigned bound) { return static_cast<int>(random() % bound); };
  const Rig lending(two_lanes());
  const Rig plain(two_lanes());
  struct Connection {
    Borrower borrower;
    Waiter waiter{[this](Slot slot) { borrower.slot = std::move(slot); }};
    Client twin;
  };
  std::array<Connection, 7> connections;
  int reuses = 0;
  for (int step = 0; step < 400; ++step) {
    auto& [borrower, waiter, twin] = connections.at(below(connections.size()));
    if (std::exchange(borrower.is_busy, false)) {
      borrower.loan.report(borrower.query, 1ms);
      twin.slot.release();
    } else if (borrower.slot) {
      lending->lend(std::move(borrower.slot), borrower.loan);
      twin.slot.release();
    } else if (!waiter.is_waiting()) {
      if (below(4) == 0)
        REQUIRE(!lending->try_acquire({.lane = "b"}) == !plain->try_acquire({.lane = "b"}));
      const Query query{.lane = below(6) == 0 ? "a" : "b",
                        .slots = below(8) == 0 ? 2 : 1,
                        .memory = Bytes(below(5) == 0 ? 3 << 20 : 0)};
      borrower.is_busy = borrower.loan.covers(query);
      reuses += borrower.is_busy ? 1 : 0;
      if (!borrower.is_busy) borrower.loan.give_back();
      borrower.query = query;
      if (!borrower.is_busy) {
        if (auto answer = lending->submit(query, waiter)) borrower.slot = std::move(*answer);
      }
      twin.submit(*plain, query);
    }
    for (const Connection& each : connections) {
      REQUIRE((each.borrower.is_busy || each.borrower.slot) == static_cast<bool>(each.twin.slot));
    }
  }
  return reuses;
}

TEST_CASE("Lending changes no decision") {
  int reuses = 0;
  for (unsigned seed = 1; seed <= 60; ++seed) reuses += run_with_and_without_loans(seed);
  CHECK(reuses > 100);
}

}  // namespace
}  // namespace laneway::test
