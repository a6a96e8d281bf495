#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "config/notes.h"
#include "config/sql/statement.h"
#include "laneway/config.h"
#include "laneway/config/doris.h"
#include "laneway/config/statement.h"

// Workload policies as rules.
namespace laneway::detail {

/// The conditions and actions of a CREATE. If they make no rule, a note says why.
absl::StatusOr<DorisPolicy> read_doris_policy(const PolicyStatement& statement, Notes& notes);

/// Adds the rules of the enabled policies to the total, and to those groups that the config has.
void add_doris_policies(const DorisCatalog& catalog, Config& config);

/// In order of creation.
SqlResult show_workload_policies(const std::optional<DorisCatalog>& catalog);

}  // namespace laneway::detail
