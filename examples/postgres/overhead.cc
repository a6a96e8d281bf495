#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "demos.h"
#include "pgbench.h"

namespace laneway::postgres_demo {
namespace {

struct Load {
  std::string name;
  testbed::Command flags;
  /// Empty for none.
  std::string config;
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double rate_of(testbed::Cluster& cluster, const Plan& plan, const Load& load, bool is_gated) {
  cluster.start(!is_gated             ? without_extension
                : load.config.empty() ? with_extension
                                      : with_extension + cluster.config_file(load.config));
  cluster.connect().run("VACUUM pgbench_branches, pgbench_tellers");
  testbed::Command flags = load.flags;
  flags.emplace_back("--jobs=2");
  const double rate = Pgbench(cluster.address(role), plan.seconds, flags).transactions_per_second();
  cluster.stop();
  return rate;
}

}  // namespace

void compare_overhead(testbed::Cluster& cluster, const Plan& plan) {
  const std::array<Load, 4> loads{{
      {"pgbench -S, 16 clients", {"--select-only", "--client=16"}, ""},
      {"The same, prepared", {"--select-only", "--client=16", "--protocol=prepared"}, ""},
      {"TPC-B, 16 clients", {"--client=16"}, ""},
      {"The same, on a limit of 2", {"--client=16"}, R"({"total": {"max_concurrency": 2}})"},
  }};
  fmt::print("Transactions a second: medians of {} pairs of runs, of {} s each.\n\n", plan.rounds,
             plan.seconds);
  fmt::print("{:<28}{:>14}{:>10}{:>8}{:>16}\n", "", "no extension", "Laneway", "ratio",
             "its range");
  for (const Load& load : loads) {
    std::vector<double> plain;
    std::vector<double> gated;
    std::vector<double> ratios;
    for (int round = 0; round < plan.rounds; ++round) {
      // They take turns to go first, since the tables and the machine drift.
      for (const bool is_gated : {round % 2 == 0, round % 2 != 0}) {
        (is_gated ? gated : plain).push_back(rate_of(cluster, plan, load, is_gated));
      }
      ratios.push_back(gated.back() / plain.back());
    }
    const auto [least, most] = std::minmax_element(ratios.begin(), ratios.end());
    fmt::print("{:<28}{:>14.0f}{:>10.0f}{:>8.2f}{:>8.2f} to {:.2f}\n", load.name, median(plain),
               median(gated), median(ratios), *least, *most);
  }
}

}  // namespace laneway::postgres_demo
