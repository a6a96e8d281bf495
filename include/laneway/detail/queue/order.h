#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/container/inlined_vector.h"
#include "laneway/detail/base/now.h"
#include "laneway/detail/limits/room.h"

namespace laneway::detail {

inline Branch& branch_of(const Request& waiter) noexcept {
  return *waiter.path->leaf.own_branches[waiter.needs];
}

/// A claim's turns lapse once another query takes what it waits for. The limit is not draining for
/// it then, so it would keep the groups that are within their shares out for nothing.
inline std::uint32_t turns_kept(const Claim& claim) noexcept {
  return claim.anchor->starts.of(claim.awaited) == claim.starts_seen ? claim.turns_won : 0;
}

/// The one order of docs/scheduling.md, "Who is next", at one moment.
class Ordering {
 public:
  /// With a lone group there are no turns to take, and shares are not kept.
  Ordering(bool has_rivals, Now& now) noexcept : has_rivals_(has_rivals), now_(now) {}

  [[nodiscard]] bool has_rivals() const noexcept { return has_rivals_; }

  /// Either may be a newcomer.
  [[nodiscard, gnu::noinline]] bool goes_before(const Request& a, const Request& b) const noexcept {
    if (a.path == b.path) return a.rank < b.rank;
    const Entitlement of_a = entitlement_of(a);
    const Entitlement of_b = entitlement_of(b);
    if (of_a != of_b) return of_a < of_b;
    if (&a.path->group == &b.path->group) return a.rank < b.rank;

    const bool same_lane = a.path->lane == b.path->lane;
    Climber x(a, same_lane);
    Climber y(b, same_lane);
    while (x.share->arena != y.share->arena) (x.depth() >= y.depth() ? x : y).climb();
    return Standing{x.entitlement, turn_of(*x.share, a), a.rank} <
           Standing{y.entitlement, turn_of(*y.share, b), b.rank};
  }

  static Entitlement entitlement_at(const Node& node, const Request& request,
                                    bool is_in_line = true) noexcept {
    const std::int64_t unmet = node.guarantee.slots - node.used.slots;
    if (unmet <= 0) return Entitlement::none;
    const std::int64_t slots = is_in_line ? slots_at_stake(request, true) : request.demand.slots;
    // What its subgroups withhold is theirs, and counts further down.
    return node.guarantee.reserved && slots <= unmet - node.withheld ? Entitlement::reserve
                                                                     : Entitlement::guarantee;
  }

  /// Unless it `is_in_line`, that is its own, whoever waits in front of it.
  static Entitlement entitlement_of(const Request& request, bool is_in_line = true) noexcept {
    Entitlement best = Entitlement::none;
    if (!request.path->traits.has(Trait::guarantee)) return best;
    for (const Node* node : request.path->nodes) {
      best = std::min(best, entitlement_at(*node, request, is_in_line));
    }
    return best;
  }

  /// A lane that has bounds of its own is shared out by itself, or a group's work in other lanes
  /// could keep it out of this one for ever.
  [[nodiscard]] Turn turn_of(const Share& share, const Request& request) const noexcept {
    if (!has_rivals_) return {};
    const Share& overall = across_lanes(share);
    const Node* lane = share.node->lane;
    if (lane == nullptr || !lane->spec->has_bounds) {
      return {fit_of(overall, request), overall.time_used(now_())};
    }
    const Turn::Fit fit =
        std::max(fit_of(share, request), std::min(fit_of(overall, request), Turn::Fit::near));
    return {fit, share.time_used(now_())};
  }

  static std::uint32_t bit_of(const Share& share) noexcept {
    return 1U << share.arena->node->depth;
  }

  /// The same competitor's share of its arena as a whole.
  static Share& across_lanes(const Share& share) noexcept {
    Node& group = *share.node->group;
    return &share == &share.node->share ? group.share : group.own_share;
  }

  /// Sorts as `goes_before` does for narrow queries, but outside the lock and always transitively.
  struct Key {
    friend bool operator<(const Key& a, const Key& b) noexcept {
      if (a.entitlement != b.entitlement) return a.entitlement < b.entitlement;
      for (std::size_t level = 0; level < std::max(a.turns.size(), b.turns.size()); ++level) {
        const Turn x = level < a.turns.size() ? a.turns[level] : Turn();
        const Turn y = level < b.turns.size() ? b.turns[level] : Turn();
        if (x != y) return x < y;
      }
      return a.rank < b.rank;
    }

    Entitlement entitlement;
    absl::InlinedVector<Turn, 3> turns;
    Rank rank;
  };

  [[nodiscard]] Key key_of(const Request& request) const {
    Key key{entitlement_of(request), {}, request.rank};
    const Share* share = &request.path->group.own_share;
    for (; has_rivals_ && share->arena != nullptr; share = share->arena) {
      key.turns.insert(key.turns.begin(), turn_of(*share, {.demand = {.slots = 1}}));
    }
    return key;
  }

 private:
  // A request on its way up the tree of groups.
  struct Climber {
    Climber(const Request& climbing, bool in_lane) noexcept
        : request(climbing),
          share(in_lane ? &climbing.path->leaf.own_share : &climbing.path->group.own_share) {}

    [[nodiscard]] int depth() const noexcept { return share->arena->node->depth; }

    void climb() noexcept {
      share = share->arena;
      entitlement = std::min(entitlement, entitlement_at(*share->node->group, request));
    }

    const Request& request;
    const Share* share;
    Entitlement entitlement = Entitlement::none;
  };

  static double slots_due(const Share& share) noexcept {
    const auto most = static_cast<double>(share.node->capacity.slots);
    return share.arena != nullptr ? std::min(most, slots_due(*share.arena) * share.fraction())
                                  : most;
  }

  // The turn that a waiter earns goes to the first of its path or its group, which may be wider.
  static std::int64_t slots_at_stake(const Request& request, bool on_its_path) noexcept {
    std::int64_t slots = request.demand.slots;
    if (request.path == nullptr) return slots;
    for (const Branch* branch : request.path->group.branches) {
      const Queued* head = branch->head;
      if (head != nullptr && head->demand.slots > slots && head->rank < request.rank &&
          branch->needs != Needs::stranded &&
          (head->path == request.path ||
           (!on_its_path && (head->path->lane == nullptr || !admits_nobody(*head->path->lane))))) {
        slots = head->demand.slots;
      }
    }
    return slots;
  }

  // A waiter that has won its turn keeps it, or one wider than its group's share could never start.
  static Turn::Fit fit_of(const Share& share, const Request& request) noexcept {
    if (request.has_claim && (turns_kept(branch_of(request).claim) & bit_of(share)) != 0) {
      return Turn::Fit::within;
    }
    constexpr double rounding = 1e-9;
    const double spare = slots_due(share) - static_cast<double>(share.slots());
    if (spare + rounding >= static_cast<double>(slots_at_stake(request, false)))
      return Turn::Fit::within;
    return spare > rounding - 1 ? Turn::Fit::near : Turn::Fit::beyond;
  }

  bool has_rivals_;
  Now& now_;
};

template <class Visit>
void for_each_share(const Path& path, Visit visit) {
  visit(path.group.own_share);
  if (path.lane != nullptr) visit(path.leaf.own_share);
}

/// The least slot time that the rivals of `share` have used. The first few of each heap stand for
/// the rest. Too high an answer only forgives a debt.
inline double least_time_beside(const Share& share, const Node* lane, TimePoint now) noexcept {
  constexpr std::size_t sample = 4;
  const Node& arena = *share.arena->node;
  double least = std::numeric_limits<double>::infinity();
  for (const Branch* branch : arena.group->branches) {
    const Node* its_lane = branch->node.lane;
    const bool competes = its_lane == lane || (arena.lane == nullptr &&
                                               (its_lane == nullptr || !admits_nobody(*its_lane)));
    if (!competes || branch->needs == Needs::stranded) continue;
    const auto meet = [&](const Share& rival) {
      const Share& alike = arena.lane != nullptr ? rival : Ordering::across_lanes(rival);
      least = std::min(least, alike.time_used(now));
    };
    if (branch->head != nullptr) meet(branch->node.own_share);
    const auto& children = branch->children.items();
    for (std::size_t i = 0; i < std::min(sample, children.size()); ++i) {
      meet(children[i]->node.share);
    }
  }
  return least;
}

}  // namespace laneway::detail
