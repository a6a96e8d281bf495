#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include "demos.h"
#include "pgbench.h"
#include "pooler.h"

namespace laneway::postgres_demo {
namespace {

constexpr int read_clients = 8;
const std::string report = "SELECT bid, count(*), avg(abalance) FROM pgbench_accounts GROUP BY bid";

/// Starts the reads, and the reports a second later. Only what ends during the reports
/// counts. With no `reports_address` there are no reports.
void measure(const std::string& name, const testbed::Cluster& cluster, const Plan& plan,
             const std::string& reads_address, const std::string& reports_address) {
  using Clock = std::chrono::system_clock;
  const std::filesystem::path script = cluster.folder() / "report.sql";
  testbed::write_file(script, report);
  Pgbench reader(reads_address, plan.seconds + 1,
                 {"--select-only", "--log", fmt::format("--client={}", read_clients),
                  fmt::format("--rate={}", plan.reads_per_second)});
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const Clock::time_point start = Clock::now();
  const Clock::time_point end = start + std::chrono::seconds(plan.seconds);
  std::vector<Transaction> reports;
  if (!reports_address.empty()) {
    reports = Pgbench(reports_address, plan.seconds,
                      {"--file", script, "--log", fmt::format("--client={}", plan.report_clients)})
                  .transactions();
  }
  std::erase_if(reports, [&](const Transaction& one) { return one.end > end; });
  std::vector<double> milliseconds;
  for (const Transaction& read : reader.transactions()) {
    if (read.end >= start) milliseconds.push_back(static_cast<double>(read.latency.count()) / 1000);
  }
  if (milliseconds.empty()) throw std::runtime_error("No read finished");
  fmt::print("{:<34}{:>9}{:>10.2f}{:>10.2f}{:>10.1f}{:>9}\n", name, milliseconds.size(),
             quantile(milliseconds, 0.5), quantile(milliseconds, 0.99), quantile(milliseconds, 1),
             reports.size());
}

void measure_peers(testbed::Cluster& cluster, const Plan& plan) {
  const std::string direct = cluster.address(role);

  cluster.start(without_extension);
  measure("No reports", cluster, plan, direct, "");
  measure("No extension", cluster, plan, direct, direct);
  cluster.stop();

  if (!Pooler::find_program())
    return fmt::print("PgBouncer is left out, as it is not installed.\n");
  // A report is a parallel query, so one at a time may already fill the machine.
  const int processors = static_cast<int>(std::max(std::thread::hardware_concurrency(), 2U));
  for (const int size : {processors / 2, processors}) {
    cluster.start(without_extension);
    {
      const Pooler pooler(cluster, read_clients, size);
      measure(fmt::format("PgBouncer, reports in a pool of {}", size), cluster, plan,
              pooler.address("reads"), pooler.address("reports"));
    }
    cluster.stop();
  }
}

}  // namespace

void compare_under_overload(const Plan& plan) {
  testbed::Cluster cluster;
  prepare(cluster, plan);
  fmt::print("{} point reads a second, beside {} clients of the same role that loop\n  {}\n",
             plan.reads_per_second, plan.report_clients, report);
  fmt::print("Each row takes {} s, from a cold start.\n\n", plan.seconds);
  fmt::print("{:<34}{:>9}{:>10}{:>10}{:>10}{:>9}\n", "", "reads", "p50 ms", "p99 ms", "max ms",
             "reports");
  if (plan.cold_starts == 0) measure_peers(cluster, plan);
  for (int run = 0; run < std::max(plan.cold_starts, 1); ++run) {
    std::filesystem::remove(cluster.data() / "pg_stat/laneway.learned");
    cluster.start(with_extension);
    measure("Laneway, with no config", cluster, plan, cluster.address(role), cluster.address(role));
    cluster.stop();
  }
}

}  // namespace laneway::postgres_demo
