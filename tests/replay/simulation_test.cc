#include "replay/simulation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "laneway/config_file.h"
#include "reading.h"
#include "replay/sweep.h"

namespace laneway::replay {
namespace {

using namespace std::chrono_literals;

Config plain_queue(std::int64_t slots) {
  return {
      .total = {.max_concurrency = slots, .max_queue_size = unlimited, .queue_timeout = forever}};
}

Outcome outcome_of(const Trace& trace, const Config& config) {
  absl::StatusOr<Outcome> outcome = simulate(trace, config);
  REQUIRE(outcome.ok());
  return *std::move(outcome);
}

// Poisson arrivals with exponential run times of mean 1s, rounded down to `grain`.
Trace poisson_trace(int queries, double per_second, Duration grain, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto draw = [&](double rate) {
    const double uniform = static_cast<double>(random() >> 11U) * 0x1p-53;
    return grain * static_cast<std::int64_t>(Seconds(-std::log1p(-uniform) / rate) / grain);
  };
  Trace trace;
  for (Duration now{}; std::ssize(trace.rows) < queries; now += draw(per_second)) {
    trace.rows.push_back({.arrival = now, .duration = draw(1)});
  }
  return trace;
}

// Each query in turn takes the slot that is free first, unless that takes `timeout` or longer.
std::vector<Duration> first_come_waits(const Trace& trace, std::size_t slots, Timeout timeout) {
  std::vector<Duration> free_at(slots);
  std::vector<Duration> waits;
  for (const Row& row : trace.rows) {
    Duration& slot = *std::min_element(free_at.begin(), free_at.end());
    const Duration wait = std::max(slot - row.arrival, Duration());
    if (wait >= timeout.duration()) continue;
    waits.push_back(wait);
    slot = row.arrival + wait + row.duration;
  }
  std::sort(waits.begin(), waits.end());
  return waits;
}

bool is_near(double value, double wanted, double tolerance) {
  return std::abs(value - wanted) <= tolerance * wanted;
}

// "name admitted/rejected/never_started" for each limit.
std::string counts_of(const Outcome& outcome) {
  std::string text;
  for (const LimitFigures& figures : outcome.limits) {
    text += fmt::format("{} {}/{}/{};", figures.limit.name, figures.admitted, figures.rejected,
                        figures.never_started);
  }
  return text;
}

TEST_CASE("replay agrees exactly with a plain first-come queue") {
  const std::uint64_t slots = GENERATE(1U, 3U, 12U);
  const double load = GENERATE(0.7, 1.3);
  // The coarse grain makes many ties, and queries that take no time.
  const Duration grain = GENERATE(Duration(1), Duration(50ms));
  const Timeout timeout = GENERATE(Timeout(forever), Timeout(2s));
  CAPTURE(slots, load, grain.count(), timeout.is_forever());

  const Trace trace = poisson_trace(2000, load * static_cast<double>(slots), grain, slots);
  Config config = plain_queue(static_cast<std::int64_t>(slots));
  config.total.queue_timeout = timeout;
  const Outcome outcome = outcome_of(trace, config);
  const LimitFigures& total = outcome.total();
  const std::vector<Duration> waits = first_come_waits(trace, slots, timeout);
  const auto count = static_cast<double>(waits.size());
  const auto at = [&](double percent) {
    return waits[static_cast<std::size_t>(std::ceil(count * percent / 100)) - 1];
  };

  CHECK(total.admitted == std::ssize(waits));
  CHECK(total.rejected == 2000 - std::ssize(waits));
  CHECK(total.waited == waits.end() - std::upper_bound(waits.begin(), waits.end(), 0s));
  CHECK(total.peak_running == static_cast<std::int64_t>(slots));
  CHECK(total.wait.p50 == at(50));
  CHECK(total.wait.p90 == at(90));
  CHECK(total.wait.p99 == at(99));
  CHECK(total.wait.max == waits.back());
  const Seconds sum = std::accumulate(waits.begin(), waits.end(), Duration());
  CHECK(is_near(total.wait.mean.count(), sum.count() / count, 1e-12));

  const std::vector<std::int64_t>& started = outcome.wait_curve.started;
  const std::size_t point = started.size() - 3;
  CHECK(started.back() == total.admitted);
  CHECK(started[point] ==
        std::upper_bound(waits.begin(), waits.end(), WaitCurve::wait_at(point)) - waits.begin());
}

TEST_CASE("replay agrees with the Erlang C formula") {
  const auto [slots, offered] = GENERATE(std::pair(1, 0.5), std::pair(4, 2.6));
  double blocking = 1;
  for (int i = 1; i <= slots; ++i) blocking = offered * blocking / (i + offered * blocking);
  const double chance_to_wait = blocking / (1 - offered / slots * (1 - blocking));
  const double drain_rate = slots - offered;

  constexpr int queries = 150'000;
  const Outcome outcome = outcome_of(poisson_trace(queries, offered, 1ns, 1), plain_queue(slots));
  const LimitFigures& total = outcome.total();
  CHECK(is_near(static_cast<double>(total.waited) / queries, chance_to_wait, 0.03));
  CHECK(is_near(total.wait.mean.count(), chance_to_wait / drain_rate, 0.06));
  CHECK(
      is_near(Seconds(total.wait.p99).count(), std::log(chance_to_wait * 100) / drain_rate, 0.08));
}

TEST_CASE("the load over time adds up to the time spent running and waiting") {
  // The backlog outlasts the arrivals many times over, so the steps have to widen.
  const Trace trace = poisson_trace(500, 50, 1ns, 3);
  const Outcome outcome = outcome_of(trace, plain_queue(2));
  Seconds running{};
  Seconds waiting{};
  for (const Load& load : outcome.load) {
    running += load.running * outcome.load_step;
    waiting += load.waiting * outcome.load_step;
  }
  Seconds run_time{};
  for (const Row& row : trace.rows) run_time += row.duration;
  CHECK(outcome.load.size() <= 400);
  CHECK(is_near(running.count(), run_time.count(), 1e-6));
  CHECK(is_near(waiting.count(), outcome.total().wait.mean.count() * 500, 1e-6));
}

TEST_CASE("a burst in a quiet day keeps its peaks, and the day does not end in a spike") {
  std::string log = "arrival,duration_s\n2026-05-04 00:00:00,1\n2026-05-04 23:59:00,1\n";
  for (int i = 0; i < 400; ++i) log += "2026-05-04 12:00:00,1\n";
  const Trace trace = trace_of(log);
  const std::vector<Load> load = outcome_of(trace, plain_queue(16)).load;
  CHECK(trace.start == absl::FromCivil(absl::CivilDay(2026, 5, 4), absl::UTCTimeZone()));
  CHECK(std::ranges::max(load, {}, &Load::peak_running).peak_running == 16);
  CHECK(std::ranges::max(load, {}, &Load::peak_waiting).peak_waiting == 384);
  CHECK(load.back().running < 0.01);

  CHECK(!trace_of(log, {.speed = 2}).start);
  CHECK(!trace_of("arrival,duration\n5000,1\n").start);
  CHECK(trace_of("arrival_s,duration\n1700000000,1\n").start == absl::FromUnixSeconds(1700000000));
}

TEST_CASE("the quarters hold the same queries under every config, however those end") {
  const Trace trace = trace_of("arrival,duration\n0,80\n0,70\n0,60\n0,50\n0,4\n0,3\n0,2\n0,2\n");
  Config bounded = plain_queue(4);
  bounded.total.max_queue_size = 2;
  const auto [quickest, second, third, slowest] = outcome_of(trace, bounded).quarters;
  CHECK(quickest.figures.rejected == 2);
  CHECK((second.shortest == 3ms && second.longest == 4ms));
  CHECK(second.figures.wait.max == 54ms);
  CHECK(second.figures.latency.max == 57ms);
  CHECK(third.figures.peak_running == 2);
  CHECK(slowest.figures.latency.mean == 75ms);
  for (const Quarter& quarter : outcome_of(trace, plain_queue(0)).quarters) {
    CHECK(quarter.figures.never_started == 2);
  }
}

TEST_CASE("the quarters are of equal size, whatever the ties and however few the queries") {
  const int count = GENERATE(1, 2, 3, 5, 102);
  Trace trace;
  trace.rows.assign(static_cast<std::size_t>(count), {.duration = 1ms});
  std::int64_t sum = 0;
  for (const Quarter& quarter : outcome_of(trace, plain_queue(1)).quarters) {
    CHECK(std::abs(4 * quarter.figures.queries() - count) < 4);
    sum += quarter.figures.queries();
  }
  CHECK(sum == count);
}

TEST_CASE("a query counts in its lane, its group and their ancestors, however it ends") {
  const auto loaded = load_config_texts({{"c.json", R"({
    "version": 1, "total": {"max_concurrency": 3, "queue_timeout": "50ms"}, "laning": "hilo",
    "lanes": [{"name": "low", "max_concurrency": 1, "when_full": "reject"}],
    "groups": [{"name": "adhoc", "subgroups": [{"name": "${USER}", "max_concurrency": 1}]}],
    "selectors": [{"source": "cli", "group": "adhoc.${USER}"}]})"}});
  REQUIRE(loaded.ok());
  const Outcome outcome = outcome_of(trace_of("arrival,duration,priority,user,source,group\n"
                                              "0,100,-1,ann,cli,\n"
                                              "1,100,-1,bo,,\n"
                                              "2,100,0,ann,cli,\n"
                                              "3,100,0,bo,cli,\n"
                                              "4,100,0,bo,,nowhere\n"
                                              "70,100,0,ann,cli,\n"),
                                     loaded->config);
  CHECK(counts_of(outcome) == " 3/3/0;low 1/1/0;adhoc 3/1/0;adhoc.${USER} 3/1/0;default 0/1/0;");
  CHECK(outcome.limits[3].wait.max == 30ms);
  CHECK(outcome.limits[3].peak_running == 2);
  CHECK(outcome.peak_waiting == 1);
  CHECK(outcome.length == 200ms);
  std::string refusals;
  for (const auto& [limit, reason, count] : outcome.refusals) {
    refusals += fmt::format("{} {} {};", limit.name, to_string(reason), count);
  }
  CHECK(refusals == "low full 1;adhoc.ann timed_out 1;nowhere unknown_group 1;");
}

TEST_CASE("a query that a rate lets start ends on time") {
  Config config = plain_queue(1);
  config.total.rate = Rate{.per_second = 1};
  const Outcome outcome =
      outcome_of(trace_of("arrival,duration\n0,10\n0,10\n0,10\n60000,10\n"), config);
  CHECK(outcome.total().admitted == 4);
  CHECK(outcome.total().wait.max == 2s);
  CHECK(outcome.length == 60010ms);
}

TEST_CASE("queries that can never start are counted, with what holds them") {
  Config config = plain_queue(2);
  config.lanes = {{"off", {.max_concurrency = 0}}};
  const Outcome outcome =
      outcome_of(trace_of("arrival,duration,lane\n0,5,off\n1,5,\n2,5,off\n"), config);
  CHECK(counts_of(outcome) == " 1/0/2;off 0/0/2;default 1/0/2;");
  CHECK(outcome.stuck_behind.value_or(Rejection()).message() == "lane \"off\" is paused");
  CHECK(outcome.length == 6ms);
}

TEST_CASE("a shadow config is replayed as if it were enforced") {
  Config config = plain_queue(1);
  config.shadow = true;
  CHECK(outcome_of(trace_of("arrival,duration\n0,5\n0,5\n"), config).total().wait.max == 5ms);
}

TEST_CASE("a cluster-wide limit is replayed as one limit over the whole trace") {
  const Limit shared{.max_concurrency = 1, .scope = Scope::cluster};
  const Config config{.total = shared,
                      .lanes = {{"low", shared}},
                      .groups = {{.name = "a", .subgroups = {{"b", shared}}}}};
  CHECK(outcome_of(trace_of("arrival,duration\n0,5\n0,5\n"), config).total().wait.max == 5ms);
}

TEST_CASE("a replay that outruns the clock is an error") {
  Trace trace;
  trace.rows.assign(400, {.duration = std::chrono::days(365)});
  CHECK(absl::IsOutOfRange(simulate(trace, plain_queue(1)).status()));
}

TEST_CASE("a sweep names the smallest value that meets the goal") {
  const Trace trace = trace_of("arrival,duration\n0,10\n0,10\n0,10\n0,10\n");
  const auto smallest = [&](const Config& config, std::string_view range, const SweepGoal& goal) {
    const absl::StatusOr<Sweep> result = sweep(trace, config, *parse_sweep_range(range), goal);
    REQUIRE(result.ok());
    return result->smallest().value_or(-1);
  };
  Config config = plain_queue(100);
  CHECK(smallest(config, "total=0..6", {.p99 = 10ms}) == 2);
  CHECK(smallest(config, "total=5,1..6:2", {.p99 = 10ms}) == 3);
  CHECK(smallest(config, "total=1..3", {.p99 = 9ms}) == -1);
  CHECK(smallest(config, "group:default=1..6", {.watched = LimitName{}, .p99 = 9ms}) == 4);

  config.groups = {{.name = "a", .subgroups = {{"b", {.when_full = WhenFull::reject}}}}};
  config.default_group = "a.b";
  CHECK(smallest(config, "group:a.b=1..6", {.p99 = 0ms}) == 4);
  CHECK(smallest(config, "group:a.b=1..6", {.p99 = 0ms, .max_refused = 50_percent}) == 2);
}

}  // namespace
}  // namespace laneway::replay
