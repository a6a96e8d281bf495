#include "demos.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace laneway::postgres_demo {

void prepare(testbed::Cluster& cluster, const Plan& plan) {
  cluster.start(without_extension);
  testbed::Session admin = cluster.connect();
  admin.run(fmt::format("CREATE ROLE {0} LOGIN; GRANT ALL ON SCHEMA public TO {0}", role));
  fmt::print("PostgreSQL {}, in {}\n", admin.run("SHOW server_version"), cluster.folder().string());
  testbed::run_to_end({testbed::Installation::get().program("pgbench"), "--initialize", "--quiet",
                       fmt::format("--scale={}", plan.scale), cluster.address(role)});
  cluster.stop();
}

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

}  // namespace laneway::postgres_demo
