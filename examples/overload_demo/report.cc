#include "report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>

namespace laneway::demo {
namespace {

void print_table(std::span<const Result> results) {
  const auto print_row = [](const auto&... cells) {
    fmt::print("{:21}{:>9}{:>10}{:>10}{:>9}{:>12}  |{:>9}{:>9}{:>7}\n", cells...);
  };
  fmt::print("\n{:21}{:^50}  |{:^25}\n", "", "Light queries", "Heavy queries");
  print_row("", "p50", "p99", "a second", "refused", "unfinished", "finished", "refused", "CPU");
  for (const auto& [name, role, light, heavy, heavy_cpu] : results) {
    print_row(name, format_time(light.p50), format_time(light.p99),
              fmt::format("{:.0f}", light.finished_per_second), light.refused, light.unfinished,
              heavy.finished, heavy.refused,
              heavy_cpu ? fmt::format("{:.1f}%", heavy_cpu->value()) : "-");
  }
  fmt::print(
      "\nLatency counts from the planned arrival. A query that was unfinished at the end counts\n"
      "with the time that it had taken by then.\n");
}

/// Such as "120x lower" or "1.3x higher".
std::string format_change(Duration from, Duration to) {
  const double times = std::chrono::duration<double>(std::max(from, to)) / std::min(from, to);
  return fmt::format("{:.{}f}x {}", times, times < 10 ? 1 : 0, to <= from ? "lower" : "higher");
}

void print_comparison(std::span<const Result> results) {
  std::optional<std::chrono::duration<double>> idle_p99;
  Duration best_p99 = Duration::max();
  std::int64_t most_heavy = 0;
  for (const Result& result : results) {
    if (result.role == Role::idle) idle_p99 = result.light.p99;
    if (result.role != Role::baseline) continue;
    best_p99 = std::min(best_p99, result.light.p99);
    most_heavy = std::max(most_heavy, result.heavy.finished);
  }
  fmt::print("\nAgainst the best baseline on each count:\n");
  for (const Result& result : results) {
    if (result.role != Role::contender) continue;
    const std::string heavy = most_heavy == 0
                                  ? "and the baseline finished no heavy query"
                                  : fmt::format("with {}% as many heavy queries finished",
                                                100 * result.heavy.finished / most_heavy);
    const std::string idle =
        idle_p99 ? fmt::format(" ({:.1f}x idle)", result.light.p99 / *idle_p99) : "";
    fmt::print("  {}: light p99 is {}{}, {}.\n", result.name,
               format_change(best_p99, result.light.p99), idle, heavy);
  }
}

}  // namespace

std::string format_time(Duration time) {
  const double milliseconds = std::chrono::duration<double, std::milli>(time).count();
  return fmt::format("{:.{}f} ms", milliseconds, milliseconds < 10 ? 2 : 0);
}

void show_progress(Duration elapsed, Duration length, std::size_t backlog) {
  constexpr int width = 20;
  const bool redraw = isatty(STDOUT_FILENO) != 0 && elapsed < length;
  if (!redraw && elapsed < length && elapsed % std::chrono::seconds(1) != Duration()) return;
  const std::string bar(static_cast<std::size_t>(width * elapsed / length), '#');
  fmt::print("  [{:{}}] {:5} queries running or waiting{}", bar, width, backlog,
             redraw ? '\r' : '\n');
  std::fflush(stdout);
}

void print_results(std::span<const Result> results) {
  print_table(results);
  print_comparison(results);
}

}  // namespace laneway::demo
