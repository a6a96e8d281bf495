#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

// Users on a manual clock, each of whom sends its query again when the last one has finished.
class Traffic {
 public:
  struct Tally {
    int starts = 0;
    Duration slot_time{};
    Duration longest_wait{};
  };

  explicit Traffic(const Config& config) : rig_(config) {}
  ~Traffic() { rig_->close(); }

  // The users' results are summed in `tally`, which must outlive this.
  void add(int users, const Query& query, Duration run_time, Tally& tally) {
    for (int i = 0; i < users; ++i) send(users_.emplace_back(*this, query, run_time, tally));
  }

  [[nodiscard]] QueryScheduler& scheduler() const { return *rig_; }

  void run_for(Duration span) {
    const TimePoint end = rig_->now() + span;
    while (!finishes_.empty() && finishes_.begin()->first <= end) {
      const auto [time, user] = *finishes_.begin();
      finishes_.erase(finishes_.begin());
      rig_.clock->advance_to(time);
      user->slot.release();
      send(*user);
    }
    rig_.clock->advance_to(end);
  }

 private:
  struct User {
    User(Traffic& traffic, const Query& sent, Duration length, Tally& results)
        : query(sent),
          run_time(length),
          tally(results),
          waiter([this, &traffic](Slot answer) { traffic.start(*this, std::move(answer)); }) {}

    Query query;
    Duration run_time;
    Tally& tally;
    TimePoint sent_at;
    Slot slot;
    Waiter waiter;
  };

  void send(User& user) {
    user.sent_at = rig_->now();
    if (auto answer = rig_->submit(user.query, user.waiter)) start(user, std::move(*answer));
  }

  void start(User& user, Slot answer) {
    if (!answer) return;
    user.slot = std::move(answer);
    ++user.tally.starts;
    user.tally.slot_time += user.run_time * user.query.slots;
    user.tally.longest_wait = std::max(user.tally.longest_wait, rig_->now() - user.sent_at);
    finishes_.emplace(rig_->now() + user.run_time, &user);
  }

  Rig rig_;
  std::multimap<TimePoint, User*> finishes_;
  std::deque<User> users_;
};

Config sharing(Concurrency slots, std::vector<WorkloadGroup> groups) {
  Config config = total_of(slots);
  config.groups = std::move(groups);
  return config;
}

// The largest gap between a measured share and its due, as a percentage of the due.
double share_error(const std::vector<Traffic::Tally>& tallies, const std::vector<double>& due) {
  std::chrono::duration<double> all{};
  for (const Traffic::Tally& tally : tallies) all += tally.slot_time;
  double worst = 0;
  for (std::size_t i = 0; i < due.size(); ++i) {
    worst = std::max(worst, std::abs(tallies[i].slot_time / all / due[i] - 1) * 100);
  }
  return worst;
}

TEST_CASE("Backlogged groups split slot time within 2% of their weights") {
  using RunTimes = std::vector<Duration>;
  const RunTimes run_times =
      GENERATE(RunTimes{10ms, 10ms, 10ms}, RunTimes{1s, 10ms, 10ms}, RunTimes{10ms, 100ms, 1s});
  std::vector<Traffic::Tally> tallies(3);
  Traffic traffic(sharing(
      4, {{.name = "a", .weight = 1}, {.name = "b", .weight = 2}, {.name = "c", .weight = 5}}));
  traffic.add(20, {.group = "a"}, run_times[0], tallies[0]);
  traffic.add(20, {.group = "b"}, run_times[1], tallies[1]);
  traffic.add(20, {.group = "c"}, run_times[2], tallies[2]);
  // The first slots go out before anyone waits.
  traffic.run_for(5s);
  std::fill(tallies.begin(), tallies.end(), Traffic::Tally{});
  traffic.run_for(run_times[0] == run_times[2] ? 20s : 200s);

  const double error = share_error(tallies, {1. / 8, 2. / 8, 5. / 8});
  fmt::print("Weights 1:2:5, runs of {}, {} and {} ms: shares are off by at most {:.2f}%\n",
             run_times[0] / 1ms, run_times[1] / 1ms, run_times[2] / 1ms, error);
  CHECK(error < 2);
}

TEST_CASE("Shares multiply down the tree, whatever the lane or width of the queries") {
  Config config = sharing(
      6, {{.name = "a", .weight = 3, .subgroups = {{.name = "x", .weight = 2}}}, {.name = "b"}});
  config.lanes = {{"low"}};
  std::vector<Traffic::Tally> tallies(3);
  Traffic traffic(config);
  traffic.add(10, {.group = "a.x"}, 10ms, tallies[0]);
  traffic.add(10, {.lane = "low", .group = "a.x"}, 10ms, tallies[0]);
  traffic.add(10, {.group = "a"}, 30ms, tallies[1]);
  traffic.add(10, {.group = "b", .slots = 2}, 20ms, tallies[2]);
  traffic.run_for(30s);
  CHECK(share_error(tallies, {0.5, 0.25, 0.25}) < 2);
}

TEST_CASE("A stream of one-off users does not keep out one who has used slot time") {
  Config config = sharing(1, {{"${USER}"}});
  config.selectors = {{.group = "${USER}"}};
  const Rig rig(config);
  std::array<Client, 10> strangers;
  Client regular;
  int sent = 0;
  const auto send = [&](Client& client) {
    client.submit(*rig, {.user = fmt::format("stranger{}", ++sent)});
  };
  regular.submit(*rig, {.user = "regular"});
  for (Client& client : strangers) send(client);
  int turns = 0;
  for (int second = 0; second < 330; ++second) {
    rig.clock->advance(1s);
    Client& running =
        regular.slot ? regular
                     : *std::find_if(strangers.begin(), strangers.end(), [](const Client& client) {
                         return static_cast<bool>(client.slot);
                       });
    turns += &running == &regular ? 1 : 0;
    running.slot.release();
    &running == &regular ? regular.submit(*rig, {.user = "regular"}) : send(running);
  }
  // It is one of eleven, and each of the others starts with a clean slate.
  CHECK(turns >= 12);
  CHECK(turns <= 31);
  rig->close();
}

TEST_CASE("A group that is busy in one lane still gets turns in another") {
  Config config = sharing(100, {{"busy"}, {"quiet"}});
  config.lanes = {{"low", {.max_concurrency = 2}}};
  std::vector<Traffic::Tally> tallies(3);
  Traffic traffic(config);
  traffic.add(200, {.group = "busy"}, 10ms, tallies[0]);
  traffic.add(5, {.lane = "low", .group = "busy"}, 10ms, tallies[1]);
  traffic.add(5, {.lane = "low", .group = "quiet"}, 10ms, tallies[2]);
  traffic.run_for(3s);
  CHECK(tallies[1].starts >= 10);
  CHECK(tallies[2].starts > tallies[1].starts);
}

TEST_CASE("A long query does not lock its group out, while it runs or when it ends") {
  Traffic::Tally backlog;
  Traffic traffic(sharing(8, {{"a"}, {"b"}}));
  Slot long_query = traffic.scheduler().acquire({.group = "a"});
  traffic.add(20, {.group = "b"}, 1s, backlog);
  for (Duration age{}; age < 70min; age += 5s) {
    if (age == 1h) long_query.release();
    Client client;
    client.submit(traffic.scheduler(), {.group = "a"});
    traffic.run_for(1s);
    REQUIRE(client.slot);
    traffic.run_for(100ms);
    client.slot.release();
    traffic.run_for(3900ms);
  }
}

TEST_CASE("Queries that started before anyone waited count towards their group's share") {
  Traffic::Tally a;
  Traffic::Tally b;
  Traffic traffic(sharing(4, {{"a"}, {"b"}}));
  const Slot first = traffic.scheduler().acquire({.group = "a"});
  const Slot second = traffic.scheduler().acquire({.group = "a"});
  traffic.add(10, {.group = "a"}, 1s, a);
  traffic.add(10, {.group = "b"}, 1s, b);
  traffic.run_for(1000s);
  CHECK(std::abs(b.slot_time / (4 * 1000.0s) - 0.5) < 0.005);
}

TEST_CASE("Idle time earns no credit") {
  Traffic::Tally x;
  Traffic::Tally y;
  Traffic traffic(sharing(1, {{"x"}, {"y"}}));
  traffic.add(5, {.group = "x"}, 1ms, x);
  traffic.run_for(10s);
  REQUIRE(x.starts >= 10'000);
  x = {};
  traffic.add(5, {.group = "y"}, 1ms, y);
  traffic.run_for(100ms);
  CHECK(x.starts + y.starts == 100);
  CHECK(std::abs(y.starts - 50) <= 1);
}

TEST_CASE("A group that its own limits held up catches up on 16 queries and no more") {
  Config config = sharing(2, {{"x"}, {"y"}});
  config.lanes = {{"narrow", {.max_concurrency = 0}}};
  Traffic::Tally x;
  Traffic::Tally y;
  Traffic traffic(config);
  traffic.add(1, {.lane = "narrow", .group = "y"}, 1ms, y);
  traffic.add(5, {.group = "x"}, 1ms, x);
  traffic.run_for(5s);
  x = {};
  traffic.add(5, {.group = "y"}, 1ms, y);
  traffic.run_for(100ms);
  constexpr int running_at_once = 2;
  CHECK(std::abs(y.starts - x.starts) <= 16 + running_at_once);
}

TEST_CASE("A light user's wait does not grow with a neighbour's backlog") {
  const auto longest_wait = [](int backlog) {
    Config config = sharing(4, {{"${USER}"}});
    config.selectors = {{.group = "${USER}"}};
    Traffic::Tally heavy;
    Traffic::Tally light;
    Traffic traffic(config);
    traffic.add(4 + backlog, {.user = "heavy"}, 100ms, heavy);
    traffic.run_for(1050ms);
    traffic.add(1, {.user = "light"}, 10ms, light);
    traffic.run_for(60s);
    CHECK(light.starts > 500);
    return light.longest_wait;
  };
  const Duration beside_few = longest_wait(10);
  const Duration beside_many = longest_wait(10'000);
  fmt::print("A light user waits at most {} ms beside a backlog of 10, and {} ms beside 10,000\n",
             beside_few / 1ms, beside_many / 1ms);
  CHECK(beside_few <= 100ms);
  CHECK(beside_many <= beside_few);
}

TEST_CASE("The waiters of a template finish when it is dropped and leaves no group at all") {
  Config config = total_of(1);
  config.default_group.reset();
  const Config with_no_groups = config;
  config.groups = {{"${USER}"}};
  config.selectors = {{.group = "${USER}"}};
  const Rig rig(config);
  Client ann;
  Client bob;
  ann.submit(*rig, {.user = "ann"});
  bob.submit(*rig, {.user = "bob"});
  REQUIRE(rig->reconfigure(with_no_groups).ok());
  ann.slot.release();
  CHECK(bob.slot.group() == "bob");
}

TEST_CASE("A steady stream of urgent queries starves the rest only under strict priority") {
  Config config = total_of(1);
  config.priority_ageing = GENERATE(Timeout(1s), strict_priority);
  Traffic::Tally urgent;
  Traffic::Tally rest;
  Traffic traffic(config);
  traffic.add(3, {.priority = 5}, 100ms, urgent);
  traffic.add(1, {}, 100ms, rest);
  traffic.run_for(60s);
  CHECK((rest.starts == 0) == (config.priority_ageing == strict_priority));
  CHECK(rest.longest_wait < 6s);
}

TEST_CASE("A wide query is not starved by narrow ones") {
  struct Case {
    std::string name;
    Query wide;
    std::vector<Query> narrow;
  };
  const std::vector<Case> cases = {
      {"slots", {.slots = 12}, {{}}},
      {"memory", {.memory = 100_MiB}, {{.memory = 20_MiB}}},
      {"cost", {.cost = 500}, {{.cost = 20}}},
      {"slots, in another group", {.group = "g", .slots = 4}, {{}}},
      {"a lane and the total in turn", {.lane = "l", .slots = 4}, {{.lane = "l"}, {}}},
      {"a lane and a group in turn",
       {.lane = "l", .group = "g", .slots = 4},
       {{.lane = "l"}, {.group = "g"}}},
      {"slots and memory in turn",
       {.lane = "l", .slots = 4, .memory = 100_MiB},
       {{.lane = "l"}, {.memory = 20_MiB}}}};
  Config config = sharing(12, {{.name = "g", .limit = {.max_concurrency = 4}}});
  config.total.max_memory = 100_MiB;
  config.total.max_cost = 100;
  config.lanes = {{"l", {.max_concurrency = 4}}};
  // With few narrow users, a limit has room for the wide query now and then, but never both.
  const int users = GENERATE(1, 3, 20);
  for (const Case& test : cases) {
    INFO("short of " << test.name << ", with " << users << " narrow users of each kind");
    Traffic::Tally wide;
    Traffic::Tally narrow;
    Traffic traffic(config);
    Duration run_time = 10ms;
    for (const Query& query : test.narrow) {
      for (int i = 0; i < users; ++i) traffic.add(1, query, run_time += 137us, narrow);
    }
    traffic.add(1, test.wide, 10ms, wide);
    traffic.run_for(3s);
    if (users == 20) {
      fmt::print("A wide query short of {} waits at most {} ms among runs of 10 to 16 ms\n",
                 test.name, wide.longest_wait / 1ms);
    }
    CHECK(wide.starts >= 10);
    CHECK(wide.longest_wait < 300ms);
    CHECK(narrow.starts >= 10);
  }
}

TEST_CASE("A waiter that new reserves leave no slot for is refused, however long the reconfigure") {
  Config config{.total = {.max_concurrency = 2}, .lanes = {{"low"}}, .groups = {{"adhoc"}}};
  const int others = GENERATE(0, 300);
  for (int i = 0; i < others; ++i) config.groups.push_back({fmt::format("other{}", i)});
  const Rig rig(config);
  const Query reserved{.lane = "low", .group = "adhoc"};
  REQUIRE(rig->acquire(reserved));
  for (const WorkloadGroup& group : config.groups) REQUIRE(rig->acquire({.group = group.name}));
  const Slot first = rig->acquire(reserved);
  const Slot second = rig->acquire(reserved);
  Client waiter;
  waiter.submit(*rig);

  // The two that run fill all three reserved slots, so one is free for now.
  config.total.max_concurrency = 3;
  config.lanes[0].limit.guarantee = {.slots = 1, .reserved = true};
  config.groups[0].limit.guarantee = {.slots = 2, .reserved = true};
  REQUIRE(rig->reconfigure(config).ok());
  CHECK(waiter.slot.rejection().reason() == Reason::too_large);
}

}  // namespace
}  // namespace laneway::test
