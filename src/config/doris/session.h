#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "config/sql/caller.h"
#include "config/sql/statement.h"
#include "laneway/config/doris.h"
#include "laneway/query.h"

namespace laneway {
class QueryScheduler;
}

namespace laneway::detail {

std::span<const std::string_view> doris_variable_names();

/// Sets or resets one of the caller's session variables, or just checks its name.
absl::Status run_doris_setting(const Setting& setting, const SqlCaller& caller);
/// The same for SET GLOBAL.
absl::Status run_doris_global(const Setting& setting, const SqlCaller& caller,
                              DorisGlobals& globals);

/// A variable's value for a session.
std::string doris_variable(std::string_view name, const SqlSession& session,
                           const DorisGlobals& globals);

/// Gives the query the group, slots and bypass that the connection's variables call for.
void apply_doris_session(const SqlConnection& connection,
                         const std::optional<DorisCatalog>& catalog, bool normal_is_missing,
                         const QueryScheduler& scheduler, Query& query);

}  // namespace laneway::detail
