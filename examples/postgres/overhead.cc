#include <fmt/format.h>
#include <unistd.h>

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
  /// Whether commits wait for the disk.
  bool syncs = true;
};

// The runs are short and take turns to go first, since a machine's speed drifts.
void compare(const Load& load, const Plan& plan, testbed::Cluster& plain, testbed::Cluster& gated) {
  const std::string fsync = fmt::format("fsync = {}\n", load.syncs);
  plain.start(without_extension + fsync);
  gated.start(with_extension + fsync + (load.config.empty() ? "" : gated.config_file(load.config)));
  testbed::Command flags = load.flags;
  flags.insert(flags.end(), {"--client=16", "--jobs=2"});
  const auto rate_of = [&](const testbed::Cluster& cluster) {
    return Pgbench(cluster.address(role), 1, flags).transactions_per_second();
  };
  // These two fill the servers' buffers.
  rate_of(plain);
  rate_of(gated);
  std::vector<double> plain_rates;
  std::vector<double> gated_rates;
  std::vector<double> ratios;
  for (int round = 0; round < plan.rounds; ++round) {
    for (const bool is_gated : {round % 2 == 0, round % 2 != 0}) {
      (is_gated ? gated_rates : plain_rates).push_back(rate_of(is_gated ? gated : plain));
    }
    ratios.push_back(gated_rates.back() / plain_rates.back());
  }
  plain.stop();
  gated.stop();
  fmt::print("{:<34}{:>13.0f}{:>9.0f}{:>7.2f}{:>7.2f} to {:.2f}\n", load.name,
             quantile(plain_rates, 0.5), quantile(gated_rates, 0.5), quantile(ratios, 0.5),
             quantile(ratios, 0.25), quantile(ratios, 0.75));
}

}  // namespace

void compare_overhead(const Plan& plan) {
  const std::string two_slots = R"({"total": {"max_concurrency": 2}})";
  const std::array<Load, 5> loads{{
      {"pgbench -S", {"--select-only"}, ""},
      {"pgbench -S, prepared", {"--select-only", "--protocol=prepared"}, ""},
      {"TPC-B", {}, ""},
      {"TPC-B on a limit of 2", {}, two_slots},
      {"TPC-B on a limit of 2, fsync off", {}, two_slots, false},
  }};
  testbed::Cluster plain;
  testbed::Cluster gated;
  prepare(plain, plan);
  prepare(gated, plan);
  sync();
  fmt::print("Transactions a second from 16 clients: medians of {} pairs of one-second runs.\n\n",
             plan.rounds);
  fmt::print("{:<34}{:>13}{:>9}{:>7}{:>15}\n", "", "no extension", "Laneway", "ratio",
             "its quartiles");
  for (const Load& load : loads) compare(load, plan, plain, gated);
}

}  // namespace laneway::postgres_demo
