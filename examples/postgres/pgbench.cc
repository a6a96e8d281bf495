#include "pgbench.h"

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace laneway::postgres_demo {
namespace {

testbed::Command pgbench_in(const std::filesystem::path& folder, const std::string& address,
                            int seconds, testbed::Command flags) {
  flags.insert(flags.begin(), {"env", "--chdir=" + folder.string(),
                               testbed::Installation::get().program("pgbench"), "--no-vacuum",
                               fmt::format("--time={}", seconds)});
  flags.push_back(address);
  return flags;
}

}  // namespace

Pgbench::Pgbench(const std::string& address, int seconds, testbed::Command flags)
    : process_(pgbench_in(folder_.path(), address, seconds, std::move(flags)),
               folder_.path() / "output") {}

std::string Pgbench::join() {
  const bool is_good = process_.join();
  std::string output = testbed::read_file(folder_.path() / "output");
  if (!is_good) throw std::runtime_error("pgbench failed:\n" + output);
  return output;
}

double Pgbench::transactions_per_second() {
  const std::string output = join();
  const std::string label = "\ntps = ";
  return std::stod(output.substr(output.find(label) + label.size()));
}

std::vector<Transaction> Pgbench::transactions() {
  using std::chrono::microseconds;
  join();
  std::vector<Transaction> all;
  for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
    if (file.path().filename() == "output") continue;
    std::ifstream log(file.path());
    std::int64_t unused = 0, latency = 0, second = 0, microsecond = 0;
    for (std::string rest; log >> unused >> unused >> latency >> unused >> second >> microsecond;
         std::getline(log, rest)) {
      all.push_back({std::chrono::system_clock::from_time_t(second) + microseconds(microsecond),
                     microseconds(latency)});
    }
  }
  return all;
}

}  // namespace laneway::postgres_demo
