// What a query costs the other 63 CPUs; see README.md.

#include <fmt/format.h>

#include "server.h"
#include "support/catch.h"

namespace scaling {
namespace {

Figures measure(Server& server) {
  const Figures each = server.measure();
  fmt::print(
      "{:.3f} locks, {:.3f} shared writes, {:.3f} stale reads, {:.3f} restarts, {:.3f} refused: "
      "{}\n",
      each.locks, each.shared_writes, each.stale_reads, each.restarts, each.refusals,
      Catch::getResultCapture().getCurrentTestName());
  return each;
}

Figures measure(const Setting& setting) {
  Server server(setting);
  return measure(server);
}

TEST_CASE("plain queries with room") {
  const Figures each = measure({.is_plain = true});
  CHECK(each.locks == 0);
  CHECK(each.shared_writes == 0);
  CHECK(each.restarts == 0);
}

// What is shared is the top-ups of accounts that have yet to see their largest load.
TEST_CASE("full queries with room") {
  const Figures each = measure({});
  CHECK(each.locks == 0);
  CHECK(each.shared_writes < 0.3);
  CHECK(each.refusals == 0);
}

// Two of the writes mark the ticket as watched for the observer, on a line that is written anyway.
TEST_CASE("full queries that are released on another CPU") {
  const Figures each = measure({.releases_elsewhere = true});
  CHECK(each.locks == 0);
  CHECK(each.shared_writes > 1);
  CHECK(each.shared_writes < 7);
}

TEST_CASE("full queries whose run times are learned") {
  const Figures each = measure({.learns = true});
  CHECK(each.locks < 0.05);
  CHECK(each.shared_writes < 1.5);
}

TEST_CASE("full queries beside a full lane") {
  Server server({.has_full_lane = true});
  const Figures each = measure(server);
  CHECK(server.snapshot().total.waiting > 0);
  CHECK(each.locks < 0.01);
  CHECK(each.shared_writes < 0.5);
}

// A guarantee ranks its waiters by an exact count, so that group's half of the queries take the
// lock.
TEST_CASE("full queries beside a full lane that holds waiters with a guarantee") {
  CHECK(measure({.has_full_lane = true, .has_guaranteed_waiters = true}).locks < 1.1);
}

// That is fewer slots than CPUs, so they cannot each keep one.
TEST_CASE("full queries under a per-user limit of 16") {
  const Figures each = measure({.per_user = 16});
  CHECK(each.locks < 0.01);
  CHECK(each.shared_writes < 1);
}

// Half of the queries are in users' groups, and may lock as they start and as they end.
TEST_CASE("full queries under a per-user limit of 2") {
  const Figures each = measure({.per_user = 2});
  CHECK(each.refusals > 0.05);
  CHECK(each.locks > 0);
  CHECK(each.locks < 1);
  CHECK(each.shared_writes < 3);
}

TEST_CASE("full queries under a total near the load") {
  const Figures each = measure({.total = 176});
  CHECK(each.locks < 0.5);
  CHECK(each.shared_writes < 4);
}

}  // namespace
}  // namespace scaling
