#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "laneway/detail/scheduler/running.h"

// Under the lock: when loans are called in.
namespace laneway::detail {

inline void recall(Transaction& txn, Ticket& room) {
  txn.books.loans.remove(room);
  signal(txn, room, {});
}

/// Recalls the loans at the limits that `is_meant`. Returns whether there were any.
template <class IsMeant>
[[gnu::noinline]] bool recall_loans(Transaction& txn, IsMeant is_meant) {
  if (!txn.books.loans.any_limit(is_meant)) return false;
  for (Ticket& room : txn.books.loans.tickets()) {
    const auto& nodes = room.path->nodes;
    if (std::any_of(nodes.begin(), nodes.end(), [&](Node* node) { return is_meant(*node); })) {
      recall(txn, room);
    }
  }
  return true;
}

inline void recall_loans(Transaction& txn) {
  recall_loans(txn, [](const Node& /*limit*/) { return true; });
}

/// Whether a query on a loan would take a limit past its value, or could be in a waiter's way
/// there.
inline bool is_contested(const Transaction& txn, const Node& node) noexcept {
  const Demand& most = node.capacity;
  const std::int64_t spare = most.slots - node.used.slots - node.withheld;
  if (node.gates.any() || spare < 0 || node.used.memory > most.memory ||
      node.used.cost() > most.cost) {
    return true;
  }
  if (node.waiting == 0) return false;
  const auto& branches = node.group->branches;
  const auto needs_budget = [](const Branch* branch) { return branch->needs != 0; };
  return spare < txn.ledger.queue.widest() ||
         ((most.memory != no_bound || std::isfinite(most.cost)) &&
          std::any_of(branches.begin(), branches.end(), needs_budget));
}

}  // namespace laneway::detail
