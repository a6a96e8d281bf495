#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laneway/config/doris.h"

namespace laneway::detail {

using DorisGroupEntry = decltype(DorisCatalog::groups)::value_type;

/// `normal`, as a new cluster or compute group has it.
const DorisGroupEntry& new_normal_group(DorisEdition edition);

/// It has one name where storage is apart from computing, and another where it is not.
inline bool is_default_compute_group(std::string_view name) {
  return name == doris_default_location || name == "default_compute_group";
}

/// The location that the group is confined to, or "" if there is none.
std::string_view location_of(const DorisCatalog& catalog, const DorisGroupEntry& group);

/// Whether the group is sent to the backend.
bool reaches(const DorisCatalog& catalog, const DorisGroupEntry& group,
             const DorisBackend& backend);

/// The backend's `normal`. Null if that has tags and the backend has none of them.
const DorisGroupEntry* normal_on(const DorisCatalog& catalog, const DorisBackend& backend);

/// The groups that a node's scheduler has, one for each name and sorted by it. A front end, which
/// has no `address`, has them all; of those that share a name it takes the first.
std::vector<const DorisGroupEntry*> groups_on_node(const DorisCatalog& catalog,
                                                   const std::optional<std::string>& address);

}  // namespace laneway::detail
