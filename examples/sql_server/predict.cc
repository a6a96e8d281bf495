// Checks replay against the server. It overloads the server under its default config with the
// decision log on, replays that log under other configs, and then runs the server with each.

#include <fmt/format.h>
#include <laneway/config/decision_log.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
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
  };
}

// Sums a replay up just as a client's run is.
absl::StatusOr<demo::Result> replayed(const replay::Trace& trace, const Config& config,
                                      Duration length) {
  workload::Traffic traffic{.length = length};
  std::vector<workload::Ending> endings;
  const auto note = [&](const replay::Row& row, const replay::Fate& fate) {
    traffic.arrivals.push_back(
        {row.arrival, row.priority < 0 ? QueryKind::heavy : QueryKind::light});
    endings.push_back(
        {fate.reason == Reason::none ? workload::Outcome::finished : workload::Outcome::refused,
         row.arrival + fate.latency});
  };
  LANEWAY_RETURN_IF_ERROR(simulate(trace, config, {}, note).status());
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

absl::Status predict(const std::filesystem::path& folder, std::chrono::seconds length) {
  LANEWAY_ASSIGN_OR_RETURN(const Overload overload, Overload::plan(length));
  std::string table = fmt::format("\n{:12}{:>30}{:>30}\n{:12}{:>20}{:>10}{:>20}{:>10}\n", "",
                                  "Heavy queries a second", "Light p99, ms", "Config", "replay",
                                  "server", "replay", "server");
  std::optional<replay::Trace> trace;
  for (const auto& [name, config] : contenders(overload.cores)) {
    fmt::print("\n{}\n", name);
    const std::filesystem::path log_path = folder / (name + ".jsonl");
    LANEWAY_ASSIGN_OR_RETURN(const demo::Result real, served(overload, config, log_path));
    if (!trace) {
      LANEWAY_ASSIGN_OR_RETURN(trace, replay::read_trace(log_path, {.processors = overload.cores}));
    }
    LANEWAY_ASSIGN_OR_RETURN(const demo::Result model, replayed(*trace, config, length));
    using Milliseconds = std::chrono::duration<double, std::milli>;
    table +=
        fmt::format("{:12}{:20.1f}{:10.1f}{:20.2f}{:10.2f}\n", name,
                    model.heavy.finished_per_second, real.heavy.finished_per_second,
                    Milliseconds(model.light.p99).count(), Milliseconds(real.light.p99).count());
  }
  fmt::print("{}", table);
  return absl::OkStatus();
}

}  // namespace
}  // namespace laneway::sql_server

int main(int argc, char** argv) {
  int seconds = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[2], &seconds) || seconds < 1 || seconds > 600) {
    fmt::print(
        stderr,
        "Usage: sql_server_predict FOLDER_FOR_LOGS SECONDS, from 1 to 600 for each of six runs\n");
    return 2;
  }
  const absl::Status status = laneway::sql_server::predict(argv[1], std::chrono::seconds(seconds));
  if (!status.ok()) fmt::print(stderr, "sql_server_predict: {}\n", std::string(status.message()));
  return status.ok() ? 0 : 1;
}
