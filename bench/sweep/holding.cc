// What a query does through its slot or its loan, and the calls that reach running queries.

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "sweep/calls.h"
#include "sweep/scene.h"

namespace laneway::bench {
namespace {

using namespace std::chrono_literals;

Config budgeted_config() {
  Config config = hi_lo_config(100'000);
  config.total.max_memory = 64_GiB;
  config.groups = {{.name = "default", .attributes = {{"cpu_share", "20"}}}};
  return config;
}

/// Times an acquire, `use` of its slot, and the release, beside `others` running queries.
void add_use(const std::string& name, bool (*use)(QueryScheduler&, const Query&, Slot&)) {
  for (const int others : {10, 10'000}) {
    add_case(fmt::format("slot/{}, {} running", name, others), [=](benchmark::State& state) {
      Scene scene(budgeted_config());
      scene.spread(&Query::id, "4f3a9c1e-77b2-4d0e-9a51-", 1'000'000);
      const std::vector<Slot> running = occupy(*scene.scheduler, others, {.id = "another"});
      time_call(state, [&] {
        const Query& query = scene.next();
        Slot slot = scene.scheduler->acquire(query);
        return use(*scene.scheduler, query, slot);
      });
    });
  }
}

void add_uses() {
  using Scheduler = QueryScheduler;
  add_use("stop token",
          [](Scheduler&, const Query&, Slot& slot) { return !slot.stop_token().stop_requested(); });
  add_use("stop at", [](Scheduler& scheduler, const Query&, Slot& slot) {
    slot.stop_at(scheduler.now() + 1h);
    return !slot.cancelled();
  });
  add_use("attribute",
          [](Scheduler&, const Query&, Slot& slot) { return slot.attribute("cpu_share") == "20"; });
  add_use("memory", [](Scheduler&, const Query&, Slot& slot) { return slot.memory() == Bytes(); });
  add_use("grow and shrink", [](Scheduler&, const Query&, Slot& slot) {
    const bool grew = slot.try_grow(1_MiB);
    slot.shrink(1_MiB);
    return grew;
  });
  add_use("subquery", [](Scheduler& scheduler, const Query&, Slot& slot) {
    return run_empty_query(scheduler.acquire({.parent = &slot}));
  });
  add_use("yield", [](Scheduler& scheduler, const Query& query, Slot& slot) {
    return !slot.should_yield() && run_empty_query(scheduler.yield(std::move(slot), query));
  });
  add_use("cancel by id", [](Scheduler& scheduler, const Query& query, Slot& slot) {
    return scheduler.cancel(query.id) == 1 && slot.cancelled();
  });
  add_use("force another", [](Scheduler& scheduler, const Query& query, Slot&) {
    return run_empty_query(scheduler.force(query));
  });
}

void add_loans(std::size_t count) {
  add_case(fmt::format("loan/report, {} loans", count), [=](benchmark::State& state) {
    Scene scene(budgeted_config());
    std::deque<Loan> loans;
    while (loans.size() < count) {
      scene.scheduler->lend(scene.scheduler->acquire(), loans.emplace_back([] {}));
    }
    time_call(state, [&] {
      Loan& loan = loans[scene.random.below(static_cast<unsigned>(count))];
      loan.report({}, 50us);
      return static_cast<bool>(loan);
    });
  });
}

void add_learned(const char* name, bool (*call)(QueryScheduler&, const std::string& saved)) {
  for (const std::uint64_t shapes : {100U, 16'000U}) {
    add_case(fmt::format("learned/{}, {} shapes", name, shapes), [=](benchmark::State& state) {
      const auto scheduler = make_scheduler(self_tuning_config());
      for (std::uint64_t shape = 1; shape <= shapes; ++shape) {
        scheduler->acquire({.fingerprint = shape}).release();
      }
      const std::string saved = scheduler->save_learned();
      time_call(state, [&] { return call(*scheduler, saved); });
    });
  }
}

}  // namespace

void add_holding_cases() {
  add_uses();
  for (const std::size_t count : {10U, 1000U}) add_loans(count);
  using Text = const std::string&;
  add_learned("list", [](QueryScheduler& scheduler, Text) { return !scheduler.shapes().empty(); });
  add_learned("save",
              [](QueryScheduler& scheduler, Text) { return !scheduler.save_learned().empty(); });
  add_learned("load", [](QueryScheduler& scheduler, Text saved) {
    return scheduler.load_learned(saved).ok();
  });
}

}  // namespace laneway::bench
