#include "replay/recommend/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "config/status_macros.h"

namespace laneway::replay {

absl::StatusOr<const Showing*> Search::showing(const Plan& plan) {
  const std::tuple key(plan.slots, plan.split, plan.split != nullptr ? plan.heavy_slots() : 0,
                       plan.heavy_gives_way, plan.is_shortest_first, plan.shares_among_users,
                       plan.queue_per_slot.value_or(0));
  if (const auto known = showings_.find(key); known != showings_.end()) return &known->second;
  on_replay_();
  LANEWAY_ASSIGN_OR_RETURN(Showing shown, showing_of(trace_, plan.config(choices_.base)));
  return &showings_.emplace(key, std::move(shown)).first->second;
}

absl::StatusOr<double> Search::score_of(const Plan& plan) {
  constexpr double feature_price = 0.02;
  // For each doubling. More at once costs memory and cache, which a replay does not see.
  constexpr double slots_price = 0.03;
  constexpr double harm_price = 20;
  constexpr double price_of_too_much_harm = 100;
  // The rest is kept in hand for traffic that the search has not seen.
  constexpr double allowance = 0.6;
  LANEWAY_ASSIGN_OR_RETURN(const Showing* shown, showing(plan));
  const double harm = harm_of(*shown, *one_queue_, choices_.is_overloaded, allowance);
  const bool harms_too_much = harm_of(*shown, *one_queue_, choices_.is_overloaded, 1) > 0;
  const auto heavy_slots = plan.heavy_gives_way ? plan.heavy_slots() : plan.slots;
  return badness_of(shown->outcome) + harm_price * harm +
         (harms_too_much ? price_of_too_much_harm : 0) + feature_price * plan.features() +
         slots_price * std::log2(plan.slots * heavy_slots) / 2;
}

std::vector<Search::Change> Search::queue_changes() const {
  std::vector<Change> changes;
  for (const std::int64_t slots : choices_.slots) {
    changes.emplace_back([slots](Plan& plan) { plan.slots = slots; });
    // The same, with as many slots as before for heavy queries.
    changes.emplace_back([slots](Plan& plan) {
      const double share = static_cast<double>(plan.heavy_slots()) / static_cast<double>(slots);
      plan.heavy_share = Percent(std::min(100 * share + 1e-5, 100.0));
      plan.slots = slots;
    });
  }
  if (!choices_.is_overloaded) return changes;
  for (const std::int64_t places : {1, 2, 4, 8}) {
    changes.emplace_back([places](Plan& plan) { plan.queue_per_slot = places; });
  }
  return changes;
}

absl::StatusOr<Plan> Search::descend(Plan best, const std::vector<Change>& changes) {
  constexpr int most_rounds = 4;
  constexpr double least_step = 0.002;
  LANEWAY_ASSIGN_OR_RETURN(double best_score, score_of(best));
  bool has_moved = true;
  for (int round = 0; round < most_rounds && std::exchange(has_moved, false); ++round) {
    for (const Change& change : changes) {
      Plan plan = best;
      change(plan);
      LANEWAY_ASSIGN_OR_RETURN(const double score, score_of(plan));
      if (score > best_score - least_step) continue;
      best = plan;
      best_score = score;
      has_moved = true;
    }
  }
  return best;
}

absl::Status Search::measure_against(const Plan& one_queue) {
  LANEWAY_ASSIGN_OR_RETURN(one_queue_, showing(one_queue));
  return absl::OkStatus();
}

absl::StatusOr<Plan> Search::find_one_queue() {
  // It starts from the one that gets most work done, so that no other may do much less.
  Plan widest{.slots = choices_.slots.back()};
  if (choices_.is_overloaded) widest.queue_per_slot = 4;
  LANEWAY_RETURN_IF_ERROR(measure_against(widest));
  LANEWAY_ASSIGN_OR_RETURN(const Plan best, descend(widest, queue_changes()));
  LANEWAY_RETURN_IF_ERROR(measure_against(best));
  return best;
}

absl::StatusOr<Plan> Search::find_best(Plan start, const SplitFamily& family) {
  std::vector<Change> changes;
  const auto add_switch = [&](bool Plan::*choice) {
    changes.emplace_back([choice](Plan& plan) { plan.*choice = !(plan.*choice); });
  };
  for (const Split& split : family) {
    changes.emplace_back([&split](Plan& plan) { plan.split = &split; });
  }
  if (!family.empty()) {
    start.split = &family[family.size() / 2];
    start.heavy_gives_way = trace_.machine.has_value();
    for (const double share : {97.0, 93.75, 87.5, 81.25, 75.0, 62.5, 50.0, 37.5, 25.0, 12.5}) {
      changes.emplace_back([share](Plan& plan) { plan.heavy_share = Percent(share); });
    }
    if (trace_.machine) {
      add_switch(&Plan::heavy_gives_way);
      changes.emplace_back([](Plan& plan) {
        if (plan.heavy_gives_way) plan.heavy_share = 100_percent;
      });
    }
  }
  if (trace_.has(Field::fingerprint)) add_switch(&Plan::is_shortest_first);
  if (trace_.has(Field::user)) add_switch(&Plan::shares_among_users);
  for (Change& change : queue_changes()) changes.push_back(std::move(change));
  return descend(start, changes);
}

}  // namespace laneway::replay
