#pragma once

#include <algorithm>
#include <numeric>

#include "laneway/detail/base/linkage.h"
#include "laneway/snapshot.h"

namespace laneway {
namespace detail {

inline const LimitSnapshot* find_by_name(const std::vector<LimitSnapshot>& limits,
                                         std::string_view name) {
  const auto found = std::partition_point(limits.begin(), limits.end(),
                                          [name](const auto& limit) { return limit.name < name; });
  return found != limits.end() && found->name == name ? &*found : nullptr;
}

}  // namespace detail

LANEWAY_DEFINE std::uint64_t RefusalCounts::total() const {
  return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
}

LANEWAY_DEFINE bool LimitSnapshot::queues() const {
  return limit.when_full == WhenFull::wait &&
         limit.max_queue_size.value_or(unlimited).amount() != 0 &&
         limit.queue_timeout.value_or(forever).duration() > Duration();
}

LANEWAY_DEFINE const LimitSnapshot* Snapshot::lane(std::string_view name) const {
  return detail::find_by_name(lanes, name);
}

LANEWAY_DEFINE const LimitSnapshot* Snapshot::group(std::string_view name) const {
  return detail::find_by_name(groups, name);
}

}  // namespace laneway
