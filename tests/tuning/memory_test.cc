// The memory that is booked for a query that asks for none.

#include <array>

#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

Config with_budget(Bytes budget) {
  Config config = self_tuning_config(processors());
  config.total.max_memory = budget;
  return config;
}

void use_memory(Rig& rig, Bytes peak, bool fails = false) {
  Slot slot = rig->acquire({.fingerprint = 1});
  REQUIRE(slot.checkpoint({.memory = peak}));
  REQUIRE(slot.checkpoint({.memory = 1_KiB}));
  rig.clock->advance(std::chrono::milliseconds(1));
  if (fails) slot.fail();
}

Bytes booked(Rig& rig, const Query& query = {.fingerprint = 1}) {
  return rig->acquire(query).memory();
}

TEST_CASE("a shape's peak memory is booked, unless the query or a policy says otherwise") {
  Config config = with_budget(10_GiB);
  Rig rig(config);
  CHECK(booked(rig) == Bytes());
  use_memory(rig, 4_GiB);
  for (int i = 0; i < 200; ++i) REQUIRE(booked(rig) == 4_GiB);
  CHECK(booked(rig, {.memory = 1_GiB, .fingerprint = 1}) == 1_GiB);
  CHECK(booked(rig, {.fingerprint = 2}) == Bytes());

  {
    std::array<Client, 3> clients;
    for (Client& client : clients) client.submit(*rig, {.fingerprint = 1});
    CHECK(rig->snapshot().total.memory_in_use == 8_GiB);
    REQUIRE(clients[2].waiter.is_waiting());
    clients[0].slot.release();
    CHECK(clients[2].slot.memory() == 4_GiB);
  }
  config.total.memory_grant = PerSlotGrant{2_GiB};
  REQUIRE(rig->reconfigure(config).ok());
  CHECK(booked(rig) == 2_GiB);
}

TEST_CASE("learned memory rises at once and falls slowly, and an error teaches nothing") {
  Rig rig(with_budget(10_GiB));
  for (int i = 0; i < 100; ++i) use_memory(rig, 1_GiB);
  use_memory(rig, 8_GiB, true);
  CHECK(booked(rig) == 1_GiB);
  use_memory(rig, 4_GiB);
  CHECK(booked(rig) == 4_GiB);
  for (int i = 0; i < 300; ++i) use_memory(rig, 1_GiB);
  CHECK(booked(rig) >= 1_GiB);
  CHECK(booked(rig) < 1100_MiB);
}

TEST_CASE("a shape that has used more than a budget runs alone, and is never too large") {
  Rig rig(with_budget(10_GiB));
  use_memory(rig, 50_GiB);
  for (int i = 0; i < 200; ++i) REQUIRE(booked(rig) == 10_GiB);
  std::array<Client, 2> clients;
  for (Client& client : clients) client.submit(*rig, {.fingerprint = 1});
  REQUIRE(rig->reconfigure(with_budget(6_GiB)).ok());
  clients[0].slot.release();
  CHECK(clients[1].slot.memory() == 6_GiB);
}

}  // namespace
}  // namespace laneway::test
