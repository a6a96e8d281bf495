#pragma once

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "laneway/detail/base/linkage.h"
#include "laneway/detail/base/machine.h"
#include "laneway/limit.h"

namespace laneway {

LANEWAY_DEFINE RatioGrants ratio_grants(Bytes memory, const RatioSplit& split) {
  const double units =
      split.ratio * static_cast<double>(split.large_slots) + static_cast<double>(split.small_slots);
  if (!(units > 0)) return {};
  const double available = std::round(static_cast<double>(memory.count()) * (1 - split.reserve));
  const double unit = available / units;
  return {.small = {Bytes(std::llround(unit))}, .large = {Bytes(std::llround(unit * split.ratio))}};
}

LANEWAY_DEFINE Bytes detect_memory_size() {
  const Bytes machine(std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  return std::min(machine, detail::cgroup_memory_limit().value_or(machine));
}

}  // namespace laneway
