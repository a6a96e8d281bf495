#include <fmt/format.h>

#include <cstdio>
#include <thread>

#include "sweep/calls.h"

namespace laneway::bench {
namespace {

class SweepReporter final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    print_row("Nanoseconds for each call", "Mean", "Calls a second", "p99", "p99.9");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const std::string& name = run.run_name.function_name;
      const double seconds = run.real_accumulated_time;
      const auto counter = [&run](const char* key) {
        const auto found = run.counters.find(key);
        return found != run.counters.end() ? fmt::format("{:.0f}", found->second.value) : "";
      };
      if (seconds > 0) {
        print_row(name, fmt::format("{:.1f}", seconds * 1e9), fmt::format("{:.0f}", 1 / seconds),
                  counter("p99"), counter("p99.9"));
      } else {
        print_row(name, "FAILED", "", "", "");
        failed_ = true;
      }
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  static void print_row(const auto&... cells) {
    fmt::print("{:64}{:>14}{:>16}{:>10}{:>10}\n", cells...);
    std::fflush(stdout);
  }

  bool failed_ = false;
};

}  // namespace
}  // namespace laneway::bench

int main(int argc, char** argv) {
  using namespace laneway::bench;
  // Until a process starts a thread, glibc's mutexes skip their locked instructions.
  std::thread([] {}).join();
  benchmark::Initialize(&argc, argv);
  if (argc > 2) return benchmark::ReportUnrecognizedArguments(argc, argv) ? 2 : 0;

  add_admission_cases();
  add_holding_cases();
  add_queue_cases();
  add_control_cases();
  add_dialect_cases();
  add_routing_cases();
  add_replay_cases();
  SweepReporter reporter;
  const std::size_t ran = benchmark::RunSpecifiedBenchmarks(&reporter, argc > 1 ? argv[1] : ".");
  return ran == 0 || reporter.failed() ? 1 : 0;
}
