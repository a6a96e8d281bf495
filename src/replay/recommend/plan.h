#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "laneway/config.h"
#include "replay/recommend/splits.h"

namespace laneway::replay {

/// The choices that make a recommended config.
struct Plan {
  /// `base` has the lanes and groups that queries ask for. Its queue has no bounds, unless
  /// `queue_per_slot` is set.
  [[nodiscard]] Config config(Config base) const;
  /// A sentence for each choice but the queue's.
  [[nodiscard]] std::vector<std::string> reasons() const;
  /// How many things it does beyond one queue.
  [[nodiscard]] int features() const;
  [[nodiscard]] std::int64_t heavy_slots() const;

  std::int64_t slots = 1;
  /// Null for none.
  const Split* split = nullptr;
  /// Of `slots`.
  Percent heavy_share = 97_percent;
  bool heavy_gives_way = false;
  bool is_shortest_first = false;
  bool shares_among_users = false;
  /// For lasting overload: how many may wait for each slot, in all and among the heavy queries.
  std::optional<std::int64_t> queue_per_slot{};
};

}  // namespace laneway::replay
