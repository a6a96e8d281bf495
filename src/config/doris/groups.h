#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "laneway/config.h"
#include "laneway/config/doris.h"

namespace laneway::detail {

/// The weight of a group that sets no `cpu_share`.
inline constexpr std::int64_t default_cpu_share = 1024;

/// Whether there is a group of this name in any compute group.
bool has_group_named(const DorisCatalog& catalog, const std::string& name);

/// The full names of a config's groups, but for templates.
absl::flat_hash_set<std::string> declared_group_names(const Config& config);

/// Adds the groups that apply on `backend`, or all of them, and the users' defaults as selectors.
void add_doris_groups(const DorisCatalog& catalog, const std::optional<std::string>& backend,
                      Config& config);

}  // namespace laneway::detail
