#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "laneway/detail/learning/learner.h"
#include "laneway/detail/paths/resolver.h"
#include "laneway/detail/paths/selectors.h"
#include "laneway/detail/paths/strategies.h"

namespace laneway::detail {

/// One more than a lane's index in its config.
enum class LaneNumber : std::uint16_t { none = 0, unknown = 0xffff };

/// Where a plan sends a query. It points into both.
struct Destination {
  /// Set if its lane or its group is not in the plan.
  [[nodiscard]] std::optional<Rejection> fault() const noexcept {
    if (lane == LaneNumber::unknown)
      return Rejection(Reason::unknown_lane, LimitKind::lane, lane_name);
    if (group == nullptr) return Rejection(Reason::unknown_group, LimitKind::group, group_name);
    return std::nullopt;
  }

  int priority = 0;
  LaneNumber lane = LaneNumber::none;
  /// What the query or a host's strategy called it, if either did.
  std::string_view lane_name;
  /// Null if it is unknown.
  const LimitSpec* group = nullptr;
  /// With a template's variables filled in.
  std::string_view group_name;
  std::optional<std::size_t> selector;
  bool has_long_value = false;

  std::string lane_text;
  NameBuffer group_text;
};

/// A valid config, prepared outside the lock. Immutable, so any thread may read it.
class Plan {
 public:
  /// What was learned under the plan before is kept, if that fits.
  Plan(Config valid_config, const HostSettings& host, std::shared_ptr<Learner> learned)
      : config(std::move(valid_config)),
        limits(Resolver(config, host).run()),
        selectors(config.selectors) {
    lanes_.push_back(nullptr);
    for (const Lane& lane : config.lanes) {
      lane_numbers_.emplace(lane.name, static_cast<LaneNumber>(lanes_.size()));
      lanes_.push_back(limits->lanes.at(lane.name).get());
    }
    std::visit([this](const auto& laning) { prepare(laning); }, config.laning);
    is_self_contained &= std::holds_alternative<ManualPrioritization>(config.prioritization) &&
                         !selectors.reads_more();
    if (limits->learns) {
      const auto shapes = static_cast<std::size_t>(config.max_shapes);
      const bool fits = learned && learned->most_shapes == shapes;
      learner = fits ? std::move(learned) : std::make_shared<Learner>(shapes);
    }
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  /// Null for none, or for one that is unknown.
  [[nodiscard]] const LimitSpec* lane(LaneNumber number) const noexcept {
    return number != LaneNumber::unknown ? lanes_[static_cast<std::size_t>(number)] : nullptr;
  }

  /// For a plan that `is_self_contained`, or after its strategies have had their say.
  [[nodiscard]] LaneNumber lane_for(std::string_view name, const Query& query,
                                    int priority) const noexcept {
    if (!name.empty()) {
      const LaneNumber named = number_of(name);
      if (named != LaneNumber::unknown || config.unknown_lane == UnknownLane::reject) return named;
    }
    if (lanes_by_length_[0] != LaneNumber::none) {
      return lanes_by_length_[static_cast<std::size_t>(learner->length_of(query.fingerprint))];
    }
    return query.cost >= heavy_cost ? heavy_lane_ : light_lanes_[priority < 0 ? 1 : 0];
  }

  /// Decides the priority and the lane. May run host code.
  void apply_strategies(const Query& query, const Clock* clock, Destination& to) const {
    to.priority = priority_of(query, config.prioritization, clock);
    to.lane_name = query.lane;
    if (query.lane.empty() || (config.unknown_lane == UnknownLane::classify &&
                               number_of(query.lane) == LaneNumber::unknown)) {
      if (const auto* weighted = std::get_if<WeightedLaning>(&config.laning)) {
        to.lane_name = weighted_lane(query, *weighted, clock);
      } else if (const auto* custom = std::get_if<CustomLaning>(&config.laning)) {
        to.lane_name = to.lane_text = (*custom)(query, to.priority);
      }
    }
    to.lane = lane_for(to.lane_name, query, to.priority);
  }

  /// Decides the group. May run host code.
  void apply_selectors(const Query& query, Destination& to) const {
    Captures captures;
    to.group_name = query.group;
    if (query.group.empty()) {
      to.selector = selectors.first_match(query, captures);
      if (to.selector) {
        to.group_name = config.selectors[*to.selector].group;
      } else if (config.default_group) {
        to.group_name = *config.default_group;
      }
    }
    const auto found = limits->groups.find(to.group_name);
    if (found == limits->groups.end() || (found->second->is_template && !to.selector)) return;
    to.group = found->second.get();
    if (!to.group->is_template) return;
    to.has_long_value = !fill_in(to.group_name, captures, to.group_text);
    to.group_name = {to.group_text.data(), to.group_text.size()};
  }

  void apply_all(const Query& query, const Clock* clock, Destination& to) const {
    apply_strategies(query, clock, to);
    apply_selectors(query, to);
  }

  const Config config;
  const std::shared_ptr<const LimitSpecs> limits;
  const Selectors selectors;
  /// Null unless the config learns. This one is not immutable.
  std::shared_ptr<Learner> learner;
  /// Its strategies need no host code, and its selectors no more than a user and a source.
  bool is_self_contained = true;
  /// Below this, a query's cost has no say in its lane. No cost is at or above NaN.
  double heavy_cost = std::numeric_limits<double>::quiet_NaN();
  /// Tells it from the scheduler's other plans. Set before the plan is shared.
  std::uint32_t version = 0;

 private:
  [[nodiscard]] LaneNumber number_of(std::string_view name) const noexcept {
    const auto found = lane_numbers_.find(name);
    return found != lane_numbers_.end() ? found->second : LaneNumber::unknown;
  }

  void prepare(const ManualLaning& /*laning*/) {}
  void prepare(const WeightedLaning& /*laning*/) { is_self_contained = false; }
  void prepare(const CustomLaning& /*laning*/) { is_self_contained = false; }
  void prepare(const HiLoLaning& laning) { light_lanes_[1] = number_of(laning.low_lane); }

  void prepare(const CostLaning& laning) {
    heavy_cost = laning.threshold;
    heavy_lane_ = number_of(laning.large_lane);
    light_lanes_.fill(number_of(laning.small_lane));
  }

  void prepare(const LearnedLaning& laning) {
    lanes_by_length_ = {number_of(laning.new_lane), number_of(laning.short_lane),
                        number_of(laning.long_lane)};
  }

  /// For a priority that is not negative, and for one that is.
  std::array<LaneNumber, 2> light_lanes_{};
  LaneNumber heavy_lane_{};
  std::array<LaneNumber, 3> lanes_by_length_{};
  std::vector<const LimitSpec*> lanes_;
  absl::flat_hash_map<std::string_view, LaneNumber, NameHash, SameName> lane_numbers_;
};

}  // namespace laneway::detail
