#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "laneway/detail/limits/node.h"
#include "laneway/detail/rules/watch.h"

namespace laneway::detail {

/// What the rules on a path say of one query. Passive.
struct Judgement {
  /// The first that has been broken and has yet to fire, if any. Until it has, `alerts` is unset.
  const Rule* broken = nullptr;
  const Node* limit = nullptr;
  std::uint64_t key = 0;
  Alerts alerts{};
};

/// Returns whether the rule is broken. If not, lowers an alert to the first value still to come.
inline bool is_broken(const Rule& rule, const Measures<std::int64_t>& used, Duration run_time,
                      Alerts& alerts) noexcept {
  const auto is_short = []<class Amount>(Amount amount, Amount needed, Amount& alert) {
    if (amount < needed) alert = std::min(alert, needed);
    return amount < needed;
  };
  if (rule.cpu_time) alerts.duties.set(Duty::measure_cpu);
  return !(
      (rule.run_time && is_short(run_time, rule.run_time->duration(), alerts.run_time)) ||
      (rule.cpu_time && is_short(used.cpu, rule.cpu_time->duration().count(), alerts.at.cpu)) ||
      (rule.rows && is_short(used.rows, *rule.rows, alerts.at.rows)) ||
      (rule.bytes && is_short(used.bytes, rule.bytes->count(), alerts.at.bytes)) ||
      (rule.memory && is_short(used.memory, rule.memory->count(), alerts.at.memory)));
}

/// Use is billed in steps that are small beside any quota or cap, and large beside a lock.
inline void add_billing_alerts(const Meters& meters, const Measures<std::int64_t>& used,
                               Alerts& alerts) noexcept {
  constexpr Duration step = std::chrono::milliseconds(1);
  const auto after = [](std::int64_t from, double units) {
    return from + static_cast<std::int64_t>(
                      std::clamp(units, 1.0, static_cast<double>(no_bound - from) / 2));
  };
  if (meters.cpu.is_on() || meters.cpu_cap.is_on()) {
    alerts.duties.set(Duty::measure_cpu);
    alerts.at.cpu = std::min(alerts.at.cpu, after(used.cpu, step.count()));
  }
  for (const Meter* meter : {&meters.bytes, &meters.read_cap}) {
    if (meter->is_on())
      alerts.at.bytes = std::min(alerts.at.bytes, after(used.bytes, meter->units_in(step)));
  }
}

/// `fired` is as in `Watch`.
inline Judgement judge(const Path& path, const Measures<std::int64_t>& used, Duration run_time,
                       std::span<const std::pair<std::uint64_t, std::uint64_t>> fired) noexcept {
  Judgement judgement;
  for (const Node* node : path.nodes) {
    const Limit& limit = node->limit();
    if (limit.gives_way) judgement.alerts.duties.set(Duty::give_way);
    if (node->spec->measures_cpu) judgement.alerts.duties.set(Duty::measure_cpu);
    if (node->meters) add_billing_alerts(*node->meters, used, judgement.alerts);
    for (std::size_t index = 0; index < limit.rules.size(); ++index) {
      const Rule& rule = limit.rules[index];
      const std::uint64_t key = rule.name.empty() ? index : NameHash()(rule.name);
      if (std::find(fired.begin(), fired.end(), std::pair(node->serial, key)) == fired.end() &&
          is_broken(rule, used, run_time, judgement.alerts)) {
        return {&rule, node, key};
      }
    }
  }
  return judgement;
}

}  // namespace laneway::detail
