// Checks replay against the server. It overloads the server under its default config with the
// decision log on, replays that log under other configs, and then runs the server with each.

#include <fmt/format.h>
#include <laneway/config/decision_log.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "config/status_macros.h"
#include "replay/simulation.h"
#include "sql_server/load_client.h"

namespace laneway::sql_server {
namespace {

using workload::QueryKind;

struct Contender {
  std::string name;
  Config config;
};

// The first is the one that is logged.
std::vector<Contender> contenders(int cores) {
  const auto with_heavy_lane = [cores](Limit heavy) {
    heavy.max_queue_size = 4 * cores;
    return Config{.lanes = {{"heavy", heavy}}, .laning = HiLoLaning{.low_lane = "heavy"}};
  };
  return {
      {"default", default_config(cores)},
      {"one-queue", {.total = {.max_concurrency = cores, .max_queue_size = 4 * cores}}},
      {"half-lane", with_heavy_lane({.max_concurrency = (cores + 1) / 2})},
      {"full-lane", with_heavy_lane({.max_concurrency = cores})},
      {"wide-lane", with_heavy_lane({.max_concurrency = 6 * cores})},
      {"capped", with_heavy_lane({.max_concurrency = cores, .max_cpu = 30_percent})},
      // Nothing in replay was chosen with these in view.
      {"wider-queue", {.total = {.max_concurrency = 2 * cores, .max_queue_size = 8 * cores}}},
      {"double-lane", with_heavy_lane({.max_concurrency = 2 * cores})},
      {"giving-way", with_heavy_lane({.max_concurrency = 3 * cores, .gives_way = true})},
      {"rate", with_heavy_lane({.max_concurrency = cores, .rate = Rate{3.0 * cores}})},
  };
}

// Sums the queries up just as a client's run is.
absl::StatusOr<demo::Result> replayed(const replay::Trace& trace, const Config& config,
                                      Duration length) {
  workload::Traffic traffic{.length = length};
  std::vector<workload::Ending> endings;
  const auto add = [&](const replay::Row& row, const replay::Fate& fate) {
    using workload::Outcome;
    traffic.arrivals.push_back(
        {row.arrival, row.priority < 0 ? QueryKind::heavy : QueryKind::light});
    endings.push_back({fate.reason == Reason::none ? Outcome::finished : Outcome::refused,
                       row.arrival + fate.latency});
  };
  LANEWAY_RETURN_IF_ERROR(simulate(trace, config, {}, add).status());
  return demo::Result{.name = "",
                      .light = summarize(traffic, endings, QueryKind::light),
                      .heavy = summarize(traffic, endings, QueryKind::heavy)};
}

absl::StatusOr<demo::Result> served(const Overload& overload, const Config& config,
                                    const std::filesystem::path& log_path) {
  std::error_code no_old_log;
  std::filesystem::remove(log_path, no_old_log);
  LANEWAY_ASSIGN_OR_RETURN(const auto log, DecisionLog::open(log_path));
  return overload.send_to({.loaded = {.config = config},
                           .options = {.observer = log->observer(), .measure_cpu_time = true}});
}

// One config's results, round by round.
struct Results {
  std::vector<demo::Result> replay;
  std::vector<demo::Result> client;
};

double mean_heavy_rate(const std::vector<demo::Result>& results) {
  double sum = 0;
  for (const demo::Result& result : results) sum += result.heavy.finished_per_second;
  return sum / static_cast<double>(results.size());
}

double median_light_p99_ms(std::vector<demo::Result> results) {
  std::ranges::sort(results, {}, [](const demo::Result& result) { return result.light.p99; });
  return std::chrono::duration<double, std::milli>(results[results.size() / 2].light.p99).count();
}

absl::Status predict(const std::filesystem::path& folder, std::chrono::seconds length) {
  // A machine's speed drifts, so the configs take turns.
  constexpr int rounds = 7;
  LANEWAY_ASSIGN_OR_RETURN(const Overload overload, Overload::plan(length));
  const std::vector<Contender> all = contenders(overload.cores);
  std::map<std::string, Results> results;
  for (int round = 1; round <= rounds; ++round) {
    std::optional<replay::Trace> trace;
    for (const auto& [name, config] : all) {
      fmt::print("\nRound {} of {}: {}\n", round, rounds, name);
      const std::filesystem::path log_path = folder / fmt::format("{}-{}.jsonl", name, round);
      Results& own = results[name];
      LANEWAY_ASSIGN_OR_RETURN(own.client.emplace_back(), served(overload, config, log_path));
      if (!trace) {
        LANEWAY_ASSIGN_OR_RETURN(trace,
                                 replay::read_trace(log_path, {.processors = overload.cores}));
      }
      LANEWAY_ASSIGN_OR_RETURN(own.replay.emplace_back(), replayed(*trace, config, length));
    }
  }

  // Replay knows nothing of HTTP, but the logged run shows what that adds.
  const Results& first = results[all.front().name];
  const double for_http = median_light_p99_ms(first.client) - median_light_p99_ms(first.replay);
  fmt::print("\n{:12}{:>24}{:>30}\n{:12}{:>14}{:>10}{:>10}{:>10}{:>10}\n", "",
             "Heavy queries a second", "Light p99, ms", "Config", "replay", "server", "replay",
             "with HTTP", "client");
  for (const Contender& contender : all) {
    const Results& own = results[contender.name];
    const double replayed_p99 = median_light_p99_ms(own.replay);
    fmt::print("{:12}{:14.1f}{:10.1f}{:10.2f}{:10.2f}{:10.2f}\n", contender.name,
               mean_heavy_rate(own.replay), mean_heavy_rate(own.client), replayed_p99,
               replayed_p99 + for_http, median_light_p99_ms(own.client));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace laneway::sql_server

int main(int argc, char** argv) {
  int seconds = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[2], &seconds) || seconds < 1 || seconds > 600) {
    fmt::print(
        stderr,
        "Usage: sql_server_predict FOLDER_FOR_LOGS SECONDS, from 1 to 600 for each of 70 runs\n");
    return 2;
  }
  const absl::Status status = laneway::sql_server::predict(argv[1], std::chrono::seconds(seconds));
  if (!status.ok()) fmt::print(stderr, "sql_server_predict: {}\n", std::string(status.message()));
  return status.ok() ? 0 : 1;
}
