#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "engine.h"

namespace laneway::test {

enum class Shapes : std::uint8_t { none, one, never_repeating };

/// Tasks, in order of arrival.
struct Script {
  /// Adds `count` like `task`, one every `gap`.
  Script& add(Task task, std::int64_t count, double gap = 0, Shapes shapes = Shapes::one) {
    for (std::int64_t i = 0; i < count; ++i, task.arrives += gap) {
      if (shapes != Shapes::one)
        task.fingerprint = shapes == Shapes::none ? 0 : 1000 + tasks.size();
      tasks.push_back(task);
    }
    std::stable_sort(tasks.begin(), tasks.end(),
                     [](const Task& a, const Task& b) { return a.arrives < b.arrives; });
    return *this;
  }

  void run(const Engine& engine = {}, double end = 1e6) { report = engine.run(rig, tasks, end); }

  /// Of those with this much work that arrived from `since` on.
  [[nodiscard]] std::int64_t count(Fate::Kind kind, double work, double since = 0) const {
    std::int64_t found = 0;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      found += tasks[i].work == work && tasks[i].arrives >= since && report.fates[i].kind == kind
                   ? 1
                   : 0;
    }
    return found;
  }

  [[nodiscard]] double slowest(double work, double since = 0) const {
    double most = 0;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (tasks[i].work == work && tasks[i].arrives >= since)
        most = std::max(most, report.fates[i].latency);
    }
    return most;
  }

  /// The useful work of those with this much that arrived from `since` on, for each second and
  /// processor until `end`.
  [[nodiscard]] double busy_with(double work, double since, double end) const {
    double sum = 0;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (tasks[i].work == work && tasks[i].arrives >= since) sum += report.fates[i].useful_work;
    }
    return sum / (end - since) / static_cast<double>(processors());
  }

  [[nodiscard]] std::string lane_of(std::uint64_t fingerprint) const {
    return rig->classify({.fingerprint = fingerprint})->lane;
  }

  [[nodiscard]] std::int64_t long_limit() const {
    return *rig->snapshot().lane("long")->limit.max_concurrency.amount();
  }

  Rig rig{self_tuning_config(processors())};
  std::vector<Task> tasks{};
  Engine::Report report{};
};

}  // namespace laneway::test
