#include "replay/governing.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <variant>

#include "config/config_parts.h"

namespace laneway::replay {

std::set<Field> governed_fields(Config config) {
  std::set<Field> needed;
  detail::for_each_limit(config, [&](const Limit& limit) {
    for (const Rule& rule : limit.rules) {
      if (rule.run_time) needed.insert(Field::duration);
      if (rule.cpu_time) needed.insert(Field::cpu_time);
      if (rule.rows) needed.insert(Field::rows);
      if (rule.bytes) needed.insert(Field::bytes);
      if (rule.memory) needed.insert(Field::memory);
    }
    if (limit.quota && limit.quota->cpu_time) needed.insert(Field::cpu_time);
    if ((limit.quota && limit.quota->bytes) || limit.max_read_rate) needed.insert(Field::bytes);
  });
  return needed;
}

bool has_use(const Trace& trace, Field field) {
  return trace.has(field) || (field == Field::memory && trace.has(Field::used_memory)) ||
         (field == Field::cpu_time && trace.machine);
}

bool shares_processors(Config config) {
  bool found = false;
  detail::for_each_limit(
      config, [&](const Limit& limit) { found = found || limit.max_cpu || limit.gives_way; });
  return found;
}

Checkpoints checkpoints_for(const Trace& trace, const Config& config) {
  const std::set<Field> needed = governed_fields(config);
  const auto is_logged = [&](Field field) {
    return field != Field::duration && has_use(trace, field);
  };
  if (!trace.machine) {
    if (needed.empty()) return Checkpoints::none;
    return std::ranges::any_of(needed, is_logged) ? Checkpoints::evenly : Checkpoints::at_ends;
  }
  if (std::holds_alternative<LearnedLaning>(config.laning)) return Checkpoints::early;
  bool has_cap = false;
  Config copy = config;
  detail::for_each_limit(copy, [&](const Limit& limit) { has_cap = has_cap || limit.max_cpu; });
  return has_cap || std::ranges::any_of(needed, is_logged) ? Checkpoints::evenly
                                                           : Checkpoints::at_ends;
}

Duration stride_after(const Row& row, Duration done, Checkpoints checkpoints) {
  constexpr int steps = 32;
  constexpr Duration closest_early = std::chrono::microseconds(250);
  const Duration left = row.duration - done;
  if (checkpoints < Checkpoints::evenly) return left;
  const Duration even = (row.duration + Duration(steps - 1)) / steps;
  if (checkpoints == Checkpoints::evenly) return std::min(even, left);
  return std::min(std::max(std::min(even, done / 2), closest_early), left);
}

Usage usage_after(const Row& row, Duration done) {
  const auto part_of = [&](std::int64_t whole) {
    if (done >= row.duration) return whole;
    return static_cast<std::int64_t>(static_cast<long double>(whole) * done.count() /
                                     row.duration.count());
  };
  // The CPU time is always given, or the scheduler would measure the replay's own.
  return {
      .rows = part_of(row.rows),
      .bytes = Bytes(part_of(row.bytes.count())),
      .memory = Bytes(part_of((row.used_memory > Bytes() ? row.used_memory : row.memory).count())),
      .cpu_time = Duration(part_of(row.cpu_time.count()))};
}

}  // namespace laneway::replay
