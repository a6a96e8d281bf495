#include "postgres/worker/widths.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string_view>

#include "postgres/server.h"
#include "postgres/settings.h"

namespace laneway::postgres {

bool Widths::is_backlogged() const {
  const auto many = static_cast<std::size_t>(std::max(max_parallel_workers, 1));
  return *settings.config_file == '\0' && scheduler_.waiting(many).size() == many;
}

Query Widths::narrowed(Query query) {
  if (query.slots == 1) return query;
  const absl::StatusOr<Classification> path = scheduler_.classify(query);
  if (!path.ok()) return query;
  // Automatic limits move.
  if (const TimePoint now = scheduler_.now(); now >= stale_at_) {
    limits_ = scheduler_.snapshot();
    stale_at_ = now + std::chrono::seconds(1);
  }
  const auto fit = [&](const LimitSnapshot* limit) {
    const std::int64_t slots =
        limit != nullptr ? limit->limit.max_concurrency.amount().value_or(0) : 0;
    if (slots > 0 && slots < query.slots) query.slots = static_cast<int>(slots);
  };
  fit(&limits_.total);
  fit(limits_.lane(path->lane));
  for (std::string_view name = path->declared_group;; name = name.substr(0, name.rfind('.'))) {
    if (const LimitSnapshot* group = limits_.group(name)) {
      fit(group);
      for (const LimitSnapshot& lane : group->lanes) fit(lane.name == path->lane ? &lane : nullptr);
    }
    if (name.find('.') == std::string_view::npos) return query;
  }
}

}  // namespace laneway::postgres
