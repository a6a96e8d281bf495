#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>

#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

// Classifies a query, and checks that admission agrees: first cold, and then on a warm path.
Classification placed(const Rig& rig, const Query& query) {
  const absl::StatusOr<Classification> expected = rig->classify(query);
  REQUIRE(expected.ok());
  for (int round = 0; round < 3; ++round) {
    const Slot slot = rig->try_acquire(query);
    REQUIRE(slot);
    CHECK(slot.priority() == expected->priority);
    CHECK(slot.lane() == expected->lane);
    CHECK(slot.group() == expected->group);
  }
  return *expected;
}

Interval days_ago(int from, int to) {
  return {absl::UnixEpoch() - absl::Hours(24 * from), absl::UnixEpoch() - absl::Hours(24 * to)};
}

TEST_CASE("Manual laning uses only the lane that a query names") {
  const Rig rig({.lanes = {{"low"}}});
  CHECK(placed(rig, {.priority = -5}).lane.empty());
  CHECK(placed(rig, {.lane = "low"}).lane == "low");
  CHECK(placed(rig, {.lane = "low"}).lane_named_by_query);
  CHECK(absl::IsNotFound(rig->classify({.lane = "slow"}).status()));
}

TEST_CASE("Hi/lo laning splits below priority zero, unless the query names a lane") {
  const Rig rig({.lanes = {{"slow"}, {"other"}}, .laning = HiLoLaning{"slow"}});
  CHECK(placed(rig, {.priority = 0}).lane.empty());
  CHECK(placed(rig, {.priority = -1}).lane == "slow");
  CHECK(placed(rig, {.priority = std::numeric_limits<int>::min()}).lane == "slow");
  CHECK_FALSE(placed(rig, {.priority = -1}).lane_named_by_query);
  CHECK(placed(rig, {.priority = -1, .lane = "other"}).lane == "other");
}

TEST_CASE("Cost laning counts the threshold itself as large") {
  const Rig rig({.lanes = {{"small"}, {"large"}}, .laning = CostLaning{100}, .groups = {{"etl"}}});
  const Name group = GENERATE(Name(), Name("etl"));
  CHECK(placed(rig, {.group = group}).lane == "small");
  CHECK(placed(rig, {.group = group, .cost = 99.9}).lane == "small");
  CHECK(placed(rig, {.group = group, .cost = 100}).lane == "large");
}

TEST_CASE("With a cost threshold of zero every query is large") {
  const Rig rig({.lanes = {{"small"}, {"large"}}, .laning = CostLaning{GENERATE(0.0, -0.0)}});
  CHECK(placed(rig, {}).lane == "large");
  CHECK(placed(rig, {.cost = 1}).lane == "large");
}

TEST_CASE("A period of months is breached at its very moment, on every day of a leap year") {
  const Period period{GENERATE(1, 2, 13), absl::Hours(GENERATE(0, 30))};
  const Rig rig({.prioritization = ThresholdPrioritization{{.period = period}}});
  rig.clock->advance(24h * 365 * 2);
  for (int day = 0; day < 366; ++day, rig.clock->advance(24h)) {
    const absl::Time edge = period.before(rig.clock->calendar_time());
    for (const int seconds : {-400'000, -1, 0, 400'000}) {
      const std::array read = {Interval{edge + absl::Seconds(seconds), absl::InfiniteFuture()}};
      REQUIRE(rig->classify({.intervals = read})->priority == (seconds < 0 ? -5 : 0));
    }
  }
}

TEST_CASE("The first selector that matches wins, whether or not it names a user") {
  const std::array names = {"", "ann", "bob"};
  std::mt19937 random(3);
  const auto any_pattern = [&] {
    const std::string name = names[random() % names.size()];
    return random() % 3 == 0 ? std::nullopt : std::optional<Pattern>(name);
  };
  for (int round = 0; round < 200; ++round) {
    Config config;
    while (config.selectors.size() < 5) {
      config.selectors.push_back(
          {.user = any_pattern(), .source = any_pattern(), .group = "default"});
    }
    const Query query{.user = names[random() % 3], .source = names[random() % 3]};
    const auto first = std::ranges::find_if(config.selectors, [&](const Selector& selector) {
      return (!selector.user || selector.user->text() == query.user) &&
             (!selector.source || selector.source->text() == query.source);
    });
    REQUIRE(Rig(config)->classify(query)->selector.value_or(5) ==
            static_cast<std::size_t>(first - config.selectors.begin()));
  }
}

TEST_CASE("Strategies run for a query that names its group by handle, on a path that was warm") {
  Config config{.groups = {{"etl"}}};
  const Rig rig(config);
  const Query query{.group = *rig->group("etl")};
  CHECK(placed(rig, query).priority == 0);
  config.prioritization = [](const Query&) { return 7; };
  REQUIRE(rig->reconfigure(config).ok());
  CHECK(placed(rig, query).priority == 7);
}

TEST_CASE("Each threshold is breached only by a greater value, and lowers the priority once") {
  const Thresholds thresholds = {.period = Period{.rest = absl::Hours(24 * 10)},
                                 .duration = absl::Hours(24 * 3),
                                 .segment_count = 100,
                                 .segment_range = absl::Hours(5)};
  const Rig rig({.lanes = {{"low"}},
                 .laning = HiLoLaning{},
                 .prioritization = ThresholdPrioritization{thresholds, 7}});
  const std::array at_both = {days_ago(10, 8), days_ago(1, 0)};
  const std::array too_old = {days_ago(11, 10)};
  const std::array too_long = {days_ago(9, 7), days_ago(2, 0)};
  const Query at_all = {
      .intervals = at_both, .segment_count = 100, .segment_range = absl::Hours(5)};

  CHECK(placed(rig, at_all).priority == 0);
  CHECK(placed(rig, {.intervals = too_old}).priority == -7);
  CHECK(placed(rig, {.intervals = too_long}).priority == -7);
  CHECK(placed(rig, {.segment_range = absl::Hours(6)}).priority == -7);
  CHECK(placed(rig, {.priority = 9, .intervals = too_old, .segment_count = 101}).priority == 2);
  CHECK(placed(rig, {.segment_count = 101}).lane == "low");

  constexpr int lowest = std::numeric_limits<int>::min();
  CHECK(placed(rig, {.priority = lowest + 1, .segment_count = 101}).priority == lowest);

  rig.clock->advance(1s);
  CHECK(placed(rig, at_all).priority == -7);
}

TEST_CASE("Weighted laning picks the highest step that the score reaches") {
  const Rig rig({.lanes = {{"medium"}, {"heavy"}},
                 .laning = WeightedLaning{.thresholds = {.duration = absl::Hours(1),
                                                         .segment_count = 10,
                                                         .segment_range = absl::Hours(1)},
                                          .weights = {.segment_count = 2, .segment_range = 3},
                                          .steps = {{"heavy", 5}, {"medium", 2}}}});
  const std::array day = {days_ago(1, 0)};
  CHECK(placed(rig, {}).lane.empty());
  CHECK(placed(rig, {.intervals = day}).lane.empty());
  CHECK(placed(rig, {.segment_count = 11}).lane == "medium");
  CHECK(placed(rig, {.intervals = day, .segment_range = absl::Hours(2)}).lane == "medium");
  CHECK(placed(rig, {.segment_count = 11, .segment_range = absl::Hours(2)}).lane == "heavy");
}

TEST_CASE("A host's laning sees the priority that its prioritization gave") {
  const Rig rig({.lanes = {{"vip"}},
                 .laning = CustomLaning([](const Query& query, int priority) {
                   return priority > 5 ? "vip" : std::string(query.source);
                 }),
                 .prioritization = CustomPrioritization(
                     [](const Query& query) { return query.user == "ann" ? 9 : 1; })});
  CHECK(placed(rig, {.user = "ann"}).lane == "vip");
  CHECK(placed(rig, {.priority = 8, .user = "bob"}).lane.empty());
  CHECK(rig->try_acquire({.source = "missing"}).rejection().reason() == Reason::unknown_lane);
}

TEST_CASE("Classifying says which selector chose the group, and admits nothing") {
  const Rig rig({.groups = {{"admin"}, {.name = "adhoc", .subgroups = {{"${USER}"}}}},
                 .selectors = {{.user = "root", .group = "admin"}, {.group = "adhoc.${USER}"}}});
  const Classification ann = rig->classify({.user = "ann"}).value();
  CHECK(ann.group == "adhoc.ann");
  CHECK(ann.declared_group == "adhoc.${USER}");
  CHECK(ann.selector == 1U);
  CHECK_FALSE(rig->classify({.group = "admin"}).value().selector);
  CHECK(rig->snapshot().total.outcomes.admitted == 0);
  check_at_rest(*rig);
}

TEST_CASE("An id or a template's value is refused past the stated size") {
  const Rig rig({.groups = {{"${USER}"}}, .selectors = {{.group = "${USER}"}}});
  const std::string longest(max_name_size, 'x');
  const std::string too_long = longest + 'x';
  CHECK(rig->try_acquire({.user = longest, .id = longest}).group() == longest);
  CHECK(rig->try_acquire({.user = too_long}).rejection().reason() == Reason::invalid_query);
  const Slot refused = rig->try_acquire({.user = "ann", .id = too_long});
  CHECK(refused.rejection().reason() == Reason::invalid_query);
  CHECK(refused.rejection().limit_name() == "id");
}

TEST_CASE("A strategy or matcher that throws leaves nothing charged") {
  struct ThrowingMatcher final : Matcher {
    bool match(std::string_view /*text*/, Captures& /*captures*/) const override {
      throw std::runtime_error("matcher");
    }
  };
  Config config = total_of(1);
  SECTION("prioritization") {
    config.prioritization =
        CustomPrioritization([](const Query&) -> int { throw std::runtime_error("priority"); });
  }
  SECTION("laning") {
    config.laning =
        CustomLaning([](const Query&, int) -> std::string { throw std::runtime_error("lane"); });
  }
  SECTION("matcher") {
    config.selectors = {{.user = std::make_shared<ThrowingMatcher>(), .group = "default"}};
  }
  const Rig rig(config);
  const Query query = {.user = "ann"};
  Client client;
  CHECK_THROWS_AS(rig->try_acquire(query), std::runtime_error);
  CHECK_THROWS_AS(rig->acquire(query), std::runtime_error);
  CHECK_THROWS_AS(client.submit(*rig, query), std::runtime_error);
  CHECK_FALSE(client.waiter.is_waiting());
  check_at_rest(*rig);
}

TEST_CASE("A strategy may call back in, even to replace itself") {
  const Rig rig({});
  bool replaced = false;
  Config config = total_of(1);
  config.prioritization = CustomPrioritization([&rig, &replaced](const Query& /*query*/) {
    if (!std::exchange(replaced, true)) CHECK(rig->reconfigure(total_of(2)).ok());
    return static_cast<int>(rig->snapshot().total.running);
  });
  REQUIRE(rig->reconfigure(std::exchange(config, {})).ok());
  CHECK(rig->try_acquire());
  CHECK(replaced);
  check_at_rest(*rig);
}

// A query that had borrowed it would otherwise be the last owner, and take milliseconds to free it.
TEST_CASE("A long reconfigure keeps the old config to its end, and then frees it") {
  Config config;
  for (int i = 0; i < 1000; ++i) {
    config.groups.push_back({"g" + std::to_string(i), {.max_concurrency = 0}});
  }
  const Rig rig(config);
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> old_strategy = token;
  config.laning = CustomLaning([token = std::move(token)](const Query&, int) { return ""; });
  REQUIRE(rig->reconfigure(config).ok());
  for (const WorkloadGroup& group : config.groups) {
    REQUIRE_FALSE(rig->try_acquire({.group = group.name}));
  }
  bool was_kept = false;
  Waiter last([&](Slot /*slot*/) { was_kept = !old_strategy.expired(); });
  REQUIRE_FALSE(rig->submit({.group = config.groups.back().name}, last).has_value());

  config.laning = ManualLaning();
  config.groups.back().limit.max_concurrency = 1;
  REQUIRE(rig->reconfigure(config).ok());
  CHECK(was_kept);
  CHECK(old_strategy.expired());
}

}  // namespace
}  // namespace laneway::test
