#pragma once

#include <sqlite3.h>

#include <cstdint>

namespace laneway::sql_server {

/// The most bytes that one call of a function may have to compare or repeat.
inline constexpr std::int64_t max_call_work = std::int64_t{128} << 20U;

/// Nothing can interrupt a call of a function, and for some, such as `ltrim`, the time grows with
/// the product of the arguments' lengths. This puts a guard in front of each of those, which
/// refuses a call past `max_call_work` and tells the `WorkMeter` of the others. Returns SQLite's
/// code.
int guard_slow_functions(sqlite3* connection);

}  // namespace laneway::sql_server
