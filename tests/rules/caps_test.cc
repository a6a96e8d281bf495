#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <thread>

#include "threads/threads.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("Queries that follow the advice keep within a cap together") {
  const bool is_cpu = GENERATE(true, false);

  // Either way, it lets half of one query's steps run.
  const Limit cap = is_cpu ? Limit{.max_cpu = Percent(50 / static_cast<double>(processors()))}
                           : Limit{.max_read_rate = 500_MiB};
  const Rig rig({.groups = {{"capped", cap}}});
  std::array<Slot, 3> slots;
  std::array<std::int64_t, 3> steps{};
  for (Slot& slot : slots) slot = rig->acquire({.group = "capped"});
  const Slot free = rig->acquire();
  for (int tick = 0; tick < 5000; ++tick) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const Usage usage{.bytes = Bytes(steps[i] << 20U), .cpu_time = 1ms * steps[i]};
      if (slots[i].try_checkpoint(usage).step == Advice::Step::go_on) ++steps[i];
    }
    if (free.try_checkpoint({.cpu_time = 1ms * tick}).step != Advice::Step::go_on) FAIL("held up");
    rig.clock->advance(1ms);
  }
  CHECK(std::abs(steps[0] + steps[1] + steps[2] - 2500) <= 50);
  for (const std::int64_t own : steps) CHECK(own > 700);
}

TEST_CASE("A cancel ends a pause") {
  const auto scheduler = make_scheduler({.total = {.max_read_rate = 1_KiB}});
  const Slot slot = scheduler->acquire({.id = "q"});
  REQUIRE(slot.try_checkpoint({.bytes = 1_GiB}).pause > 24h);
  bool goes_on = true;
  race([&] { goes_on = slot.checkpoint(); }, [&] { scheduler->cancel("q"); });
  CHECK_FALSE(goes_on);
}

TEST_CASE("A pause ends with its cap, and in shadow mode") {
  const Config capped{.total = {.max_read_rate = 1_KiB}};
  const Rig rig(capped);
  const Slot slot = rig->acquire();
  REQUIRE(slot.try_checkpoint({.bytes = 1_GiB}).pause > 24h);
  REQUIRE(rig->reconfigure(GENERATE_COPY(Config{}, Config{.total = capped.total, .shadow = true}))
              .ok());
  CHECK(slot.try_checkpoint({.bytes = 1_GiB}).step == Advice::Step::go_on);
}

TEST_CASE("A new cap bills only what is read after it") {
  const Rig rig(Config{});
  const Slot slot = rig->acquire();
  REQUIRE(slot.checkpoint({.bytes = 100_GiB}));
  REQUIRE(rig->reconfigure({.total = {.max_read_rate = 1_GiB}}).ok());
  CHECK(slot.try_checkpoint({.bytes = 101_GiB}).step == Advice::Step::go_on);
  const Duration pause = slot.try_checkpoint({.bytes = 103_GiB}).pause;
  CHECK((pause > 1s && pause <= 2s));
}

TEST_CASE("Only a lane that gives way is advised to") {
  const Rig rig({.lanes = {{"polite", {.gives_way = true}}}});
  const Slot polite = rig->acquire({.lane = "polite"});
  const Slot other = rig->acquire();
  while (polite.try_checkpoint().step != Advice::Step::give_way) {
    if (other.try_checkpoint().step != Advice::Step::go_on) FAIL("it gave way");
  }
  CHECK(polite.checkpoint());
}

TEST_CASE("A thread that has given way gets its own time slice back") {
  const auto slice = [] {
    std::array<std::uint64_t, 6> attributes{};
    REQUIRE(syscall(SYS_sched_getattr, 0, attributes.data(), sizeof attributes, 0) == 0);
    return std::chrono::nanoseconds(attributes[3]);
  };
  const Rig rig(self_tuning_config(processors()));
  const Duration usual = slice();
  Slot slot = rig->acquire({.lane = "long"});
  const Slot quick = rig->acquire();
  std::this_thread::sleep_for(1ms);
  CHECK(slot.checkpoint());
  // A kernel that has no such slices gives zero.
  const bool is_lengthened = usual > 0s && sched_getscheduler(0) == SCHED_OTHER;
  CHECK(slice() == (is_lengthened ? Duration(100ms) : usual));
  SECTION("with the slot") { slot.release(); }
  SECTION("when it works for a quick query") { CHECK(quick.checkpoint()); }
  CHECK(slice() == usual);
}

}  // namespace
}  // namespace laneway::test
