// Replay on a machine, whose processors the running queries share.

#include <cmath>
#include <map>
#include <random>

#include "reading.h"
#include "replay/simulation.h"

namespace laneway::replay {
namespace {

using namespace std::chrono_literals;

// Its durations were measured with a processor to spare for every thread.
Trace unloaded(const std::string& csv, std::int64_t processors) {
  return trace_of(csv, {.processors = processors, .logged_processors = 1000});
}

// In milliseconds, in order of arrival.
std::vector<double> latencies_of(const Trace& trace, const Config& config = {}) {
  std::vector<double> latencies(trace.rows.size());
  const auto note = [&](const Row& row, const Fate& fate) {
    latencies[static_cast<std::size_t>(&row - trace.rows.data())] =
        std::round(Seconds(fate.latency) / 1ms);
  };
  REQUIRE(simulate(trace, config, {}, note).ok());
  return latencies;
}

using Latencies = std::vector<double>;

TEST_CASE("queries slow each other down only once they fill the processors") {
  const std::string log = "arrival,duration\n0,100\n0,100\n0,300\n0,300\n";
  CHECK(latencies_of(unloaded(log, 4)) == Latencies{100, 100, 300, 300});
  CHECK(latencies_of(unloaded(log, 2)) == Latencies{200, 200, 400, 400});
  CHECK(latencies_of(unloaded(log, 1), {.total = {.max_concurrency = 1}}) ==
        Latencies{100, 200, 500, 800});
}

TEST_CASE("only CPU time stretches, and a parallel query has a share for each thread") {
  const std::string header = "arrival,duration,cpu_time\n";
  CHECK(latencies_of(unloaded(header + "0,100,100\n0,100,10\n0,100,0\n", 1)) ==
        Latencies{110, 110, 100});
  CHECK(latencies_of(unloaded(header + "0,100,300\n0,100,100\n", 2)) == Latencies{200, 200});
}

TEST_CASE("a lane that gives way leaves the processors to the others, and a cap leaves them idle") {
  const Trace trace = unloaded("arrival,duration,lane\n0,8000,heavy\n0,8000,heavy\n100,100,\n", 2);
  const auto under = [&](const Limit& heavy) {
    return latencies_of(trace, {.lanes = {{"heavy", heavy}}});
  };
  CHECK(under({}) == Latencies{8050, 8050, 150});
  CHECK(under({.gives_way = true}) == Latencies{8050, 8050, 100});
  CHECK(std::abs(under({.max_cpu = 25_percent})[1] - 32'000) < 1000);
}

TEST_CASE("a quick query waits for its turn behind heavy ones, unless they give way") {
  std::string log = "arrival,duration,lane\n";
  for (int i = 0; i < 6; ++i) log += "0,9000,heavy\n";
  for (int i = 1; i <= 200; ++i) log += fmt::format("{},0.1,\n", 20 * i);
  const auto quick_p99 = [trace = unloaded(log, 2)](const Limit& heavy) {
    return simulate(trace, {.lanes = {{"heavy", heavy}}})->quarters.front().figures.latency.p99;
  };
  CHECK(std::chrono::round<std::chrono::milliseconds>(quick_p99({})) == 3 * Machine::turn);
  CHECK(quick_p99({.gives_way = true}) == 100us);
  CHECK(quick_p99({.max_concurrency = 1}) == 100us);
}

TEST_CASE("a logged wait for a turn is not kept as the query's own time") {
  const Trace trace =
      trace_of("arrival,duration,cpu_time\n0,1000,500\n0,1000,500\n10,7,0.1\n", {.processors = 1});
  CHECK(trace.rows.back().duration == 100us);
}

TEST_CASE("a rule on time stops a query that is computing") {
  const Rule rule{.run_time = 300ms, .action = RuleAction::cancel};
  CHECK(latencies_of(unloaded("arrival,duration\n0,900\n200,250\n", 1),
                     {.total = {.rules = {rule}}}) == Latencies{300, 300});
}

TEST_CASE("sharing one processor agrees with the formula for processor sharing") {
  std::mt19937_64 random(7);
  Trace trace{.machine = Machine{}};
  Duration now{};
  for (int i = 0; i < 20'000; ++i) {
    const double uniform = static_cast<double>(random() >> 11U) * 0x1p-53;
    now += std::chrono::round<Duration>(20.0s * -std::log1p(-uniform));
    const Duration size = random() % 2 == 0 ? 1s : 19s;
    trace.rows.push_back({.arrival = now, .duration = size, .cpu_time = size});
  }
  // At half load, queries of every size take twice as long on average.
  const auto quarters = simulate(trace, {})->quarters;
  CHECK(std::abs(quarters.front().figures.latency.mean / 2s - 1) < 0.1);
  CHECK(std::abs(quarters.back().figures.latency.mean / 38s - 1) < 0.1);
}

TEST_CASE("the load that a log ran under is taken out of its durations") {
  const bool logs_cpu = GENERATE(false, true);
  const std::int64_t slots = GENERATE(2, 3, 16);
  CAPTURE(logs_cpu, slots);
  std::mt19937_64 random(3);
  Trace truth{.machine = Machine{2, 2}};
  for (Duration now{}; truth.rows.size() < 500; now += Duration(random() % 1'800'000'000)) {
    const Duration size(100'000'000 + random() % 3'000'000'000);
    truth.rows.push_back({.arrival = now, .duration = size, .cpu_time = size});
  }
  std::string log = "arrival_ns,start_ns,end_ns,cpu_time_ns\n";
  const auto write = [&](const Row& row, const Fate& fate) {
    log += fmt::format("{},{},{},{}\n", row.arrival.count(), (row.arrival + fate.wait).count(),
                       (row.arrival + fate.latency).count(), row.cpu_time.count());
  };
  REQUIRE(simulate(truth, {.total = {.max_concurrency = slots}}, {}, write).ok());

  TraceOptions options{.processors = 2};
  if (!logs_cpu) options.columns.ignored = {"cpu_time_ns"};
  const Trace read = trace_of(log, options);
  double worst = 0;
  for (std::size_t i = 0; i < truth.rows.size(); ++i) {
    worst =
        std::max(worst, std::abs(Seconds(read.rows.at(i).duration) / truth.rows[i].duration - 1));
  }
  CHECK(worst < 0.05);
  CHECK(mentions(notes_of(read), "no CPU time") == !logs_cpu);
}

TEST_CASE("queries that slept in the log are not taken for crowded ones") {
  std::string log = "arrival,duration,cpu_time\n";
  for (int i = 0; i < 20; ++i) log += "0,1000,10\n";
  const Trace trace = trace_of(log, {.processors = 2});
  CHECK(trace.rows.front().duration == 1s);
  CHECK(trace.machine->capacity == 2);
}

TEST_CASE("what other work took of the processors is missing in the replay too") {
  const Trace trace = trace_of(
      "arrival,duration,cpu_time\n0,100,45\n0,100,45\n0,100,45\n0,100,45\n", {.processors = 2});
  CHECK(mentions(notes_of(trace), "90%"));
  CHECK(latencies_of(trace) == Latencies{100, 100, 100, 100});
  CHECK(latencies_of(trace, {.total = {.max_concurrency = 1}}) == Latencies{45, 90, 135, 180});
}

TEST_CASE("a parallel shape's least crowded run tells how many threads it has") {
  const Trace trace =
      trace_of("arrival,duration,cpu_time,fingerprint\n0,100,400,a\n500,200,400,a\n500,200,400,a\n",
               {.processors = 4});
  CHECK(outline(trace) == "0+100 500+100 500+100 ");
}

TEST_CASE("CPU times that the machine could not have given are noted, and overflow nothing") {
  const Trace trace =
      trace_of("arrival,duration,cpu_time_s\n0,5,9e9\n0,5,9e9\n1,1,0.001\n", {.processors = 1});
  CHECK(mentions(notes_of(trace), "duration: 2. Check --processors"));
  CHECK(absl::IsOutOfRange(simulate(trace, {}).status()));
}

TEST_CASE("a refused query gets a corrected run of its shape, or of the queries most like it") {
  const Trace trace = trace_of(
      "arrival,duration,priority,fingerprint,outcome\n0,200,-1,a,\n0,200,-1,a,\n"
      "300,1,0,b,\n310,1,0,b,\n320,1,0,b,\n400,,-1,a,refused\n500,,-1,c,refused\n",
      {.processors = 1});
  CHECK(outline(trace) == "0+100 0+100 300+1 310+1 320+1 400+100 500+100 ");
  CHECK(trace.rows.back().cpu_time == 100ms);
}

}  // namespace
}  // namespace laneway::replay
