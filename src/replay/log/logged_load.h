#pragma once

#include <cstdint>

#include "replay/trace.h"

namespace laneway::replay {

/// Turns each logged duration into what the query would have taken on an idle machine, given that
/// the log's queries shared `processors`. One with no CPU time is taken to have computed on one
/// thread throughout. Rows may be in any order, and those of unknown duration are left alone.
///
/// Returns the share of the processors that the queries got when they wanted them all. It is under
/// 1 where the log shows that other work took the rest.
double take_out_logged_load(Trace& trace, std::int64_t processors);

}  // namespace laneway::replay
