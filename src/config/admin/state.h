#pragma once

#include "config/drill/queues.h"
#include "laneway/config/sql_state.h"

namespace laneway::detail {

/// A state's config, and what a connection needs to know to follow its own settings under it.
struct SqlConfig {
  Config config{};
  std::optional<DrillQueues> queues{};
  /// No Doris statement has been run yet, so a session that asks for `normal` asks for the default.
  bool normal_is_missing = false;
};

SqlConfig make_sql_config(const SqlState& state, DrillLanes lanes);

}  // namespace laneway::detail
