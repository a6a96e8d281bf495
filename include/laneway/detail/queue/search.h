#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "laneway/detail/queue/queue.h"

namespace laneway::detail {

/// Finds who is next in a `Queue`, at one moment.
class Search {
 public:
  Search(Queue& queue, Now& now) noexcept
      : queue_(queue), total_(queue.total_), now_(now), ordering_(queue.ordering(now)) {}

  /// The first waiter that can start, or null. Those that it passes over stake their claims, and
  /// the limits of those claims that are still open are added to `to_shut`.
  Queued* next(std::vector<Node*>& to_shut) && {
    to_shut_ = &to_shut;
    // Turns are won last, or one wide waiter after another could keep a group out of its share.
    Queued* waiter = first_that_fits();
    if (waiter != nullptr || !has_put_off_turns_) return waiter;
    is_last_pass_ = true;
    return first_that_fits();
  }

  /// Whether a waiter that goes before `request` could start, or keeps room from it.
  bool prefers_a_waiter_to(const Request& request) && {
    const Queued* waiter = first_that_fits();
    if (waiter != nullptr && ordering_.goes_before(*waiter, request)) return true;
    return std::any_of(request.path->nodes.begin(), request.path->nodes.end(), [&](Node* node) {
      return queue_.branches_.obstacle_at(*node, request, ordering_).is_held;
    });
  }

 private:
  /// A waiter may be held for one of its own group's, which the next group's goes before. So a
  /// search looks past the first few that are held.
  static constexpr std::size_t most_passed = 8;

  Queued* first_that_fits() {
    if (queue_.empty() || admits_nobody(total_)) return nullptr;
    number_ = ++queue_.searches_;
    absl::InlinedVector<Branch*, most_passed> passed;
    Queued* waiter = nullptr;
    while ((waiter = first_candidate()) != nullptr) {
      if (ordering_.has_rivals() && refresh_firsts(*waiter)) continue;
      waiter = first_across_lanes(*waiter);
      const Obstacle obstacle = queue_.obstacle_for(*waiter, now_);
      if (!obstacle) break;
      Branch& branch = branch_of(*waiter);
      branch.blocked_in = number_;
      if (to_shut_ != nullptr && queue_.branches_.stake_claim(*waiter)) {
        if (ordering_.has_rivals()) note_turns_won(*waiter->path, branch.claim);
        for (const Claim::Part& part : branch.claim.parts) {
          if (part.node->is_open) to_shut_->push_back(part.node);
        }
      }
      if (ordering_.has_rivals() && obstacle.is_held && !holds::is_short(*waiter) &&
          passed.size() < most_passed) {
        passed.emplace_back(&branch)->is_passed = true;
      }
      queue_.refresh(waiter->path->group, now_);
    }
    for (Branch* branch : passed) {
      branch->is_passed = false;
      queue_.refresh(*branch->node.group, now_);
    }
    return waiter;
  }

  [[nodiscard]] Queued* first_candidate() const noexcept {
    if (queue_.uses_branches()) return first_unblocked(total_, &Branch::first);
    const Node& group = queue_.waiters_.front().path->group;
    return admits_nobody(group) ? nullptr : first_unblocked(group, &Branch::head);
  }

  void note_turns_won(const Path& path, Claim& claim) noexcept {
    std::uint32_t won = claim.turns_won;
    for_each_share(path, [&](const Share& own) {
      for (const Share* share = &own; share->arena != nullptr; share = share->arena) {
        if (share->time_used(now_()) <= least_time_beside(*share, path.lane, now_())) {
          won |= Ordering::bit_of(*share);
        }
      }
    });
    // One that waits for a group is hidden from now on, so a later search would not find it.
    if (is_last_pass_ || claim.anchor->depth > 0) claim.turns_won = won;
    if (claim.turns_won != won) has_put_off_turns_ = true;
  }

  // Slot time only grows, so a first waiter that is up to date is truly first in its branch. One
  // that is not may be hiding a better rival of `best`. Returns whether there were any such.
  bool refresh_firsts(const Queued& best) {
    bool any_stale = false;
    for (const Branch* branch : total_.branches) {
      const Queued* first = branch->first;
      if (first == nullptr || (first != &best && admits_nobody(branch->node)) ||
          std::exchange(branch_of(*first).fresh_in, number_) == number_) {
        continue;
      }
      queue_.refresh(first->path->group, now_);
      any_stale = true;
    }
    return any_stale;
  }

  // The turn is that of its group and each ancestor, whichever lane it was won in.
  [[nodiscard]] Queued* first_across_lanes(Queued& winner) const noexcept {
    Queued* waiter = &winner;
    for (int depth = 1; ordering_.has_rivals() && depth <= waiter->path->group.depth; ++depth) {
      const Node* group = &waiter->path->group;
      while (group->depth > depth) group = group->parent;
      if (group->branches.size() > 1) waiter = first_unblocked(*group, &Branch::first);
    }
    if (waiter->path->group.branches.size() == 1) return waiter;
    return first_on_path(*first_unblocked(waiter->path->group, &Branch::head));
  }

  // Within one path, rank alone decides.
  [[nodiscard]] Queued* first_on_path(Queued& waiter) const noexcept {
    Queued* first = &waiter;
    for (const Branch* branch : waiter.path->group.branches) {
      Queued* head = branch->head;
      if (head != nullptr && head->path == waiter.path && branch->needs != Needs::stranded &&
          branch->blocked_in != number_ && head->rank < first->rank) {
        first = head;
      }
    }
    return first;
  }

  // A full lane rules out no wide waiter, which its lane and its group could otherwise shut out in
  // turn, unseen.
  [[nodiscard]] Queued* unblocked(const Branch* branch, Queued* Branch::*candidate) const noexcept {
    Queued* waiter = branch != nullptr && branch->waiting > 0 ? branch->*candidate : nullptr;
    if (waiter == nullptr || branch->needs == Needs::stranded ||
        (candidate == &Branch::first && branch->node.depth > 0 && !branch->is_listed) ||
        branch_of(*waiter).blocked_in == number_) {
      return nullptr;
    }
    const Node* lane = waiter->path->lane;
    const bool is_shut_out =
        lane != nullptr && admits_nobody(*lane) &&
        (lane->gates.any() || (waiter->demand.slots == 1 && !waiter->has_claim));
    return is_shut_out ? nullptr : waiter;
  }

  // The order within a lane is not that between lanes, so each lane's first is found first.
  [[nodiscard]] Queued* first_unblocked(const Node& group,
                                        Queued* Branch::*candidate) const noexcept {
    const auto better = [&](Queued* a, Queued* b) {
      return a == nullptr || (b != nullptr && b != a && ordering_.goes_before(*b, *a)) ? b : a;
    };
    Queued* first = nullptr;
    for (const Branch* branch : group.branches) {
      Queued* in_lane = unblocked(branch, candidate);
      if (in_lane == nullptr) continue;
      for (std::size_t needs = 0; group.branches.size() > 1 && needs < Needs::stranded; ++needs) {
        in_lane = better(in_lane, unblocked(branch->node.own_branches[needs].get(), candidate));
      }
      first = better(first, in_lane);
    }
    return first;
  }

  Queue& queue_;
  Node& total_;
  Now& now_;
  const Ordering ordering_;
  /// Tells what this pass has marked in the branches from what earlier ones did.
  std::uint64_t number_ = 0;
  /// Null for a search that stakes no claims.
  std::vector<Node*>* to_shut_ = nullptr;
  /// All who could start have done so.
  bool is_last_pass_ = false;
  bool has_put_off_turns_ = false;
};

}  // namespace laneway::detail
