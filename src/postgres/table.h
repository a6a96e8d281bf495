#pragma once

#include "postgres/server.h"

// The rows of a view, on their way from the worker to a backend. Each cell is a mark, its text and
// a zero byte. A row starts with a cell of its own that has the OID of its owner, whom it is shown
// to as well as to those who may read all statistics.
namespace laneway::postgres {

inline constexpr char null_mark = 'N';
inline constexpr char value_mark = 'V';
inline constexpr char row_end = '\n';

inline constexpr Oid owned_by_everyone = InvalidOid;
inline constexpr Oid owned_by_monitors = ROLE_PG_READ_ALL_STATS;

}  // namespace laneway::postgres
