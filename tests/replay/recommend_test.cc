#include "replay/recommend/recommend.h"

#include <cmath>
#include <functional>
#include <random>

#include "laneway/config_file.h"
#include "reading.h"
#include "replay/simulation.h"

namespace laneway::replay {
namespace {

using namespace std::chrono_literals;

// One query in ten is heavy, and takes a hundred times as long as the others. `cells` gives the
// rest of a row, from that, its duration and a random number.
struct TwoKinds {
  [[nodiscard]] std::string log(std::uint64_t seed) const {
    std::mt19937_64 random(seed);
    const auto uniform = [&] { return static_cast<double>(random() >> 11U) * 0x1p-53; };
    std::string text = "arrival_ms,duration_ms," + columns + '\n';
    double now = 0;
    for (int i = 0; i < queries; ++i) {
      now -= std::log1p(-uniform()) * 109 / (8 * load);
      const bool is_heavy = uniform() < 0.1;
      const double duration = (is_heavy ? 1000 : 10) * (0.5 + uniform());
      text +=
          fmt::format("{:.3f},{:.3f},{}\n", now, duration, cells(is_heavy, duration, random() % 5));
    }
    return text;
  }

  std::string columns;
  std::function<std::string(bool, double, std::uint64_t)> cells;
  /// On eight slots.
  double load = 0.8;
  int queries = 1500;
};

TwoKinds marked_by(const std::string& column, const std::string& heavy, const std::string& light) {
  return {column, [=](bool is_heavy, double, std::uint64_t) { return is_heavy ? heavy : light; }};
}

// Its config has been through a file.
Recommendation recommended(const Trace& trace, std::optional<std::int64_t> slots = 8) {
  absl::StatusOr<Recommendation> found = recommend(trace, slots);
  INFO(found.status());
  REQUIRE(found.ok());
  const absl::StatusOr<LoadedConfig> loaded =
      load_config_texts({{"r.json", *to_json(found->config)}});
  REQUIRE(loaded.ok());
  CHECK(loaded->config == found->config);
  for (const Note& note : loaded->notes) FAIL_CHECK(to_string(note));
  return *std::move(found);
}

bool is_one_queue(const Config& config) {
  return config == Config{.total = config.total} && config.total.max_concurrency == Concurrency(8);
}

TEST_CASE("whatever marks the heavy queries is found, and helps on another day's traffic") {
  const TwoKinds traffic =
      GENERATE(marked_by("cost", "9000", "20"), marked_by("priority", "-1", "0"),
               marked_by("fingerprint", "a", "b"), marked_by("query_type", "INSERT", "SELECT"),
               marked_by("source", R"("say ""}]""")", "app"), marked_by("user", "etl", "ann"),
               marked_by("lane", "batch", ""), marked_by("group", "shop.reports", "shop.web"));
  INFO(traffic.columns);
  const Recommendation found = recommended(trace_of(traffic.log(1)));
  REQUIRE(found.verdict == Verdict::better);
  CHECK(std::ssize(found.reasons) >= 2);
  CHECK(found.searched_queries + static_cast<std::size_t>(found.one_queue.total().queries()) ==
        1500);

  const Outcome outcome = *simulate(trace_of(traffic.log(2)), found.config);
  const Outcome one_queue =
      *simulate(trace_of(marked_by("x", "", "").log(2)), {.total = {.max_concurrency = 8}});
  CHECK(outcome.total().rejected == 0);
  CHECK(outcome.quarters.front().figures.wait.mean * 3 <
        one_queue.quarters.front().figures.wait.mean);
}

TEST_CASE("one queue is recommended if the columns are noise, nothing waits or the log is tiny") {
  const TwoKinds noise{"cost,user,fingerprint", [](bool, double, std::uint64_t number) {
                         return fmt::format("{0},u{0},f{0}", number);
                       }};
  TwoKinds idle = marked_by("cost", "9000", "20");
  idle.load = 0.05;
  TwoKinds tiny = marked_by("cost", "9000", "20");
  tiny.queries = 1;
  CHECK(is_one_queue(recommended(trace_of(tiny.log(1))).config));
  tiny.queries = 199;
  CHECK(recommended(trace_of(tiny.log(1))).verdict == Verdict::too_few_queries);
  CHECK(recommended(trace_of(idle.log(1))).verdict == Verdict::nothing_found);
  for (const TwoKinds& traffic : {noise, idle, tiny}) {
    CHECK(is_one_queue(recommended(trace_of(traffic.log(1))).config));
  }
}

TEST_CASE("what a query went on to use decides nothing") {
  const TwoKinds used{"memory,scan_rows,cpu_time,cost", [](bool, double duration, std::uint64_t) {
                        return fmt::format("{0:.0f},{0:.0f},{0},{1}", duration, 3 * duration);
                      }};
  for (const char* column : {"duration_ms", "scan_rows", "cost"}) {
    const Recommendation found =
        recommended(trace_of(used.log(1), {.columns = {.names = {{Field::cost, column}}}}));
    CHECK(is_one_queue(found.config));
    CHECK(mentions(found.notes.at(0), "The cost is left out"));
  }
}

TEST_CASE("a mark that holds only on the searched part is not recommended") {
  Trace trace = trace_of(marked_by("cost", "9000", "20").log(1));
  const std::size_t cut = recommended(trace).searched_queries;
  for (std::size_t i = cut; i < trace.rows.size(); ++i) trace.rows[i].cost = 20;
  const Recommendation found = recommended(trace);
  CHECK(found.verdict == Verdict::not_confirmed);
  CHECK(is_one_queue(found.config));
}

TEST_CASE("under lasting overload heavy queries are refused, and the machine stays busy") {
  TwoKinds traffic = marked_by("priority", "-1", "0");
  traffic.load = 3;
  const Trace trace = trace_of(traffic.log(1), {.processors = 8, .logged_processors = 1000});
  const Recommendation found = recommended(trace, std::nullopt);
  REQUIRE(found.verdict == Verdict::better);
  CHECK(mentions(found.notes.at(0), "has to refuse"));
  const Outcome outcome = *simulate(trace, found.config);
  const LimitFigures& quickest = outcome.quarters.front().figures;
  CHECK(quickest.rejected == 0);
  CHECK(quickest.latency.p99 < 30ms);
  CHECK(outcome.quarters.back().figures.rejected > 50);
  CHECK(outcome.load.at(outcome.load.size() / 3).running >= 7);
}

TEST_CASE(
    "a batch that arrives at once is queued, and names that cannot be declared are left out") {
  std::string log = "arrival,duration,group\n0,1,${x\n0,1,a..b\n0,1,\xff\n";
  for (int i = 0; i < 2000; ++i) log += "0,1000,etl\n";
  const Trace trace = trace_of(log);
  CHECK(simulate(trace, recommended(trace).config)->total().rejected == 3);
}

}  // namespace
}  // namespace laneway::replay
