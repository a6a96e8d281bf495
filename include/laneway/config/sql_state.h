#pragma once

#include <optional>
#include <string>

#include "laneway/config.h"
#include "laneway/config/doris.h"
#include "laneway/config/drill.h"

namespace laneway {

/// What Drill and Doris statements have set, and the config that they are laid over.
struct SqlState {
  /// By default it bounds nothing, so that only the statements' bounds apply.
  Config base{.total = {.max_queue_size = unlimited, .queue_timeout = forever},
              .priority_ageing = strict_priority,
              .when_queue_full = WhenQueueFull::refuse};

  /// Each is unset until a statement of its dialect is run.
  std::optional<DrillOptions> drill{};
  std::optional<DorisCatalog> doris{};

  /// Whose queries Drill's queues count.
  Scope drill_scope = Scope::node;

  /// The Doris backend that this node is, as "host:port". Unset, every group applies.
  std::optional<std::string> backend{};

  friend bool operator==(const SqlState&, const SqlState&) = default;
};

/// `state.base`, with Drill's queues added as lanes and Doris's groups as groups.
Config to_config(const SqlState& state);

}  // namespace laneway
