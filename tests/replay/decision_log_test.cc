// A scheduler's own log, read back.

#include "laneway/config/decision_log.h"

#include <deque>
#include <map>
#include <random>

#include "absl/strings/str_replace.h"
#include "laneway/config_file.h"
#include "laneway/laneway.h"
#include "laneway/manual_clock.h"
#include "reading.h"
#include "replay/queries.h"
#include "replay/simulation.h"
#include "support/scratch_file.h"

namespace laneway::replay {
namespace {

using namespace std::chrono_literals;

// A host on a manual clock, with a log.
class LoggingHost {
 public:
  using Decision = std::pair<Reason, Duration>;

  explicit LoggingHost(const Config& config)
      : log_(*DecisionLog::open(file_.path, {.flush_every = forever, .clock = clock_})),
        scheduler_(
            *QueryScheduler::create(config, {.clock = clock_, .observer = log_->observer()})) {}

  void submit(Duration arrival, const Query& query, Duration run_time) {
    run_until(TimePoint(arrival));
    const auto decide = [this, arrival, run_time](Slot slot) {
      decisions[arrival] = {slot.rejection().reason(), clock_->now() - TimePoint(arrival)};
      if (slot) running_.emplace(clock_->now() + run_time, std::move(slot));
    };
    if (auto slot = scheduler_->submit(query, waiters_.emplace_back(decide)))
      decide(*std::move(slot));
  }

  void cancel(std::string_view id) { scheduler_->cancel(id); }

  Trace finish() {
    run_until(never);
    REQUIRE(log_->flush().ok());
    absl::StatusOr<Trace> trace = read_trace(file_.path, {});
    INFO(trace.status());
    REQUIRE(trace.ok());
    return *std::move(trace);
  }

  /// By arrival.
  std::map<Duration, Decision> decisions;

 private:
  void run_until(TimePoint time) {
    for (;;) {
      const TimePoint end = running_.empty() ? never : running_.begin()->first;
      const TimePoint next = std::min({time, end, scheduler_->next_deadline()});
      if (next == never) return;
      clock_->advance_to(next);
      if (next == end) running_.extract(running_.begin()).mapped().release();
      if (next == time) return;
    }
  }

  ScratchFile file_{"replayed.jsonl"};
  std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>();
  std::shared_ptr<DecisionLog> log_;
  std::unique_ptr<QueryScheduler> scheduler_;
  std::deque<Waiter> waiters_;
  std::multimap<TimePoint, Slot> running_;
};

TEST_CASE("a decision log, replayed under its own config, gives the same decisions") {
  const Config config = load_config_texts({{"c.json", R"({
    "total": {"max_concurrency": 6, "max_queue_size": 12, "queue_timeout": "400ms",
              "max_memory": "8KiB"},
    "lanes": [{"name": "small"}, {"name": "large", "max_concurrency": 3}],
    "laning": {"type": "cost", "threshold": 70},
    "groups": [{"name": "etl", "max_concurrency": 2}, {"name": "${USER}", "max_concurrency": 3}],
    "selectors": [{"tags": ["batch"], "group": "etl"}, {"group": "${USER}"}]})"}})
                            ->config;
  std::mt19937_64 random(GENERATE(1U, 2U, 3U));
  const auto below = [&](std::uint64_t bound) { return static_cast<int>(random() % bound); };
  const std::array<std::string_view, 1> batch{"batch"};

  LoggingHost host(config);
  Duration now{};
  for (int i = 0; i < 600; ++i, now += Duration(1 + below(30'000'000))) {
    const std::string user = fmt::format("u{}", below(4));
    Query query{.priority = below(3) - 1,
                .lane = below(10) == 0 ? "large" : "",
                .group = below(50) == 0 ? "nowhere" : "",
                .user = user,
                .cost = static_cast<double>(below(100)),
                .slots = below(10) == 0 ? 2 : 1,
                .bypass = below(40) == 0,
                .memory = Bytes(below(2000))};
    if (below(5) == 0) query.timeout = Duration(below(100'000'000));
    if (below(5) == 0) query.deadline = TimePoint(now + Duration(below(100'000'000)));
    if (below(6) == 0) query.tags = batch;
    host.submit(now, query, Duration(1 + below(200'000'000)));
  }

  const Trace trace = host.finish();
  std::map<Duration, LoggingHost::Decision> replayed;
  const auto outcome = simulate(trace, config, {}, [&](const Row& row, const Fate& fate) {
    replayed[row.arrival] = {fate.reason, fate.wait};
  });
  REQUIRE(outcome.ok());
  CHECK(outcome->refusals.size() >= 3);
  CHECK(outcome->total().waited > 100);
  for (const auto& [arrival, decision] : host.decisions) {
    CAPTURE(arrival.count());
    REQUIRE(to_string(replayed.at(arrival).first) == to_string(decision.first));
    REQUIRE(replayed.at(arrival).second.count() == decision.second.count());
  }
}

TEST_CASE("a waiter that was cancelled leaves the queue at the same time in a replay") {
  const Config config{.total = {.max_concurrency = 1}};
  LoggingHost host(config);
  host.submit(0s, {}, 10s);
  host.submit(1s, {.id = "impatient"}, 10s);
  host.submit(3s, {}, 10s);
  host.cancel("impatient");
  const auto outcome = simulate(host.finish(), config);
  CHECK(outcome->total().rejected == 1);
  CHECK(outcome->total().wait.max == 7s);
}

TEST_CASE("names come back from a decision log as they were") {
  const std::string_view name =
      GENERATE("null", "\\N", "[a, b]", " 'padded' ", "a,b;c", "\"}\n{", "=1+1", ".0", "Total");
  const std::array tags{name};
  LoggingHost host({});
  host.submit(0s, {}, 1s);
  host.submit(1s, {.group = name, .user = name, .tags = tags}, 1s);
  const Trace trace = host.finish();
  Queries queries(trace, {});
  const Query query = queries.of(trace.rows.at(1));
  CHECK(query.group == name);
  CHECK(query.user == name);
  CHECK(std::ranges::equal(query.tags, tags));
}

TEST_CASE("replay says what a decision log dropped, and refuses one of a later version") {
  const std::string log = sample_log("laneway.jsonl");
  CHECK(mentions(notes_of(trace_of(log + log)), "queries that the log had no room for (14)"));
  CHECK(reading_error(log + absl::StrReplaceAll(log, {{"log\":1", "log\":2"}})) ==
        R"(t.csv:6: expected "laneway_log": 1; a later version needs a later laneway)");
}

}  // namespace
}  // namespace laneway::replay
