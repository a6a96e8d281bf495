#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "laneway/config.h"
#include "laneway/detail/base/hash.h"
#include "laneway/detail/learning/sample.h"
#include "laneway/detail/limits/credit.h"

namespace laneway::detail {

/// What makes a path need work on each admission, beyond counting.
enum class Trait : std::uint8_t {
  cost_budget,
  memory_grant,
  guarantee,
  reserve,
  leased,
  metered,   ///< By a rate, a quota or a cap.
  governed,  ///< Its queries' checkpoints or run times matter.
};

/// A limit as a config declares it, with percentages and defaults resolved. Immutable, and free of
/// host code.
struct LimitSpec {
  /// A group's full name. A lane within a group has the lane's.
  std::string name{};
  Limit limit{.max_queue_size = unlimited, .queue_timeout = forever};
  /// False if it can neither stop a query from starting nor give one a claim to start.
  bool has_bounds = false;
  Flags<Trait> traits{};
  /// Set for the lanes of a `LearnedLaning`.
  std::optional<Length> length{};

  /// For the total; see `Options::measure_cpu_time`.
  bool measures_cpu = false;

  // For groups.
  double weight = 1;
  std::map<std::string, std::string> attributes{};
  std::map<std::string, std::shared_ptr<const LimitSpec>, std::less<>> lanes{};
  bool is_template = false;
  /// The slots that the reserves below it add up to.
  std::int64_t reserved_below = 0;
  /// Null for a child of the total. Valid only as long as its `LimitSpecs`.
  const LimitSpec* parent = nullptr;
};

/// All the limits of one config.
struct LimitSpecs {
  using ByName =
      absl::flat_hash_map<std::string_view, std::shared_ptr<const LimitSpec>, NameHash, SameName>;

  /// Null unless the laning is learned.
  [[nodiscard]] const LimitSpec* lane_for(Length length) const noexcept {
    return learned_lanes[static_cast<std::size_t>(length)];
  }

  std::shared_ptr<const LimitSpec> total;
  ByName lanes;
  ByName groups;
  std::array<const LimitSpec*, 3> learned_lanes{};
  /// The total, lanes and groups whose concurrency is automatic.
  std::vector<std::pair<LimitKind, const LimitSpec*>> automatic;

  CostScale cost_scale;
  std::int64_t most_instances = 0;
  bool has_templates = false;
  bool has_overcommit = false;
  bool learns = false;
  bool has_governed = false;
  bool has_rules_on_time = false;
  /// Zero unless learning or a cap needs it.
  std::int64_t processors = 0;
};

}  // namespace laneway::detail
