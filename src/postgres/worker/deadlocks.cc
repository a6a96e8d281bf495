#include "postgres/worker/deadlocks.h"

#include <cstdint>
#include <set>
#include <span>

namespace laneway::postgres {

std::vector<pid_t> find_blockers(std::vector<pid_t> holders) {
  static MemoryContext scratch =
      AllocSetContextCreateInternal(TopMemoryContext, "laneway deadlocks", ALLOCSET_DEFAULT_SIZES);
  MemoryContext before = MemoryContextSwitchTo(scratch);
  std::set<pid_t> blockers;
  for (std::vector<pid_t>& unexplored = holders; !unexplored.empty();) {
    ArrayType* direct =
        DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(unexplored.back())));
    unexplored.pop_back();
    const auto count = static_cast<std::size_t>(ArrayGetNItems(ARR_NDIM(direct), ARR_DIMS(direct)));
    for (const pid_t pid :
         std::span(reinterpret_cast<std::int32_t*>(ARR_DATA_PTR(direct)), count)) {
      if (blockers.insert(pid).second) unexplored.push_back(pid);
    }
    MemoryContextReset(scratch);
  }
  MemoryContextSwitchTo(before);
  return {blockers.begin(), blockers.end()};
}

}  // namespace laneway::postgres
