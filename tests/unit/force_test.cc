#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;
using namespace laneway::literals;

TEST_CASE("A forced query is charged past its limits, which then drain") {
  const Rig rig({.total = {.max_concurrency = 1, .max_memory = 1_MiB}});
  Slot first = rig->force({});
  CHECK(rig->snapshot().total.outcomes.forced == 0);
  Client waiter;
  waiter.submit(*rig);
  Slot forced = rig->force({.slots = 3, .memory = 2_MiB});
  REQUIRE(forced);
  const LimitSnapshot total = rig->snapshot().total;
  CHECK(total.slots_in_use == 4);
  CHECK(total.memory_in_use == 2_MiB);
  CHECK(total.outcomes.admitted == 2);
  CHECK(total.outcomes.forced == 1);

  first.release();
  CHECK_FALSE(waiter.slot);
  forced.release();
  CHECK(waiter.slot);
  waiter.slot.release();
  check_at_rest(*rig);
}

TEST_CASE("Force passes a pause and a drain, but not a close or an unknown group") {
  const Rig rig(total_of(1));
  rig->pause();
  CHECK(rig->force({}));
  CHECK(rig->drain(0s));
  CHECK(rig->force({}));
  CHECK(rig->force({.group = "nowhere"}).rejection().reason() == Reason::unknown_group);
  CHECK(rig->force({.slots = 0}).rejection().reason() == Reason::invalid_query);
  rig->close();
  CHECK(rig->force({}).rejection().reason() == Reason::closed);
}

TEST_CASE("A quarantine stops a forced query only if it has yet to run") {
  const Rig rig(total_of(1));
  REQUIRE(rig->quarantine({.fingerprint = 7, .action = RuleAction::cancel}).ok());
  CHECK(rig->force({.fingerprint = 7}).rejection().reason() == Reason::quarantined);
  CHECK(rig->force({.fingerprint = 7}, 1ms));
}

TEST_CASE("A query that is taken over keeps its age") {
  const Rig rig({.total = {.rules = {{.run_time = 10s, .action = RuleAction::cancel}}}});
  const Slot slot = rig->force({.id = "old"}, 8s);
  CHECK(rig->running().at(0).age == 8s);
  rig.clock->advance(1s);
  CHECK_FALSE(slot.cancelled());
  rig.clock->advance(1s);
  CHECK(slot.cancelled());
  CHECK(rig->force({}, Duration::max()).cancelled());
}

TEST_CASE("A waiter can be forced, once") {
  const Rig rig(total_of(1));
  Slot holder = rig->acquire();
  Client first;
  Client second;
  first.submit(*rig);
  second.submit(*rig);
  CHECK(second.waiter.force());
  CHECK(second.slot);
  CHECK_FALSE(second.waiter.force());
  CHECK(rig->snapshot().total.outcomes.forced == 1);
  holder.release();
  CHECK_FALSE(first.slot);
  second.slot.release();
  CHECK(first.slot);
  first.slot.release();
  check_at_rest(*rig);
}

}  // namespace
}  // namespace laneway::test
