#pragma once

#include <atomic>

#include "postgres/server.h"

// PostgreSQL has no hook inside a running plan, so its scans are wrapped. While the worker has told
// a statement to give way, they let any other process that is ready run first.
namespace laneway::postgres {

/// Until the next call, scans give way while this is set. Null means that they never do.
void give_way_while(const std::atomic<bool>* is_wanted);

/// Call as the executor is about to run a plan.
void wrap_scans(QueryDesc& query);

}  // namespace laneway::postgres
