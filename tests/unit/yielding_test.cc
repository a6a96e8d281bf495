#include <chrono>

#include "laneway/detail/parking/yielding.h"
#include "support/catch.h"

namespace laneway::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_slice = 4ms;

/// The part of `length` that a thread loses, if each of its yields costs a time slice.
Duration lost_beside_long_queries(Yielding& yielding, TimePoint& now, Duration length) {
  Duration lost{};
  for (const TimePoint end = now + length; now < end; now += 10us) {
    if (!yielding.is_allowed(now)) continue;
    yielding.note_yield(now, now + time_slice);
    now += time_slice;
    lost += time_slice;
  }
  return lost;
}

TEST_CASE("Quick yields never stop yielding") {
  Yielding yielding;
  const TimePoint now(1h);
  yielding.note_yield(now, now + 100us);
  CHECK(yielding.is_allowed(now + 100us));
}

TEST_CASE("One lost time slice stops yielding for as long, however many threads lost it") {
  Yielding yielding;
  const TimePoint now(1h);
  for (int thread = 0; thread < 100; ++thread) yielding.note_yield(now, now + time_slice);
  CHECK_FALSE(yielding.is_allowed(now + time_slice));
  CHECK(yielding.is_allowed(now + 2 * time_slice));
}

TEST_CASE("Beside long queries, yields take under 1% of the time") {
  Yielding yielding;
  TimePoint now(1h);
  CHECK(lost_beside_long_queries(yielding, now, 10s) < 100ms);
  now += Yielding::longest_pause;
  CHECK(yielding.is_allowed(now));

  SECTION("Once yields have been quick, a stray slow one brings back no long pause") {
    yielding.note_yield(now, now + 1us);
    now += 100ms;
    yielding.note_yield(now, now + time_slice);
    CHECK(yielding.is_allowed(now + 2 * time_slice));
  }
  SECTION("A lull in which nobody yields is no sign that they are gone") {
    now += 1min;
    yielding.note_yield(now, now + time_slice);
    CHECK_FALSE(yielding.is_allowed(now + Yielding::longest_pause));
  }
}

}  // namespace
}  // namespace laneway::detail
