// Random rules, moves, quotas and quarantines, checked against a model after every step.
// LANEWAY_STEPS sets the number of steps in all, and LANEWAY_SEED the first seed.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

constexpr std::array<const char*, 2> lanes{"fast", "slow"};
constexpr std::array<const char*, 3> users{"ann", "bob", "cy"};
constexpr int lane_slots = 3;
constexpr Duration quota_period = 1s;

/// How often each thing has happened, so that a run which proves nothing fails.
using Sightings = std::map<std::string, int>;

void expect(bool holds, const char* promise) {
  if (!holds) FAIL(promise);
}

/// One user's use of one quota.
struct Bucket {
  [[nodiscard]] double level(TimePoint now) const {
    return std::max(0.0, used - size * std::chrono::duration<double>(now - since) / quota_period);
  }
  void add(double amount, TimePoint now) {
    used = level(now) + amount;
    since = now;
  }

  double size = 0;
  double used = 0;
  TimePoint since{};
};

/// What the model knows of one query.
struct Run {
  [[nodiscard]] Duration run_time(TimePoint now) const { return ran + (since ? now - *since : 0s); }

  [[nodiscard]] bool breaks(const Rule& rule, TimePoint now) const {
    return (!rule.run_time || run_time(now) >= rule.run_time->duration()) &&
           (!rule.cpu_time || *usage.cpu_time >= rule.cpu_time->duration()) &&
           (!rule.rows || usage.rows >= *rule.rows) &&
           (!rule.bytes || usage.bytes >= *rule.bytes) &&
           (!rule.memory || usage.memory >= *rule.memory);
  }

  Query query{};
  std::size_t user = 0;
  std::string lane{};
  Usage usage{.cpu_time = 0s};
  Duration ran{};
  std::optional<TimePoint> since{};  ///< Set while it runs.
  std::set<std::string> fired{};
  bool has_started = false;
  bool is_stopped = false;
  bool owes_turn = false;  ///< It has been moved, and has yet to queue in its new lane.
};

class RuleSimulation {
 public:
  RuleSimulation(std::uint64_t seed, Sightings& seen)
      : random_(seed),
        seen_(seen),
        config_(random_config()),
        rig_(config_, {.observer = [this](const Event& event) { observe(event); },
                       .use_membarrier = seed % 2 == 0}) {
    for (Host& host : hosts_) {
      host.id = fmt::to_string(&host - hosts_.data());
      host.waiter.emplace([this, &host](Slot answer) { take(host, std::move(answer)); });
    }
    buckets_.fill({.size = quota_size});
  }

  void step() {
    Host& host = hosts_[below(hosts_.size())];
    if (const std::size_t choice = below(100); choice < 25) {
      rig_.clock->advance(1ms * below(40));
    } else if (choice == 25) {
      std::ranges::shuffle(config_.total.rules, random_);
      config_.total.max_concurrency = 2 + below(6);
      expect(rig_->reconfigure(config_).ok(), "a valid config is taken");
    } else if (!host.run) {
      arrive(host);
    } else if (host.slot) {
      choice < 40 ? release(host) : checkpoint(host);
    }
    compare();
  }

  void finish() {
    rig_->close();
    for (Host& host : hosts_) release(host);
    check_at_rest(*rig_);
  }

 private:
  struct Host {
    std::string id;
    std::optional<Run> run;
    Slot slot;
    std::optional<Waiter> waiter;
  };

  /// Queries, or milliseconds of CPU time, a period.
  static constexpr int quota_size = 4;

  std::size_t below(std::size_t bound) { return random_() % bound; }
  int up_to(std::size_t most) { return static_cast<int>(1 + below(most)); }

  std::vector<Rule> random_rules(const std::string& owner) {
    std::vector<Rule> rules(below(3));
    for (Rule& rule : rules) {
      rule.name = fmt::format("{} {}", owner, &rule - rules.data());
      for (int conditions = up_to(2); conditions > 0; --conditions) {
        const std::size_t measure = below(6);
        if (measure < 2) rule.run_time = 1ms * up_to(400);
        if (measure == 2) rule.cpu_time = 1ms * up_to(4);
        if (measure == 3) rule.rows = up_to(400);
        if (measure == 4) rule.bytes = Bytes(up_to(400));
        if (measure == 5) rule.memory = Bytes(up_to(100));
      }
      rule.action = static_cast<RuleAction>(below(4));
      if (rule.action == RuleAction::move) rule.lane = owner == lanes[1] ? lanes[0] : lanes[1];
      if (rule.action == RuleAction::cancel && below(2) == 0) rule.quarantine = 1ms * up_to(500);
      rules_[rule.name] = rule;
    }
    return rules;
  }

  Config random_config() {
    meters_cpu_ = below(2) == 0;
    Quota quota{.period = quota_period};
    meters_cpu_ ? void(quota.cpu_time = 1ms * quota_size) : void(quota.queries = quota_size);
    Config config{.total = {.max_concurrency = 5, .rules = random_rules("total")},
                  .groups = {{"${USER}", {.rules = random_rules("user"), .quota = quota}}},
                  .selectors = {{.group = "${USER}"}}};
    for (const char* lane : lanes) {
      config.lanes.push_back(
          {lane,
           {.max_concurrency = lane_slots, .queue_timeout = 700ms, .rules = random_rules(lane)}});
    }
    return config;
  }

  void arrive(Host& host) {
    const std::size_t user = below(users.size());
    const char* lane = lanes[below(4) / 3];
    const Query query{.priority = up_to(3),
                      .lane = lane,
                      .user = users[user],
                      .id = host.id,
                      .fingerprint = 1 + below(6)};
    const bool is_quarantined = quarantines_[query.fingerprint] > rig_->now();
    const double level = buckets_[user].level(rig_->now());
    host.run = Run{.query = query, .user = user, .lane = lane};
    std::optional<Slot> answer =
        below(3) == 0 ? rig_->try_acquire(query) : rig_->submit(query, *host.waiter);
    const Reason reason = answer ? answer->rejection().reason() : Reason::none;
    expect((reason == Reason::quarantined) == is_quarantined, "just the quarantined are refused");
    expect(reason != Reason::over_quota || level > quota_size - 1.001,
           "a refusal needs a used quota");
    ++seen_[std::string(to_string(reason))];
    if (answer) take_at_once(host, *std::move(answer));
  }

  void take_at_once(Host& host, Slot answer) {
    take(host, std::move(answer));
    // Or else this thread's real CPU time would be billed.
    if (host.slot) (void)host.slot.try_checkpoint(host.run->usage);
  }

  void take(Host& host, Slot answer) {
    if (!answer) return host.run.reset();
    host.slot = std::move(answer);
    Run& run = *host.run;
    run.since = rig_->now();
    if (std::exchange(run.has_started, true)) return;
    Bucket& bucket = buckets_[run.user];
    if (!meters_cpu_) bucket.add(1, rig_->now());
    expect(bucket.level(rig_->now()) < quota_size + 0.001, "no query starts past its quota");
  }

  void checkpoint(Host& host) {
    Run& run = *host.run;
    if (run.is_stopped) return release(host);
    const int cpu = static_cast<int>(below(2));
    if (meters_cpu_) buckets_[run.user].add(cpu, rig_->now());
    run.usage = {run.usage.rows + up_to(100), Bytes(run.usage.bytes.count() + up_to(100)),
                 Bytes(up_to(100)), *run.usage.cpu_time + 1ms * cpu};
    const Advice::Step advice = host.slot.try_checkpoint(run.usage).step;
    expect((advice == Advice::Step::stop) == run.is_stopped, "just the stopped are told to stop");
    expect(advice != Advice::Step::go_on || !run.owes_turn, "a moved query is told to queue");
    if (advice != Advice::Step::yield) return;

    ++seen_["yield"];
    run.ran = run.run_time(rig_->now());
    run.since.reset();
    run.owes_turn = false;
    if (std::optional<Slot> answer = rig_->yield(std::move(host.slot), run.query, *host.waiter)) {
      take_at_once(host, *std::move(answer));
    }
  }

  static void release(Host& host) {
    host.slot.release();
    host.run.reset();
  }

  void observe(const Event& event) {
    if (event.kind != Event::Kind::rule_fired) return;
    Run& run = *hosts_.at(std::stoul(std::string(event.id.view()))).run;
    const Rule& rule = rules_.at(std::string(event.rule.view()));
    const TimePoint now = rig_->now();
    expect(run.breaks(rule, now), "a rule fires only once it is broken");
    expect(run.fired.insert(rule.name).second, "a rule fires once for a query");
    expect(event.elapsed == run.run_time(now), "an event has the run time");
    if (rule.name.starts_with("total") && !rule.cpu_time && !rule.rows && !rule.bytes &&
        !rule.memory) {
      expect(event.elapsed == rule.run_time->duration(), "a rule on time fires at its moment");
      ++seen_["on time"];
    }
    ++seen_[fmt::format("action {}", static_cast<int>(rule.action))];
    run.is_stopped |= rule.action == RuleAction::cancel;
    if (rule.quarantine) quarantines_[run.query.fingerprint] = now + rule.quarantine->duration();
    if (rule.action == RuleAction::move && rule.lane != run.lane) {
      run.lane = rule.lane;
      run.owes_turn = true;
    }
  }

  void compare() {
    std::map<std::string, int> running;
    std::map<std::string, int> in_turn;
    for (const Host& host : hosts_) {
      if (!host.slot) continue;
      const Run& run = *host.run;
      expect(host.slot.lane() == run.lane, "a query is in the lane that it was last moved to");
      expect(host.slot.cancelled() == run.is_stopped, "just the stopped are signalled");
      ++running[run.lane];
      in_turn[run.lane] += run.owes_turn ? 0 : 1;
      for (const auto& [name, rule] : rules_) {
        const bool applies =
            name.starts_with("total") || name.starts_with("user") || name.starts_with(run.lane);
        expect(!applies || run.is_stopped || !run.breaks(rule, rig_->now()) ||
                   run.fired.contains(name),
               "a broken rule has fired");
      }
    }
    // A snapshot at every step would leave no query to start without the lock.
    if (below(8) > 0) return;
    const Snapshot snapshot = rig_->snapshot();
    for (const char* lane : lanes) {
      expect(snapshot.lane(lane)->running == running[lane], "a moved query is charged to its lane");
      expect(in_turn[lane] <= lane_slots, "only moves overfill a lane");
      seen_["overfull"] += running[lane] > lane_slots ? 1 : 0;
    }
  }

  std::mt19937_64 random_;
  Sightings& seen_;
  std::map<std::string, Rule> rules_;
  bool meters_cpu_ = false;
  Config config_;
  std::array<Bucket, users.size()> buckets_;
  std::map<std::uint64_t, TimePoint> quarantines_;
  Rig rig_;
  std::array<Host, 10> hosts_;
};

TEST_CASE("Random rules, moves and quotas do what a model of them does") {
  constexpr std::uint64_t steps_for_a_seed = 500;
  const std::uint64_t first = setting("LANEWAY_SEED").value_or(1);
  const std::uint64_t seeds = setting("LANEWAY_STEPS").value_or(45'000) / steps_for_a_seed;
  Sightings seen;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    INFO("Repeat this test with LANEWAY_SEED=" << seed);
    RuleSimulation simulation(seed, seen);
    for (std::uint64_t step = 0; step < steps_for_a_seed; ++step) simulation.step();
    simulation.finish();
  }
  for (const char* what : {"action 0", "action 1", "action 2", "action 3", "on time", "yield",
                           "overfull", "over_quota", "quarantined"}) {
    CAPTURE(what);
    CHECK(seen[what] > 0);
  }
}

}  // namespace
}  // namespace laneway::test
