#pragma once

#include <string_view>

#include "laneway/config/sql_state.h"
#include "laneway/config/statement.h"
#include "laneway/snapshot.h"

namespace laneway::detail {

/// The catalog's groups in order of creation and then, with no id, those of the host's config.
/// `like` is an SQL pattern for their names.
SqlResult show_workload_groups(const SqlState& state, const Snapshot& snapshot,
                               std::string_view like);

}  // namespace laneway::detail
