#pragma once

#include <cstdint>
#include <set>

#include "laneway/config.h"
#include "laneway/slot.h"
#include "replay/trace.h"

// What rules, quotas and caps need of a log.
namespace laneway::replay {

/// What a config's rules, quotas and read rates go by. Run time is `Field::duration`.
std::set<Field> governed_fields(Config config);

/// Whether checkpoints can report this field.
bool has_use(const Trace& trace, Field field);

/// Whether it has `max_cpu` or `gives_way` anywhere.
bool shares_processors(Config config);

/// When a replayed query calls a checkpoint. It is as seldom as the config allows.
enum class Checkpoints : std::uint8_t {
  none,
  at_ends,
  /// At even steps of its duration.
  evenly,
  /// The same, and closer together at first, when a learned lane decides what it is.
  early,
};

Checkpoints checkpoints_for(const Trace& trace, const Config& config);

/// How much more of its duration a query does before its next checkpoint or its end.
Duration stride_after(const Row& row, Duration done, Checkpoints checkpoints);

/// What a query has used after `done` of its duration, if its use grows evenly.
Usage usage_after(const Row& row, Duration done);

}  // namespace laneway::replay
