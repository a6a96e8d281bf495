#pragma once

#include <algorithm>

#include "laneway/detail/learning/scale.h"
#include "laneway/detail/paths/limit_spec.h"
#include "laneway/detail/rules/watch.h"

namespace laneway::detail {

/// Adds what the checkpoints of a query in one of the learned lanes have to look out for. Unless
/// that is the long one, the query is on trial: it may stay only while it is quick.
inline void add_trial(Alerts& alerts, Length lane, bool has_overrun, const Scale& scale,
                      const LimitSpecs& specs) noexcept {
  alerts.duties.set(Duty::sample_cpu);
  if (lane == Length::lengthy) return;
  if (!has_overrun)
    alerts.at.cpu = std::min(alerts.at.cpu - 1, scale.allowance_in(lane).count()) + 1;
  if ((lane == Length::unknown || has_overrun) && !alerts.duties.has(Duty::give_way) &&
      specs.lane_for(Length::lengthy)->limit.gives_way) {
    alerts.duties.set(Duty::give_way);
    alerts.give_way_from = scale.leeway().count();
  }
}

}  // namespace laneway::detail
