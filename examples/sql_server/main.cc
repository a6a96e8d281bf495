#include <fmt/format.h>
#include <laneway/config/decision_log.h>
#include <laneway/config/druid/deployment.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <utility>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/match.h"
#include "sql_server/sql_server.h"

ABSL_FLAG(std::string, config, "", "A config file: native, Druid, Drill, Doris or Trino");
ABSL_FLAG(std::string, host, "127.0.0.1", "The address to listen on");
ABSL_FLAG(std::uint16_t, port, 8082, "The port to listen on; 0 picks a free one");
ABSL_FLAG(std::string, token, "", "For admin statements, kill and bypass; by default a random one");
ABSL_FLAG(std::string, decision_log, "", "A file to log each query to, for laneway replay");
ABSL_FLAG(std::uint16_t, template_metrics, 0, "How many per-user groups have their own metrics");

namespace laneway::sql_server {
namespace {

absl::Status read_config(const std::string& file, Settings& settings) {
  const absl::StatusOr<LoadedConfig> loaded = load_config_files({file});
  if (!loaded.ok()) return loaded.status();
  settings.loaded = *loaded;
  for (const Note& note : loaded->notes) fmt::print(stderr, "{}\n", to_string(note));
  if (loaded->dialect != Dialect::druid) return absl::OkStatus();

  const absl::StatusOr<druid::Deployment> deployment = druid::load_deployment({file});
  if (deployment.ok()) settings.context_policy = deployment->context_policy;
  return deployment.status();
}

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// Threads inherit the mask, so this comes before any is started.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// SIGHUP reopens the log. The other signals end the process, once the log is written.
[[noreturn]] void tend(DecisionLog& log, const sigset_t& signals) {
  constexpr timespec between_flushes{.tv_sec = 0, .tv_nsec = 100'000'000};
  for (absl::Status last;;) {
    const int signal = sigtimedwait(&signals, nullptr, &between_flushes);
    const absl::Status status = signal == SIGHUP ? log.reopen() : log.flush();
    if (status != std::exchange(last, status) && !status.ok()) {
      fmt::print(stderr, "sql_server: {}\n", std::string(status.message()));
    }
    if (signal == SIGINT || signal == SIGTERM) std::_Exit(128 + signal);
  }
}

absl::Status serve() {
  Settings settings{.host = absl::GetFlag(FLAGS_host),
                    .port = absl::GetFlag(FLAGS_port),
                    .token = absl::GetFlag(FLAGS_token)};
  settings.metrics.template_groups = absl::GetFlag(FLAGS_template_metrics);
  if (settings.host.empty()) return absl::InvalidArgumentError("--host is empty");
  const bool makes_token = settings.token.empty();
  if (makes_token) settings.token = random_token();
  if (const std::string file = absl::GetFlag(FLAGS_config); file.empty()) {
    const unsigned cores = std::max(1U, std::thread::hardware_concurrency());
    settings.loaded.config = default_config(static_cast<int>(cores));
  } else if (absl::Status read = read_config(file, settings); !read.ok()) {
    return read;
  }

  std::shared_ptr<DecisionLog> log;
  sigset_t signals{};
  if (const std::string file = absl::GetFlag(FLAGS_decision_log); !file.empty()) {
    auto opened = DecisionLog::open(file, {.flush_every = forever});
    if (!opened.ok()) return opened.status();
    log = *std::move(opened);
    settings.options.observer = log->observer();
    settings.options.measure_cpu_time = true;
    signals = block_signals();
  }

  const absl::StatusOr<workload::Database> database = open_database();
  if (!database.ok()) return database.status();
  const auto server = SqlServer::start(*database, settings);
  if (!server.ok()) return server.status();

  const std::string url = fmt::format("http://{}:{}", settings.host, (*server)->port());
  fmt::print("Live page: {}/\n", url);
  if (makes_token) fmt::print("Admin token: {}\n", settings.token);
  fmt::print(R"(Try: curl {}/sql -d '{{"query": "SELECT * FROM orders LIMIT 3"}}')"
             "\n",
             url);
  std::fflush(stdout);
  if (log) tend(*log, signals);
  for (;;) pause();  // There is nothing to save, so a signal may simply end the process.
}

}  // namespace
}  // namespace laneway::sql_server

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("serves a read-only SQLite database over HTTP, behind Laneway");
  absl::FlagsUsageConfig usage;
  usage.contains_help_flags = [](auto file) { return absl::EndsWith(file, "main.cc"); };
  absl::SetFlagsUsageConfig(usage);
  const bool has_stray_arguments = absl::ParseCommandLine(argc, argv).size() > 1;
  const absl::Status status = has_stray_arguments
                                  ? absl::InvalidArgumentError("it takes only flags; see --help")
                                  : laneway::sql_server::serve();
  fmt::print(stderr, "sql_server: {}\n", std::string(status.message()));
  return EXIT_FAILURE;
}
