#include "replay/log/estimates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "replay/log/row_reader.h"

namespace laneway::replay {
namespace {

// Gives each row of unknown duration the median run of those that ran and have the same key.
template <class KeyOf>
void estimate_by(KeyOf key_of, const std::vector<const Row*>& known, std::vector<Row*>& unknown) {
  if (unknown.empty()) return;
  absl::flat_hash_map<decltype(key_of(Row())), std::vector<const Row*>> runs_by_key;
  for (const Row* row : unknown) runs_by_key.try_emplace(key_of(*row));
  for (const Row* row : known) {
    const auto wanted = runs_by_key.find(key_of(*row));
    if (wanted != runs_by_key.end()) wanted->second.push_back(row);
  }
  for (auto& [key, runs] : runs_by_key) {
    std::ranges::nth_element(runs, runs.begin() + std::ssize(runs) / 2, {}, &Row::duration);
  }
  for (Row* row : unknown) {
    const std::vector<const Row*>& runs = runs_by_key[key_of(*row)];
    if (runs.empty()) continue;
    const Row& usual = *runs[runs.size() / 2];
    row->is_estimated = true;
    row->duration = usual.duration;
    row->cpu_time = usual.cpu_time;
    row->has_cpu_time = usual.has_cpu_time;
  }
  std::erase_if(unknown, [](const Row* row) { return row->duration != unknown_duration; });
}

auto kind_of(const Row& row) { return std::tuple(row.query_type, row.lane, row.group); }

auto likeness_of(const Row& row) {
  return std::tuple(kind_of(row), row.priority, std::ilogb(row.cost));
}

auto shape_of(const Row& row) {
  return std::pair(row.fingerprint, likeness_of(row.fingerprint == 0 ? row : Row()));
}

}  // namespace

absl::Status estimate_durations(Trace& trace) {
  std::vector<Row*> unknown;
  for (Row& row : trace.rows) {
    if (row.duration == unknown_duration) unknown.push_back(&row);
  }
  trace.estimated_rows = unknown.size();
  if (unknown.empty()) return absl::OkStatus();
  if (unknown.size() == trace.rows.size()) {
    return absl::InvalidArgumentError("every query was refused or has no duration");
  }

  std::vector<const Row*> known;
  known.reserve(trace.rows.size() - unknown.size());
  for (const Row& row : trace.rows) {
    if (row.duration != unknown_duration) known.push_back(&row);
  }
  estimate_by(shape_of, known, unknown);
  estimate_by(likeness_of, known, unknown);
  estimate_by(kind_of, known, unknown);
  estimate_by([](const Row& /*unused*/) { return 0; }, known, unknown);
  trace.notes.push_back(fmt::format(
      "Queries that were refused or have no duration: {}. They are kept, each with the usual "
      "(median) run time of its shape, or of the queries most like it if that shape never ran.",
      trace.estimated_rows));
  return absl::OkStatus();
}

}  // namespace laneway::replay
