#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "laneway/config.h"
#include "laneway/query.h"
#include "replay/trace.h"

namespace laneway::replay {

/// Whether the logged lane or group is where the logging system put a query, and not what the query
/// asked for.
bool is_chosen_by_system(const Trace& trace, Field field);

/// A trace's rows as queries for one config.
///
/// A live query cannot name a group that is made from a template, but a log can. Such a query is
/// steered there by a selector that is added for the purpose. A lane or group that the config lacks
/// is left out if the logging system chose it, since that was under another config.
///
/// The trace must outlive it. Not thread-safe.
class Queries {
 public:
  Queries(const Trace& trace, const Config& config);

  /// The config to give the queries to.
  [[nodiscard]] const Config& config() const { return config_; }
  /// It points into this and the trace.
  [[nodiscard]] Query of(const Row& row);

  /// The logged names that are left out.
  [[nodiscard]] const absl::flat_hash_set<TextId>& lacked_lanes() const { return lacked_lanes_; }
  [[nodiscard]] const absl::flat_hash_set<TextId>& lacked_groups() const { return lacked_groups_; }

 private:
  void place_lanes();
  void place_groups();
  std::span<const std::string_view> list_of(TextId id);

  const Trace& trace_;
  Config config_;
  absl::flat_hash_set<TextId> lacked_lanes_;
  absl::flat_hash_set<TextId> lacked_groups_;
  absl::flat_hash_map<TextId, std::string_view> template_groups_;
  absl::node_hash_map<TextId, std::vector<std::string_view>> lists_;
};

}  // namespace laneway::replay
