#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "testbed/installation.h"

namespace laneway::postgres_demo {

struct Transaction {
  std::chrono::system_clock::time_point end;
  /// Under `--rate`, from when it should have been sent.
  std::chrono::microseconds latency;
};

/// A run of pgbench, which starts at once.
class Pgbench {
 public:
  Pgbench(const std::string& address, int seconds, testbed::Command flags);

  /// These wait for it to end, and throw if any client failed.
  double transactions_per_second();
  /// Needs the flag `--log`.
  std::vector<Transaction> transactions();

 private:
  std::string join();

  testbed::TemporaryFolder folder_;
  testbed::Process process_;
};

}  // namespace laneway::postgres_demo
