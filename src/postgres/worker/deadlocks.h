#pragma once

#include <vector>

#include "postgres/server.h"

namespace laneway::postgres {

/// The processes that keep any of `holders` waiting for a lock, directly or through others, sorted.
/// One of them that is queued may be waiting for that very holder's slot, which PostgreSQL's own
/// deadlock detector cannot see.
std::vector<pid_t> find_blockers(std::vector<pid_t> holders);

}  // namespace laneway::postgres
