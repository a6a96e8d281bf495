// Sends SQLite more reports than this machine can run, mixed with quick look-ups, and shows how the
// look-ups fare under each kind of admission control. The kinds are in admissions.cc.

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <utility>
#include <vector>

#include "admissions.h"
#include "report.h"
#include "workload/calibration.h"
#include "workload/database.h"
#include "workload/traffic.h"

namespace laneway::demo {
namespace {

using workload::Arrival;
using workload::Connection;
using workload::Outcome;
using workload::QueryKind;

constexpr std::chrono::seconds run_length{5};
constexpr double light_per_second = 300;
constexpr double overload = 3;

Outcome outcome_of(const absl::Status& status) {
  if (status.ok()) return Outcome::finished;
  if (absl::IsCancelled(status)) return Outcome::unfinished;
  fmt::print(stderr, "{}\n", status.ToString());
  return Outcome::failed;
}

Duration cpu_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Serves the traffic with one handler thread for each connection.
Result serve(const workload::Traffic& traffic, std::vector<Connection>& connections,
             const Admission& admission, int cores) {
  std::atomic<Duration::rep> heavy_cpu = 0;
  const auto handle = [&](const Arrival& arrival, std::size_t thread, const std::stop_token& stop) {
    return admission.admit(arrival, [&](Checkpoint checkpoint) {
      const Duration before = cpu_time_of_thread();
      const absl::Status status =
          connections[thread].execute(workload::sql_for(arrival.kind, arrival.key),
                                      [&] { return !stop.stop_requested() && checkpoint(); });
      if (arrival.kind == QueryKind::heavy) heavy_cpu += (cpu_time_of_thread() - before).count();
      return outcome_of(status);
    });
  };
  const std::vector<workload::Ending> endings = workload::send_traffic(
      traffic, connections.size(), handle,
      [](Duration elapsed, std::size_t backlog) { show_progress(elapsed, run_length, backlog); });
  return {.name = admission.name,
          .role = admission.role,
          .light = summarize(traffic, endings, QueryKind::light),
          .heavy = summarize(traffic, endings, QueryKind::heavy),
          .heavy_cpu = Percent(100.0 * Duration(heavy_cpu) / (traffic.length * cores))};
}

absl::Status run_demo() {
  fmt::print("Generating a SQLite database, and measuring this machine...\n");
  const absl::StatusOr<workload::Database> database = workload::Database::generate();
  if (!database.ok()) return database.status();
  const absl::StatusOr<workload::Capacity> capacity = calibrate(*database);
  if (!capacity.ok()) return capacity.status();
  const absl::StatusOr<std::vector<Admission>> admissions = make_admissions(capacity->cores);
  if (!admissions.ok()) return admissions.status();

  std::vector<Connection> connections;
  for (int left = handler_threads(capacity->cores); left > 0; --left) {
    absl::StatusOr<Connection> connection = database->connect();
    if (!connection.ok()) return connection.status();
    connections.push_back(*std::move(connection));
  }

  const workload::Rates rates{.light_per_second = light_per_second,
                              .heavy_per_second = overload * capacity->heavy_per_second};
  const workload::Traffic traffic = plan_traffic(rates, run_length);
  fmt::print(
      "A light query takes {} and a heavy one {}. The machine can run {:.1f} heavy ones a second.\n"
      "Each run sends {:.0f} light and {:.1f} heavy queries a second to {} threads, for {} s.\n",
      format_time(capacity->light_time), format_time(capacity->heavy_time),
      capacity->heavy_per_second, rates.light_per_second, rates.heavy_per_second,
      connections.size(), run_length.count());

  std::vector<Result> results;
  for (const Admission& admission : *admissions) {
    fmt::print("\n{}: {}\n", admission.name, admission.description);
    const Result& result =
        results.emplace_back(serve(traffic, connections, admission, capacity->cores));
    if (result.light.failed + result.heavy.failed > 0) return absl::UnknownError("a query failed");
  }
  print_results(results);
  return absl::OkStatus();
}

}  // namespace
}  // namespace laneway::demo

int main() {
  const absl::Status status = laneway::demo::run_demo();
  if (!status.ok()) fmt::print(stderr, "overload_demo: {}\n", status.ToString());
  return status.ok() ? 0 : 1;
}
