#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "laneway/config.h"
#include "laneway/detail/base/linkage.h"
#include "laneway/detail/base/machine.h"

namespace laneway {

LANEWAY_DEFINE Config self_tuning_config(std::optional<std::int64_t> processors) {
  if (!processors) processors = detail::processor_count();
  // Trying a limit of 1 would halve the work done, for as long as a long query takes.
  const AutoConcurrency automatic{.min = std::min<std::int64_t>(*processors, 2),
                                  .queue_per_slot = 4};
  return {
      // "short" and "new" together bound the heavy queries that can run before they are found out.
      .lanes = {{"short", {.max_concurrency = 3 * *processors}},
                {"long", {.max_concurrency = automatic, .gives_way = true}},
                {"new", {.max_concurrency = 5 * *processors}}},
      .laning = LearnedLaning{},
      .groups = {{"${USER}"}},
      .selectors = {{.user = "", .group = std::string(implicit_group)}, {.group = "${USER}"}},
      .order = Order::shortest,
      .refuse_late = true,
  };
}

}  // namespace laneway
