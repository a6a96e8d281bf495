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

TEST_CASE("Beside long queries yields take under 1% of the time, and afterwards all is forgotten") {
  Yielding yielding;
  TimePoint now(1h);
  CHECK(lost_beside_long_queries(yielding, now, 10s) < 100ms);
  CHECK(yielding.is_allowed(now + Yielding::longest_pause));

  now += 10s;
  yielding.note_yield(now, now + time_slice);
  CHECK(yielding.is_allowed(now + 2 * time_slice));
}

}  // namespace
}  // namespace laneway::detail
