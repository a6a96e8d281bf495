// Learned lanes, shortest-first order and refusal by deadline.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "jobs.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

/// Runs one query for `time`, and returns the lane that it started in.
std::string run_for(Rig& rig, std::uint64_t fingerprint, Duration time) {
  const Slot slot = rig->try_acquire({.fingerprint = fingerprint});
  REQUIRE(slot);
  std::string lane(slot.lane());
  rig.clock->advance(time);
  return lane;
}

/// `loads` take turns, each for a thousand arrivals.
std::vector<Arrived> arrivals_at(std::vector<double> loads, int slots, JobSource jobs, int count) {
  std::vector<Arrived> arrivals;
  double time = 0;
  for (int i = 0; i < count; ++i) {
    time += jobs.gap(loads[static_cast<std::size_t>(i / 1000) % loads.size()] * slots /
                     jobs.mean_work());
    arrivals.push_back({time, jobs.next()});
  }
  return arrivals;
}

std::vector<double> spread_shapes(double scale, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<double> shapes(60);
  for (double& shape : shapes) shape = scale * std::lognormal_distribution<>(0, 1.3)(random);
  return shapes;
}

}  // namespace

TEST_CASE("a shape is new until it has finished once, and then short or long") {
  const Duration unit = GENERATE(Duration(1ms), Duration(10ms));
  Rig rig(self_tuning_config(processors()));
  CHECK(run_for(rig, 1, unit) == "new");
  CHECK(run_for(rig, 2, 200 * unit) == "new");
  CHECK(run_for(rig, 1, unit) == "short");
  CHECK(run_for(rig, 2, 200 * unit) == "long");
  CHECK(run_for(rig, 0, unit) == "new");
  CHECK(rig->classify({.fingerprint = 2})->lane == "long");
  CHECK(rig->try_acquire({.lane = "short", .fingerprint = 2}).lane() == "short");
}

TEST_CASE("quick runs that are stalled together do not make their shape long") {
  Config config = self_tuning_config(processors());
  config.laning = LearnedLaning{.threshold = 8ms};
  Rig rig(config);
  for (int run = 0; run < 32; ++run) run_for(rig, 1, 50us);
  {
    std::array<Slot, 6> stalled;
    for (Slot& slot : stalled) slot = rig->try_acquire({.fingerprint = 1});
    rig.clock->advance(30ms);
  }
  CHECK(run_for(rig, 1, 50us) != "long");
  CHECK(run_for(rig, 1, 50us) == "short");
}

TEST_CASE("a wrong guess corrects itself in three runs, and one slow run changes nothing") {
  Config config = self_tuning_config(processors());
  config.laning = LearnedLaning{.threshold = 50ms};
  Rig rig(config);
  for (int i = 0; i < 100; ++i) run_for(rig, 1, 1ms);
  run_for(rig, 1, 10s);
  CHECK(run_for(rig, 1, 1ms) == "short");
  for (int i = 0; i < 100; ++i) run_for(rig, 1, 1ms);
  for (int i = 0; i < 3; ++i) CHECK(run_for(rig, 1, 1s) != "long");
  CHECK(run_for(rig, 1, 1ms) == "long");
  CHECK(run_for(rig, 1, 1ms) != "long");
  for (int i = 0; i < 100; ++i) run_for(rig, 1, 1ms);
  CHECK(run_for(rig, 1, 1ms) == "short");
}

TEST_CASE("a flood of unknown shapes neither fills the short lane nor evicts shapes in use") {
  Config config = self_tuning_config(processors());
  config.max_shapes = 64;
  Rig rig(config);
  run_for(rig, 1, 100us);
  for (std::uint64_t shape = 2; shape < 5000; ++shape) {
    REQUIRE(run_for(rig, shape, 1ms) == "new");
    if (shape % 50 == 0) REQUIRE(run_for(rig, 1, 100us) == "short");
  }
  std::deque<Client> burst(5000);
  std::uint64_t shape = 10'000;
  for (Client& client : burst) client.submit(*rig, {.fingerprint = ++shape});
  CHECK(burst.back().slot.rejection().reason() == Reason::queue_full);
  const LimitSnapshot for_short = *rig->snapshot().lane("short");
  CHECK(3 * for_short.running <= 2 * *for_short.limit.max_concurrency.amount());
  CHECK(run_for(rig, 1, 100us) == "short");
}

TEST_CASE("shortest first cuts the mean wait, and at most doubles the longest") {
  struct Trace {
    double scale;
    double noise;
    int slots;
    unsigned seed;
  };
  const Trace trace =
      GENERATE(Trace{0.001, 0.2, 4, 11}, Trace{1, 0.6, 12, 12}, Trace{60, 0.4, 32, 13});
  const auto arrivals =
      arrivals_at({0.6, 1.5}, trace.slots,
                  {spread_shapes(trace.scale, trace.seed), trace.noise, trace.seed}, 8000);
  const auto waits_under = [&](Order order) {
    Config config = total_of(trace.slots);
    config.order = order;
    const std::vector<Served> served = serve(config, arrivals);
    std::pair<double, double> mean_and_longest;
    for (std::size_t i = 0; i < served.size(); ++i) {
      if (served[i].start < 0) FAIL("a query was refused");
      const double wait = served[i].start - arrivals[i].time;
      mean_and_longest.first += wait / static_cast<double>(served.size());
      mean_and_longest.second = std::max(mean_and_longest.second, wait);
    }
    return mean_and_longest;
  };
  const auto by_arrival = waits_under(Order::arrival);
  const auto shortest = waits_under(Order::shortest);
  fmt::print(
      "shortest first, {} slots, run times near {} s: mean wait {:.1f}x lower, longest {:.2f}x\n",
      trace.slots, trace.scale, by_arrival.first / shortest.first,
      shortest.second / by_arrival.second);
  CHECK(shortest.first * 1.5 <= by_arrival.first);
  CHECK(shortest.second <= 2 * by_arrival.second);
}

TEST_CASE("shortest first does not starve a long query behind an endless stream of short ones") {
  Config config = total_of(1);
  config.order = Order::shortest;
  std::vector<Arrived> arrivals = {{0, {1, 1}}, {2, {10, 2}}};
  for (int i = 0; i < 1000; ++i) arrivals.push_back({20 + 0.99 * i, {1, 1}});
  const auto late = arrivals.insert(arrivals.begin() + 12, {29, {10, 2}}) - arrivals.begin();
  const double start = serve(config, arrivals)[static_cast<std::size_t>(late)].start;
  CHECK(start > 31);
  CHECK(start < 100);
}

TEST_CASE("at twice capacity, refusing late queries keeps the slots on work that is wanted") {
  constexpr int slots = 8;
  const double unit = GENERATE(0.001, 60.0);
  const JobSource jobs({0.5 * unit, unit, 1.5 * unit}, 0.4, unit < 1 ? 21 : 22);
  const auto arrivals = arrivals_at({2}, slots, jobs, 10'000);
  const double allowance = 10 * unit;
  const auto useful_share = [&](bool refuse_late) {
    Config config = total_of(slots);
    config.refuse_late = refuse_late;
    const std::vector<Served> served = serve(config, arrivals, allowance);
    double in_time = 0;
    double refused = 0;
    double at_once = 0;
    for (std::size_t i = 0; i < served.size(); ++i) {
      const auto& [time, job] = arrivals[i];
      if (served[i].start >= 0 && served[i].start + job.work <= time + allowance)
        in_time += job.work;
      refused += served[i].start < 0 ? 1 : 0;
      at_once += served[i].start < 0 && served[i].answered - time < 1e-6 ? 1 : 0;
    }
    const double share = in_time / ((arrivals.back().time + allowance) * slots);
    fmt::print(
        "twice capacity, run times near {} s, {}: {:.0f}% of capacity finishes in time; {:.0f}% of "
        "refusals come at once\n",
        unit, refuse_late ? "refuse_late" : "timeout only", 100 * share, 100 * at_once / refused);
    return share;
  };
  CHECK(useful_share(true) >= 0.9);
  CHECK(useful_share(false) < 0.5);
}

TEST_CASE("waiters show their expected wait, and a refusal says when the queue will have cleared") {
  Config config = total_of(2);
  config.refuse_late = true;
  Rig rig(config);
  run_for(rig, 1, 10s);
  std::array<Client, 6> clients;
  for (Client& client : clients) client.submit(*rig, {.fingerprint = 1});
  const std::vector<WaitingQuery> waiting = rig->waiting();
  REQUIRE(waiting.size() == 4);
  CHECK(waiting.front().expected_wait == 5s);
  CHECK(waiting.back().expected_wait == 20s);

  Client late;
  late.submit(*rig, {.deadline = rig->now() + 30s, .fingerprint = 1});
  CHECK(late.slot.rejection().reason() == Reason::too_late);
  CHECK(late.slot.rejection().retry_after() == 25s);
  CHECK(rig->try_acquire({.fingerprint = 1}).rejection().retry_after() == 25s);

  // An urgent query is not behind the others, and stops waiting when it could not finish any more.
  late.submit(*rig, {.priority = 9, .deadline = rig->now() + 30s, .fingerprint = 1});
  rig.clock->advance(19s);
  CHECK(late.waiter.is_waiting());
  rig.clock->advance(1s);
  CHECK(late.slot.rejection().reason() == Reason::timed_out);
}

TEST_CASE("an automatic limit makes way for a wide query") {
  const Config automatic = total_of(AutoConcurrency{.min = 1, .max = 1000});
  const Query wide{.slots = 900};
  std::array<Client, 2> clients;

  SECTION("that was waiting when the limit became automatic") {
    Rig rig(total_of(900));
    clients[0].submit(*rig);
    clients[1].submit(*rig, wide);
    REQUIRE(rig->reconfigure(automatic).ok());
    clients[0].slot.release();
    CHECK(clients[1].slot);
  }
  SECTION("and for nobody else") {
    Rig rig(automatic);
    std::vector<Slot> running;
    while (Slot slot = rig->try_acquire()) running.push_back(std::move(slot));
    const auto limit = std::ssize(running);
    std::deque<Client> narrow(498);
    for (Client& client : narrow) client.submit(*rig);
    CHECK_FALSE(rig->try_acquire(wide));
    CHECK_FALSE(rig->acquire({.slots = wide.slots, .timeout = 0s}));
    clients[0].submit(*rig, {.priority = 1, .slots = wide.slots});
    CHECK(rig->snapshot().total.running == limit);
    running.clear();
    CHECK(clients[0].slot);
    CHECK(rig->snapshot().total.running == 1);
    clients[0].slot.release();
    CHECK(rig->snapshot().total.running <= 2 * limit);
    for (Client& client : narrow) client.waiter.cancel();
  }
}

TEST_CASE("priority holds under shortest first") {
  Config config = total_of(1);
  config.order = Order::shortest;
  if (GENERATE(false, true)) config.total.rate = Rate{.per_second = 1};
  Rig rig(config);
  std::array<Client, 52> clients;
  for (std::size_t i = 0; i <= 50; ++i) clients[i].submit(*rig, {.fingerprint = 1});
  for (std::size_t i = 0; i < 3; ++i) {
    if (i == 2) clients[51].submit(*rig, {.priority = 1000, .fingerprint = 1});
    rig.clock->advance(1s);
    REQUIRE(clients[i].slot);
    clients[i].slot.release();
  }
  CHECK(clients[51].slot);
}

TEST_CASE("under shortest first, a low priority ages past a steady stream of higher ones") {
  Config config = total_of(1);
  config.order = Order::shortest;
  Rig rig(config);
  std::array<Client, 3> stream;
  Client low;
  for (Client& client : stream) client.submit(*rig, {.priority = 4, .fingerprint = 1});
  low.submit(*rig, {.fingerprint = 1});
  for (std::size_t second = 0; second < 60 && !low.slot; ++second) {
    rig.clock->advance(1s);
    Client& running = stream[second % stream.size()];
    running.slot.release();
    running.submit(*rig, {.priority = 4, .fingerprint = 1});
  }
  CHECK(low.slot);
  CHECK(rig->now() >= TimePoint(20s));
}

TEST_CASE("priorities keep their places when the order becomes shortest first") {
  Config config = total_of(1);
  Rig rig(config);
  std::array<Client, 3> clients;
  clients[0].submit(*rig);
  clients[1].submit(*rig, {.priority = -100});
  clients[2].submit(*rig, {.priority = 100});
  config.order = Order::shortest;
  REQUIRE(rig->reconfigure(config).ok());
  clients[0].slot.release();
  CHECK(clients[2].slot);
}

TEST_CASE("waiters keep their places when the order becomes shortest first") {
  Config config = total_of(1);
  config.refuse_late = true;
  Rig rig(config);
  run_for(rig, 1, 1ms);
  run_for(rig, 2, 10s);
  std::array<Client, 3> clients;
  clients[0].submit(*rig);
  clients[1].submit(*rig, {.fingerprint = 2});
  config.order = Order::shortest;
  REQUIRE(rig->reconfigure(config).ok());
  clients[2].submit(*rig, {.fingerprint = 1});
  clients[0].slot.release();
  CHECK(clients[1].slot);
}

TEST_CASE("tuning can be switched on and off while queries run and wait") {
  Config tuned = total_of(AutoConcurrency{.max = 4});
  tuned.order = Order::shortest;
  tuned.refuse_late = true;
  Rig rig(total_of(2));
  std::mt19937 random(5);
  {
    std::array<Client, 24> clients;
    for (int step = 0; step < 20'000; ++step) {
      Client& client = clients[random() % clients.size()];
      client.slot.release();
      if (random() % 8 == 0) client.waiter.cancel();
      if (!client.waiter.is_waiting() && !client.slot) {
        client.submit(*rig, {.priority = static_cast<int>(random() % 3),
                             .slots = 1 + static_cast<int>(random() % 2),
                             .fingerprint = random() % 5});
      }
      rig.clock->advance(std::chrono::milliseconds(random() % 10));
      if (step % 100 == 0) REQUIRE(rig->reconfigure(random() % 2 == 0 ? tuned : total_of(2)).ok());
      if (step % 10 != 0) continue;
      const LimitSnapshot total = rig->snapshot().total;
      REQUIRE(total.slots_in_use <= 4);
      REQUIRE((total.waiting == 0 || total.running > 0));
    }
    REQUIRE(rig->reconfigure(total_of(2)).ok());
  }
  check_at_rest(*rig);
}

}  // namespace laneway::test
