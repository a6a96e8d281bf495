#pragma once

// Needs the library laneway::config.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "laneway/config/doris.h"

namespace laneway {

/// The groups that apply on the backend at this "host:port", sorted by name: those with no tag, and
/// those that share a tag with it. Of two with one name, the one FOR its location wins. A backend
/// that the catalog does not list has the default location and no tags.
std::vector<DorisGroupKey> groups_on_backend(const DorisCatalog& catalog, std::string_view address);

/// Where a table's replicas in one location can go.
struct ReplicaPlacement {
  std::string location{};
  std::int64_t replicas = 0;
  /// Every backend in that location, sorted. Each may hold one replica of a tablet.
  std::vector<std::string> backends{};

  /// The replicas that no backend is left for.
  [[nodiscard]] std::int64_t shortfall() const {
    return std::max<std::int64_t>(0, replicas - std::ssize(backends));
  }

  friend bool operator==(const ReplicaPlacement&, const ReplicaPlacement&) = default;
};

/// One entry for each location that the table asks for, or `NotFound` if it asked for none.
absl::StatusOr<std::vector<ReplicaPlacement>> place_replicas(const DorisCatalog& catalog,
                                                             std::string_view table);

}  // namespace laneway
