#pragma once

#include <cstddef>
#include <cstdint>

#include "replay/trace.h"

// Stretches of a trace, and how heavy they are.
namespace laneway::replay {

/// The rows from `first` up to `end`, as a trace of their own.
Trace part_of(const Trace& trace, std::size_t first, std::size_t end);

/// The stretch of at most `size` rows that asks for most run time a second.
Trace busiest_part_of(const Trace& trace, std::size_t size);

/// Where to cut a trace so that both parts have some of its queueing, which often comes in a few
/// bursts. It goes by a first-come queue with this many slots.
std::size_t fair_cut(const Trace& trace, std::int64_t slots);

/// How many times what these slots and its machine can do the trace asks for, if it asks for more
/// nearly throughout. Zero otherwise.
double lasting_overload(const Trace& trace, std::int64_t slots);

}  // namespace laneway::replay
