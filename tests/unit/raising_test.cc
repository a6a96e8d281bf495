// Who gets the room when a limit is raised.

#include <fmt/format.h>

#include <vector>

#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

/// So many full groups that a reconfigure lets others in before it has reached the last.
struct ManyGroups {
  ManyGroups() {
    for (int i = 0; i < 500; ++i) {
      config.groups.push_back({fmt::format("group{}", i), {.max_concurrency = 1}});
    }
    REQUIRE(rig->reconfigure(config).ok());
    for (const WorkloadGroup& group : config.groups) {
      REQUIRE(running.emplace_back(rig->try_acquire({.group = group.name})));
    }
  }

  Config config = total_of(1000);
  Rig rig{config};
  std::vector<Slot> running;
};

TEST_CASE("A newcomer that is the first to meet a raised limit leaves the room to its waiters") {
  ManyGroups many;
  const int slots = GENERATE(2, 3);
  const Query query{.group = many.config.groups.back().name};
  Client waiter;
  waiter.submit(*many.rig, query);
  many.config.groups.back().limit.max_concurrency = slots;
  Slot newcomer;
  const auto come = [&] {
    CHECK_FALSE(waiter.slot);
    newcomer = many.rig->try_acquire(query);
  };
  REQUIRE(many.rig->reconfigure(many.config, come).ok());
  CHECK(waiter.slot);
  CHECK(static_cast<bool>(newcomer) == (slots == 3));
}

TEST_CASE("So does a query that a quarantine sends to a raised lane") {
  ManyGroups many;
  many.config.lanes = {{"slow", {.max_concurrency = 1}}};
  REQUIRE(many.rig->reconfigure(many.config).ok());
  const Slot owner = many.rig->try_acquire({.lane = "slow"});
  Client waiter;
  waiter.submit(*many.rig, {.lane = "slow"});
  REQUIRE(
      many.rig->quarantine({.fingerprint = 7, .action = RuleAction::move, .lane = "slow"}).ok());
  many.config.lanes.back().limit.max_concurrency = 2;
  Slot newcomer;
  const auto come = [&] {
    CHECK_FALSE(waiter.slot);
    newcomer = many.rig->try_acquire({.fingerprint = 7});
  };
  REQUIRE(many.rig->reconfigure(many.config, come).ok());
  CHECK(waiter.slot);
  CHECK(newcomer.rejection().limit_name() == "slow");
}

}  // namespace
}  // namespace laneway::test
