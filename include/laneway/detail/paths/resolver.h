#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "laneway/detail/base/machine.h"
#include "laneway/detail/paths/limit_spec.h"
#include "laneway/detail/paths/name_template.h"
#include "laneway/detail/paths/resolve.h"

namespace laneway::detail {

/// What the `Options` add to every config.
struct HostSettings {
  bool is_observed = false;
  bool measures_cpu = false;
  std::optional<std::int64_t> processors{};
};

/// Flattens the limits of a valid config, turning percentages into amounts.
class Resolver {
 public:
  explicit Resolver(const Config& config, const HostSettings& host = {})
      : config_(config), host_(host), memory_size_(config.memory_size) {}

  std::shared_ptr<const LimitSpecs> run() && {
    Limit limit = config_.total;
    limit.max_queue_size = limit.max_queue_size.value_or(default_total_queue_size);
    limit.queue_timeout = limit.queue_timeout.value_or(default_total_queue_timeout);
    const auto* laning = std::get_if<LearnedLaning>(&config_.laning);
    specs_.learns = laning != nullptr || config_.order == Order::shortest || config_.refuse_late;
    specs_.has_rules_on_time = laning != nullptr;
    const Spec total = resolve(LimitKind::total, "", limit, std::nullopt);
    total->has_bounds = true;
    specs_.total = total;

    const Slots slots = limit.max_concurrency.amount();
    for (const Lane& lane : config_.lanes) {
      const Spec spec = resolve(LimitKind::lane, lane.name, lane.limit, slots);
      if (laning != nullptr) give_role(*spec, *laning);
      add_reserves(*spec, *total);
      specs_.lanes.emplace(spec->name, spec);
    }
    add_groups(config_.groups, *total, slots);
    if (defaults_to_implicit_group(config_)) {
      add_groups({{.name = std::string(implicit_group)}}, *total, slots);
    }
    // Checkpoints tell the learner and the observer what a query has used.
    if (specs_.learns || host_.is_observed || host_.measures_cpu) {
      total->traits.set(Trait::governed);
      specs_.has_governed = true;
    }
    total->measures_cpu = host_.measures_cpu;
    specs_.cost_scale = CostScale(largest_cost_budget_);
    specs_.most_instances = config_.max_template_groups;
    return std::make_shared<LimitSpecs>(std::move(specs_));
  }

 private:
  using Slots = std::optional<std::int64_t>;
  using Spec = std::shared_ptr<LimitSpec>;

  void give_role(LimitSpec& lane, const LearnedLaning& laning) {
    const std::array names{&laning.new_lane, &laning.short_lane, &laning.long_lane};
    for (std::size_t length = 0; length < names.size(); ++length) {
      if (*names[length] != lane.name) continue;
      lane.length = static_cast<Length>(length);
      specs_.learned_lanes[length] = &lane;
    }
  }

  Spec resolve(LimitKind kind, std::string name, Limit limit, Slots enclosing) {
    if (limit.max_concurrency.percent()) {
      limit.max_concurrency = *enclosed_slots(limit.max_concurrency, enclosing);
    }
    if (const std::optional<Percent> share = limit.max_memory.percent()) {
      if (!memory_size_) memory_size_ = detect_memory_size();
      limit.max_memory = Bytes(share->floor_of(memory_size_->count()));
    }
    limit.max_queue_size = limit.max_queue_size.value_or(unlimited);
    limit.queue_timeout = limit.queue_timeout.value_or(forever);

    largest_cost_budget_ = std::max(largest_cost_budget_, limit.max_cost.amount().value_or(0));
    specs_.has_overcommit |= limit.memory_overcommit;
    specs_.learns |= limit.max_concurrency.automatic().has_value();
    for (const Rule& rule : limit.rules) specs_.has_rules_on_time |= rule.run_time.has_value();
    if ((specs_.learns || limit.max_cpu) && specs_.processors == 0) {
      specs_.processors = host_.processors ? *host_.processors : processor_count();
    }

    Spec spec = std::make_shared<LimitSpec>(LimitSpec{.name = std::move(name), .limit = limit});
    if (limit.max_concurrency.automatic() && kind != LimitKind::lane_in_group) {
      specs_.automatic.emplace_back(kind, spec.get());
    }
    spec->traits.set(Trait::cost_budget, !limit.max_cost.is_unlimited());
    spec->traits.set(Trait::memory_grant,
                     !std::holds_alternative<RequestedGrant>(limit.memory_grant));
    spec->traits.set(Trait::guarantee, limit.guarantee.slots > 0);
    const bool is_billed = limit.max_cpu || limit.max_read_rate ||
                           (limit.quota && (limit.quota->cpu_time || limit.quota->bytes));
    spec->traits.set(Trait::metered, is_billed || limit.rate || limit.quota);
    spec->traits.set(Trait::governed, is_billed || limit.gives_way || !limit.rules.empty());
    specs_.has_governed |= spec->traits.has(Trait::governed);
    spec->traits.set(Trait::leased, limit.scope == Scope::cluster);
    spec->has_bounds = !limit.max_concurrency.is_unlimited() || !limit.max_memory.is_unlimited() ||
                       !limit.max_cost.is_unlimited() || limit.guarantee.slots > 0 ||
                       spec->traits.has(Trait::metered);
    return spec;
  }

  static void add_reserves(const LimitSpec& child, LimitSpec& parent) {
    const Guarantee& guarantee = child.limit.guarantee;
    parent.reserved_below +=
        std::max(guarantee.reserved ? guarantee.slots : 0, child.reserved_below);
    parent.traits.set(Trait::reserve, parent.reserved_below > 0);
  }

  void add_groups(const std::vector<WorkloadGroup>& groups, LimitSpec& parent, Slots enclosing) {
    const bool is_top = &parent == specs_.total.get();
    for (const WorkloadGroup& group : groups) {
      const Spec spec =
          resolve(LimitKind::group, is_top ? group.name : parent.name + "." + group.name,
                  group.limit, enclosing);
      spec->weight = group.weight;
      spec->attributes = group.attributes;
      spec->is_template = is_template(spec->name);
      spec->parent = is_top ? nullptr : &parent;
      const Slots slots = enclosed_slots(group.limit.max_concurrency, enclosing);
      for (const Lane& lane : group.lanes) {
        spec->lanes.emplace(lane.name,
                            resolve(LimitKind::lane_in_group, lane.name, lane.limit, slots));
      }
      add_groups(group.subgroups, *spec, slots);
      add_reserves(*spec, parent);
      specs_.has_templates |= spec->is_template;
      specs_.groups.emplace(spec->name, spec);
    }
  }

  const Config& config_;
  const HostSettings host_;
  std::optional<Bytes> memory_size_;
  double largest_cost_budget_ = 0;
  LimitSpecs specs_;
};

}  // namespace laneway::detail
