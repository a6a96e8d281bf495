#include "replay/recommend/parts.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <queue>
#include <vector>

#include "replay/outcome.h"

namespace laneway::replay {

Trace part_of(const Trace& trace, std::size_t first, std::size_t end) {
  Trace part{.rows = {trace.rows.data() + first, trace.rows.data() + end},
             .texts = trace.texts,
             .machine = trace.machine,
             .format = trace.format,
             .columns = trace.columns};
  for (Row& row : part.rows) row.arrival -= trace.rows[first].arrival;
  return part;
}

Trace busiest_part_of(const Trace& trace, std::size_t size) {
  const std::vector<Row>& rows = trace.rows;
  size = std::min(size, rows.size());
  std::size_t best_end = size;
  double best_load = 0;
  Seconds work{};
  for (std::size_t end = 1; end <= rows.size(); ++end) {
    work += rows[end - 1].duration;
    if (end < size) continue;
    const double load = work / (rows[end - 1].arrival - rows[end - size].arrival + Duration(1));
    if (load > best_load) {
      best_load = load;
      best_end = end;
    }
    work -= rows[end - size].duration;
  }
  return part_of(trace, best_end - size, best_end);
}

std::size_t fair_cut(const Trace& trace, std::int64_t slots) {
  std::priority_queue<Seconds, std::vector<Seconds>, std::greater<>> ends;
  std::vector<std::size_t> waiters;
  for (std::size_t i = 0; i < trace.rows.size(); ++i) {
    Seconds start = trace.rows[i].arrival;
    if (std::ssize(ends) == slots) {
      if (ends.top() > start) waiters.push_back(i);
      start = std::max(start, ends.top());
      ends.pop();
    }
    ends.emplace(start + trace.rows[i].duration);
  }
  const std::size_t size = trace.rows.size();
  const std::size_t cut = waiters.empty() ? size / 2 : waiters[waiters.size() / 2];
  return std::clamp(cut, size / 8, size - size / 8);
}

double lasting_overload(const Trace& trace, std::int64_t slots) {
  constexpr std::size_t periods = 5;
  constexpr double least_overload = 1.02;
  // A batch that arrives within a few run times is a burst, which a queue can take.
  constexpr double least_runs_in_span = 20;
  const Seconds span = trace.rows.back().arrival;
  Seconds work{};
  std::array<Seconds, periods> slot_time{};
  std::array<Seconds, periods> cpu_time{};
  for (const Row& row : trace.rows) work += row.duration;
  if (span <= least_runs_in_span * work / static_cast<double>(trace.rows.size())) return 0;
  for (const Row& row : trace.rows) {
    const auto period =
        std::min(static_cast<std::size_t>(row.arrival / span * periods), periods - 1);
    if (!row.bypasses) slot_time[period] += Seconds(row.duration) * row.slots;
    cpu_time[period] += row.cpu_time;
  }
  std::array<double, periods> loads{};
  for (std::size_t i = 0; i < periods; ++i) {
    const Seconds need =
        std::max(slot_time[i] / static_cast<double>(slots),
                 trace.machine ? cpu_time[i] / trace.machine->capacity : Seconds());
    loads[i] = need / span * periods;
  }
  std::ranges::sort(loads);
  const double mean = std::accumulate(loads.begin(), loads.end(), 0.0) / periods;
  return std::min(loads[1], mean) > least_overload ? mean : 0;
}

}  // namespace laneway::replay
