#include <algorithm>
#include <limits>

#include "absl/time/civil_time.h"
#include "laneway/laneway.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("A percentage is exact for every whole percent of every small base") {
  for (int percent = 0; percent <= 100; ++percent) {
    for (std::int64_t base = 0; base <= 300; ++base) {
      const Percent share(percent);
      if (share.floor_of(base) != base * percent / 100 ||
          share.ceil_of(base) != (base * percent + 99) / 100) {
        FAIL(percent << "% of " << base);
      }
    }
  }
}

TEST_CASE("A percentage of the largest base does not overflow") {
  constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  CHECK((100_percent).ceil_of(largest) == largest);
  CHECK((50_percent).floor_of(largest) == largest / 2);
  CHECK((50_percent).ceil_of(largest) == largest / 2 + 1);
  CHECK((0.000001_percent).ceil_of(1) == 1);
}

TEST_CASE("A percentage outside 0 to 100 is not a share") {
  const double value = GENERATE(-0.5, 100.000001, 1e300, std::numeric_limits<double>::quiet_NaN());
  CHECK_FALSE(Percent(value).is_share());
}

TEST_CASE("Timeouts round up and saturate") {
  CHECK(Timeout(0s).duration() == 0ns);
  CHECK(Timeout(std::chrono::duration<double, std::nano>(0.25)).duration() == 1ns);
  CHECK(Timeout(std::chrono::hours::max()).is_forever());
  CHECK(Timeout(std::chrono::milliseconds::max()).is_forever());
  CHECK(Timeout(std::chrono::hours::min()).duration() < 0ns);
  CHECK_FALSE(Timeout(std::chrono::years(200)).is_forever());
  CHECK(saturating_add(TimePoint(5s), 1s) == TimePoint(6s));
  CHECK((saturating_add(never - 1s, 2s) == never));
  CHECK((saturating_add(TimePoint(-1s), Duration::max()) == never));
}

TEST_CASE("Zero, unlimited and a percentage are different bounds") {
  CHECK(Concurrency().is_unlimited());
  CHECK(Concurrency(0).amount() == 0);
  CHECK_FALSE(Concurrency(0).is_unlimited());
  CHECK_FALSE(Concurrency(5_percent).amount());
  CHECK(Concurrency(5) != Concurrency(5_percent));
  CHECK(MemoryBudget(1_GiB).amount() == 1024_MiB);
}

TEST_CASE("A histogram's buckets include their upper ends") {
  Histogram histogram;
  for (const Duration value : {0ns, 100'000ns, 100'001ns, Duration(2h)}) histogram.record(value);
  histogram += histogram;
  CHECK(histogram.buckets[0] == 4);
  CHECK(histogram.buckets[1] == 2);
  CHECK(histogram.buckets.back() == 2);
  CHECK(std::chrono::floor<std::chrono::seconds>(histogram.sum) == 4h);
}

TEST_CASE("A period of months stops at the end of a shorter month") {
  const auto noon = [](int year, int month, int day) {
    return absl::FromCivil(absl::CivilHour(year, month, day, 12), absl::UTCTimeZone());
  };
  CHECK(Period{.months = 1}.before(noon(2023, 12, 31)) == noon(2023, 11, 30));
  CHECK(Period{.months = 1}.before(noon(2024, 3, 31)) == noon(2024, 2, 29));
  CHECK(Period{.months = 12}.before(noon(2024, 2, 29)) == noon(2023, 2, 28));

  const absl::TimeZone utc = absl::UTCTimeZone();
  for (const std::int64_t year : {-300'000, 1, 1899, 1969, 2100, 2399, 146'140'482}) {
    for (const int months : {-5000, -1, 1, 11, 4800, 2'000'000'000}) {
      for (absl::CivilDay day(year); day < absl::CivilDay(year + 1); day += 5) {
        const absl::CivilMonth month = absl::CivilMonth(day) - months;
        const absl::CivilDay earlier =
            std::min(absl::CivilDay(month) + (day.day() - 1), absl::CivilDay(month + 1) - 1);
        REQUIRE(Period{months}.before(absl::FromCivil(day, utc) + absl::Hours(23)) ==
                absl::FromCivil(earlier, utc) + absl::Hours(23));
      }
    }
  }
  CHECK(Period{1}.before(absl::InfinitePast()) == absl::InfinitePast());
  CHECK(Period{1, absl::Hours(48)}.before(noon(2024, 1, 15)) == noon(2023, 12, 13));
}

TEST_CASE("Intervals merge where they touch, and equal segments count once") {
  const auto hours = [](int from, int to) {
    return Interval{absl::UnixEpoch() + absl::Hours(from), absl::UnixEpoch() + absl::Hours(to)};
  };
  CHECK(merge_intervals({hours(8, 9), hours(0, 5), hours(1, 2), hours(5, 6)}) ==
        std::vector{hours(0, 6), hours(8, 9)});
  CHECK(merge_intervals({}).empty());
  CHECK(distinct_length({hours(0, 2), hours(1, 2), hours(0, 2)}) == absl::Hours(3));
}

}  // namespace
}  // namespace laneway::test
