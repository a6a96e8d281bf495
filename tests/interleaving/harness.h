#pragma once

#include <fmt/format.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "explorer.h"
#include "laneway/detail/shards/ticket.h"
#include "laneway/query_scheduler.h"
#include "laneway/status.h"
#include "search.h"
#include "support/catch.h"

// What the scenarios share.
namespace interleaving {

using laneway::Config;
using laneway::Query;
using laneway::QueryScheduler;
using laneway::Reason;
using laneway::Slot;
using laneway::detail::Atomic;

/// A query that can take a seat, and one that needs a ticket of its own and so runs on credit.
inline constexpr Query plain{};
inline constexpr Query named{.id = "named"};

/// Upsets multiply a race's schedules by about twenty, which is too many for the longest races.
enum class Cpus : std::uint8_t { any, one_each };

/// Checks that no schedule fails, in either form, and that each form reaches every outcome.
inline void check_race(const Outcomes& outcomes, const Scenario& scenario, Cpus cpus = Cpus::any,
                       std::string_view note = "") {
  std::vector<std::int64_t> schedules;
  for (const bool is_tuned : {true, false}) {
    const Model model{.is_tuned = is_tuned};
    const Exploration found =
        cpus == Cpus::any ? explore_everywhere(model, scenario) : explore(model, scenario);
    INFO((is_tuned ? "tuned" : "portable") << note << '\n' << found.steps);
    REQUIRE(found.failure == "");  // NOLINT(readability-container-size-empty): shows the text.
    CHECK(found.outcomes == outcomes);
    schedules.push_back(found.schedules);
  }
  fmt::print("{:>6} schedules tuned, {:>6} portable: {}{}\n", schedules[0], schedules[1],
             Catch::getResultCapture().getCurrentTestName(), note);
}

using ScenarioOfQuery = std::function<std::string(const Query&)>;

inline void check_on_seat_and_credit(const Outcomes& outcomes, const ScenarioOfQuery& scenario,
                                     Cpus cpus_on_seat = Cpus::any) {
  check_race(
      outcomes, [&] { return scenario(plain); }, cpus_on_seat, ", on a seat");
  check_race(
      outcomes, [&] { return scenario(named); }, Cpus::any, ", on credit");
}

/// No wait has a timeout unless its query does, so a lost wake-up shows as a deadlock.
inline Config with_slots(std::int64_t slots) {
  return {.total = {.max_concurrency = slots, .queue_timeout = laneway::forever}};
}

inline std::unique_ptr<QueryScheduler> make_scheduler(const Config& config,
                                                      laneway::Options options = {}) {
  return QueryScheduler::create(config, std::move(options)).value();
}

inline Slot try_on(std::size_t thread, QueryScheduler& scheduler, const Query& query = {}) {
  Slot slot;
  as_thread(thread, [&] { slot = scheduler.try_acquire(query); });
  expect(static_cast<bool>(slot), "there is room before the race");
  return slot;
}

/// A CPU's first query on a path takes the lock. This sends it, and leaves the CPU no credit.
inline void warm(QueryScheduler& scheduler, const Query& query = {}, std::size_t threads = 2) {
  for (std::size_t thread = 0; thread < threads; ++thread)
    try_on(thread, scheduler, query).release();
}

/// Admits a query on a warm CPU, and checks that the race will be about what it means to be.
inline Slot take_on(std::size_t thread, QueryScheduler& scheduler, const Query& query = {}) {
  Slot slot = try_on(thread, scheduler, query);
  const auto& ticket = laneway::detail::ticket_of(slot);
  expect(ticket.route.load() != nullptr, "it is admitted at once");
  expect(ticket.is_offered == laneway::detail::is_plain(query), "it has a seat if it is plain");
  return slot;
}

inline std::unique_ptr<QueryScheduler> make_warm(const Config& config, const Query& query = {},
                                                 laneway::Options options = {}) {
  auto scheduler = make_scheduler(config, std::move(options));
  warm(*scheduler, query);
  return scheduler;
}

inline std::string outcome_of(const Slot& slot) {
  return std::string(slot ? "admitted" : to_string(slot.rejection().reason()));
}

/// Checks that no slot has been lost or made up, and that no thread has a way past the limit.
inline void expect_all_free(QueryScheduler& scheduler, int slots) {
  const Slot all = scheduler.try_acquire({.slots = slots});
  expect(static_cast<bool>(all), "every slot comes back");
  for (std::size_t thread = 0; thread < most_threads; ++thread) {
    as_thread(thread, [&] { expect(!scheduler.try_acquire(), "never over"); });
  }
}

/// Tells one thread that another has got somewhere. It drains no store buffer.
class Flag {
 public:
  void raise() { raised_.store(true, std::memory_order_release); }
  [[nodiscard]] bool is_raised() const { return raised_.load(std::memory_order_acquire); }

 private:
  Atomic<bool> raised_{false};
};

/// Its alarms ring only if a scenario rings them.
struct ScenarioClock final : laneway::Clock, laneway::Timer {
  [[nodiscard]] laneway::TimePoint now() const override { return time.load() + time_slept(); }
  [[nodiscard]] Timer* timer() override { return this; }
  void schedule(laneway::Alarm alarm) override { alarms.push_back(std::move(alarm)); }

  Atomic<laneway::TimePoint> time;
  std::vector<laneway::Alarm> alarms;
};

/// A callback waiter that keeps its result.
struct Caller {
  void submit(QueryScheduler& scheduler, const Query& query = {}) {
    if (std::optional<Slot> decided = scheduler.submit(query, waiter)) result = std::move(decided);
  }

  [[nodiscard]] std::string outcome() const { return result ? outcome_of(*result) : "waiting"; }

  std::optional<Slot> result;
  laneway::Waiter waiter{[this](Slot slot) {
    expect(!result, "one ending");
    result = std::move(slot);
  }};
};

}  // namespace interleaving
