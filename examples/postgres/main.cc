// Loads a private PostgreSQL with pgbench, with and without the extension.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "demos.h"

int main(int argc, char** argv) {
  using namespace laneway::postgres_demo;
  Plan plan;
  bool wants_overhead = false;
  CLI::App app(
      "Overloads a private PostgreSQL with reports, and times the point reads beside them.");
  app.option_defaults()->always_capture_default();
  app.add_option("--seconds", plan.seconds, "The length of each run under overload")
      ->check(CLI::Range(1, 3600));
  app.add_option("--scale", plan.scale, "pgbench's scale")->check(CLI::Range(1, 1000));
  app.add_option("--report-clients", plan.report_clients)->check(CLI::Range(1, 170));
  app.add_option("--reads-per-second", plan.reads_per_second)->check(CLI::Range(1, 1'000'000));
  app.add_option("--cold-starts", plan.cold_starts,
                 "Repeat the extension's run, and leave out the others")
      ->check(CLI::Range(0, 1000));
  app.add_flag("--overhead", wants_overhead, "Measure what the extension costs instead");
  app.add_option("--rounds", plan.rounds, "How often --overhead runs each pair")
      ->check(CLI::Range(1, 100));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    (wants_overhead ? compare_overhead : compare_under_overload)(plan);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
