#include "replay/recommend/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "replay/recommend/foresight.h"

namespace laneway::replay {

std::int64_t Plan::heavy_slots() const {
  return std::max<std::int64_t>(heavy_share.floor_of(slots), 1);
}

int Plan::features() const {
  return static_cast<int>(std::ranges::count(
      std::array{split != nullptr, heavy_gives_way, is_shortest_first, shares_among_users}, true));
}

Config Plan::config(Config base) const {
  base.total = {.max_concurrency = slots, .max_queue_size = unlimited, .queue_timeout = forever};
  Limit heavy{.gives_way = heavy_gives_way};
  if (heavy_slots() < slots) heavy.max_concurrency = heavy_slots();
  if (queue_per_slot) {
    heavy.max_queue_size = *queue_per_slot * heavy_slots();
    // The heavy queries then refuse each other, and the rest may wait.
    if (split == nullptr) base.total.max_queue_size = *queue_per_slot * slots;
  }
  if (split != nullptr) split->apply(base, heavy);
  if (is_shortest_first) base.order = Order::shortest;
  if (shares_among_users) {
    constexpr const char* per_user = "user-${USER}";
    group_limit(base, per_user);
    base.selectors.push_back({.user = "", .group = std::string(implicit_group)});
    base.selectors.push_back({.group = per_user});
  }
  return base;
}

std::vector<std::string> Plan::reasons() const {
  std::vector<std::string> reasons;
  if (split != nullptr) {
    reasons.push_back(fmt::format("The heavy ones are {}.", split->heavy_queries));
    if (heavy_slots() < slots) {
      reasons.back() += fmt::format(
          " They may take {} of the {} slots, so that the rest find room.", heavy_slots(), slots);
    }
  }
  if (heavy_gives_way) {
    reasons.emplace_back(
        "They give the processors up to other queries. For that the engine has to call "
        "checkpoints.");
  }
  if (is_shortest_first) {
    reasons.emplace_back("Waiters go shortest first, by what their fingerprint has taken before.");
  }
  if (shares_among_users) {
    reasons.emplace_back("Users share the slots evenly, so one user's flood delays others less.");
  }
  return reasons;
}

}  // namespace laneway::replay
