#include <limits>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <type_traits>
#include <vector>

#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

static_assert(!std::is_copy_constructible_v<Slot> && std::is_nothrow_move_assignable_v<Slot>);
static_assert(std::is_trivially_copyable_v<Query> && std::is_trivially_copyable_v<Rejection>);

TEST_CASE("An empty slot answers every question") {
  Slot slot;
  slot.release();
  slot.shrink(1_MiB);
  CHECK_FALSE(slot);
  CHECK(slot.rejection().reason() == Reason::none);
  CHECK(slot.lane().empty());
  CHECK(slot.group().empty());
  CHECK_FALSE(slot.attribute("cpu"));
  CHECK_FALSE(slot.cancelled());
  CHECK_FALSE(slot.stop_token().stop_requested());
  CHECK_FALSE(slot.should_yield());
  CHECK_FALSE(slot.try_grow(1_MiB));
  CHECK(slot.memory() == Bytes());
}

TEST_CASE("Assigning to a slot releases what it held and takes the other's answer") {
  const Rig rig(total_of(2));
  Slot first = rig->acquire({.priority = 1});
  Slot second = rig->acquire({.priority = 2});
  Slot refused = rig->try_acquire();
  first = std::move(second);
  CHECK(first.priority() == 2);
  CHECK(rig->snapshot().total.running == 1);
  first = std::move(refused);
  CHECK(first.rejection().reason() == Reason::full);
  first = rig->acquire();
  CHECK(first.rejection().reason() == Reason::none);
  first = {};
  check_at_rest(*rig);
}

TEST_CASE("Each refused slot keeps its own rejection, however many are held and for however long") {
  std::vector<Slot> refused(10'000);
  for (std::size_t step : {1U, 3U}) {
    const Rig rig(Config{});
    for (std::size_t i = 0; i < refused.size(); i += step) {
      refused[i] = rig->try_acquire({.priority = 7, .group = std::to_string(i)});
    }
  }
  std::size_t intact = 0;
  for (std::size_t i = 0; i < refused.size(); ++i) {
    refused[i].release();
    const Slot moved = std::move(refused[i]);
    intact += moved.rejection().limit_name() == std::to_string(i) && moved.priority() == 0 ? 1 : 0;
  }
  CHECK(intact == refused.size());
}

TEST_CASE("A slot shows any priority, even after its release") {
  using Range = std::numeric_limits<int>;
  const int priority = GENERATE(Range::min(), -1, 0, 1, Range::max());
  const Rig rig(Config{});
  Slot slot = rig->acquire({.priority = priority});
  CHECK(slot.priority() == priority);
  slot.release();
  CHECK(slot.priority() == priority);
  CHECK(slot.rejection().reason() == Reason::none);
}

TEST_CASE("A slot in a task that never runs is given back by the exception") {
  const Rig rig({.total = {.max_concurrency = 2}, .lanes = {{"low", {.max_concurrency = 1}}}});
  const auto fail_after_deferring = [&rig] {
    const auto task = [slot = rig->try_acquire({.lane = "low"})] { return slot.lane(); };
    CHECK(task() == "low");
    throw std::runtime_error("planning failed");
  };
  for (int i = 0; i < 100; ++i) CHECK_THROWS_AS(fail_after_deferring(), std::runtime_error);
  check_at_rest(*rig);
}

TEST_CASE("A slot's stop token signals that query and not the next") {
  const Rig rig(total_of(1));
  Slot slot = rig->acquire({.id = "a"});
  std::int64_t running_when_stopped = 0;
  const std::stop_callback on_stop(slot.stop_token(),
                                   [&] { running_when_stopped = rig->snapshot().total.running; });
  CHECK(rig->cancel("a") == 1);
  CHECK(running_when_stopped == 1);
  CHECK(rig->running().at(0).cancelled);
  slot.release();

  slot = rig->acquire({.id = "a"});
  CHECK_FALSE(slot.cancelled());
  CHECK_FALSE(slot.stop_token().stop_requested());
}

TEST_CASE("A stop token taken after the cancel is already stopped") {
  const Rig rig(total_of(1));
  const Slot slot = rig->acquire({.id = "a"});
  rig->cancel("a");
  CHECK(slot.stop_token().stop_requested());
}

TEST_CASE("Cancelling finds every query with the id among many, and no other") {
  const Rig rig(Config{});
  const std::string ending = GENERATE("", "-with-the-same-ending");
  const auto id_of = [&](std::size_t number) { return std::to_string(number % 5) + ending; };
  std::vector<Slot> running(2000);
  for (std::size_t i = 0; i < running.size(); ++i) running[i] = rig->acquire({.id = id_of(i)});
  Slot named_late = rig->acquire({.memory = 1_MiB});
  named_late = rig->yield(std::move(named_late), {.id = id_of(3)});

  CHECK(rig->cancel(id_of(3)) == 401);
  CHECK(named_late.cancelled());
  for (std::size_t i = 0; i < running.size(); ++i) REQUIRE(running[i].cancelled() == (i % 5 == 3));
}

TEST_CASE("Cancelling the empty id cancels nothing") {
  const Rig rig(total_of(1));
  const Slot slot = rig->acquire();
  Client client;
  client.submit(*rig);
  CHECK(rig->cancel("") == 0);
  CHECK(client.waiter.is_waiting());
}

TEST_CASE("A slot of another scheduler is no parent") {
  const Rig rig(total_of(0));
  const Rig other(total_of(1));
  const Slot parent = other->acquire();
  CHECK(rig->try_acquire({.parent = &parent}).rejection().reason() == Reason::paused);
}

TEST_CASE("A slot can be used and released after its scheduler is gone") {
  Rig rig({.total = {.max_memory = 10_MiB}, .lanes = {{"low"}}, .groups = {{"etl"}}});
  std::vector<Slot> slots;
  for (int i = 0; i < 3; ++i) {
    CHECK(rig->acquire({.lane = "low", .group = "etl"}));
    slots.push_back(rig->acquire({.lane = "low", .group = "etl"}));
  }
  rig.scheduler.reset();
  for (Slot& slot : slots) {
    CHECK(slot.lane() == "low");
    CHECK(slot.group() == "etl");
    CHECK_FALSE(slot.try_grow(11_MiB));
    slot.release();
  }
}

TEST_CASE("A handle follows its name through every reconfigure") {
  const Config with = {.lanes = {{"low", {.max_concurrency = 1}}}, .groups = {{"etl"}}};
  const Rig rig(with);
  CHECK(absl::IsNotFound(rig->lane("missing").status()));
  CHECK(absl::IsNotFound(rig->group("low").status()));
  const Query query = {.lane = rig->lane(std::string("low")).value(),
                       .group = rig->group(std::string("etl")).value()};
  CHECK(rig->try_acquire(query).group() == "etl");

  REQUIRE(rig->reconfigure({}).ok());
  CHECK(rig->try_acquire(query).rejection().message() == R"(there is no lane "low")");

  REQUIRE(rig->reconfigure(with).ok());
  const Slot by_text = rig->try_acquire({.lane = "low"});
  CHECK(rig->try_acquire(query).rejection().reason() == Reason::full);
}

TEST_CASE("Text that is rewritten in place names the new lane") {
  const Rig rig({.lanes = {{"aaa"}, {"bbb"}}});
  std::string name;
  for (int i = 0; i < 10; ++i) {
    name.assign(3, i % 2 == 0 ? 'a' : 'b');
    CHECK(rig->try_acquire({.lane = name}).lane() == name);
  }
}

}  // namespace
}  // namespace laneway::test
