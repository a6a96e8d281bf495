#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "laneway/detail/scheduler/waiting.h"

// What a running query can ask for through its `Slot`.
namespace laneway::detail {

/// Calls `use` with the ticket held still: by its shard alone, if it runs on credit.
template <class Use>
auto with_ticket(Ticket& ticket, Use use) {
  if (ticket.route.load(std::memory_order_relaxed) != nullptr) {
    const ShardLock shard = Shards::try_hold(*ticket.home);
    if (shard && ticket.route.load(std::memory_order_relaxed) != nullptr) return use();
  }
  const Transaction txn(ticket.core, Transaction::Kind::only_looks);
  const ShardLock shard = ticket.home != nullptr ? ShardLock(*ticket.home) : ShardLock();
  return use();
}

inline std::stop_token stop_token_of(Ticket& ticket) {
  ticket.seat->end_offer();
  return with_ticket(ticket, [&ticket] {
    if (!ticket.stop) {
      ticket.stop.emplace();
      ticket.has_extras = true;
      // Nothing is registered with it yet, so this runs no host code.
      if (ticket.is_cancelled.load(std::memory_order_relaxed)) ticket.stop->request_stop();
    }
    return ticket.stop->get_token();
  });
}

inline std::optional<std::string> attribute_of(const Ticket& ticket, std::string_view name) {
  const std::string key(name);
  const Transaction txn(ticket.core, Transaction::Kind::only_looks);
  for (const Node* node : ticket.path->nodes) {
    const auto& attributes = node->spec->attributes;
    if (const auto found = attributes.find(key); found != attributes.end()) return found->second;
  }
  return std::nullopt;
}

inline bool should_yield(Ticket& ticket, int priority) noexcept {
  // A waiter that was short of this query's room would have had it adopted.
  if (ticket.route.load(std::memory_order_relaxed) != nullptr ||
      !ticket.core.has_waiters.load(std::memory_order_relaxed) ||
      ticket.subqueries.load(std::memory_order_relaxed) > 0) {
    return false;
  }
  Transaction txn(ticket.core);
  if (ticket.bypasses || ticket.stage != Ticket::Stage::running) return false;
  priority = lowered(priority, ticket.watch.lowered_since_answer);
  Request again{
      .path = ticket.path, .demand = ticket.demand, .priority = priority, .size_class = 255};
  txn.ledger.queue.give_rank(again, txn.now());
  txn.ledger.refund(*ticket.path, ticket.demand, txn.now);
  const bool is_in_the_way = Search(txn.ledger.queue, txn.now).prefers_a_waiter_to(again);
  txn.ledger.charge(*ticket.path, ticket.demand, txn.now);
  return is_in_the_way;
}

inline Bytes memory_of(Ticket& ticket) noexcept {
  const std::optional<std::int64_t> booked = with_ticket(ticket, [&ticket] {
    const Route* route = ticket.route.load(std::memory_order_relaxed);
    const bool is_all = !ticket.takes_grant || (route != nullptr && !route->granter);
    return is_all ? std::optional(ticket.demand.memory) : std::nullopt;
  });
  if (booked) return Bytes(*booked);
  Transaction txn(ticket.core);
  Node& granter = *ticket.path->granter;
  if (std::holds_alternative<DynamicShareGrant>(granter.limit().memory_grant)) {
    txn.ledger.shut(granter, txn.now);
  }
  const std::int64_t floating = floating_grant(granter, ticket.demand.slots);
  return Bytes(floating + std::min(ticket.demand.memory, no_bound - floating));
}

/// Books `change` more bytes, or fewer. False if a budget does not have them.
inline bool resize_memory(Ticket& ticket, std::int64_t change) noexcept {
  Transaction txn(ticket.core);
  Ledger& ledger = txn.ledger;
  ledger.adopt_own(ticket, txn.now);
  Path& path = *ticket.path;
  Demand& demand = ticket.demand;
  change = std::max(change, -demand.memory);
  if (change > no_bound - demand.memory || ticket.stage != Ticket::Stage::running) return false;
  if (ticket.bypasses) {
    demand.memory += change;
    return true;
  }
  if (change > 0) {
    ledger.update(path, txn.now);
    ledger.secure(path, {.memory = change}, txn.now);
    const auto lacks = [&](const Node* node) {
      return node->gates.has(Gate::memory_pressure) || !has_memory(*node, change);
    };
    if (change > no_bound - ledger.total().used.memory ||
        (!txn.books.shadow && std::any_of(path.nodes.begin(), path.nodes.end(), lacks))) {
      return false;
    }
  }
  ledger.refund(path, demand, txn.now);
  demand.memory += change;
  ledger.charge(path, demand, txn.now);
  return true;
}

}  // namespace laneway::detail
