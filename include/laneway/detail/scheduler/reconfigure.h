#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "laneway/detail/scheduler/control.h"

namespace laneway::detail {

/// Takes over every query that runs on credit, a few at a time. The shards must have no plan.
inline void adopt_everything(Transaction& txn) {
  HeldShards(txn.core.shards).recall_seats([](const Ticket& /*seat*/) { return true; });
  const auto adopt = [&txn](Ticket& ticket) {
    if (ticket.route.load(std::memory_order_relaxed) != nullptr) txn.ledger.adopt(ticket, txn.now);
  };
  for_each_ticket(txn, Among::shards, adopt, [&txn](std::size_t pieces) { txn.pace(pieces); });
}

/// The swap itself is one short step, and no query is admitted by the old limits after it.
inline absl::Status reconfigure(Core& core, const Config& config,
                                const std::function<void()>& on_swapped) {
  if (absl::Status valid = validate(config); !valid.ok()) return valid;
  std::shared_ptr<Learner> learned;
  bool is_closed = false;
  if (const Transaction txn(core, Transaction::Kind::only_looks); txn.books.plan) {
    is_closed = txn.books.state == State::closed;
    learned = txn.books.plan->learner;
  }
  const auto plan = std::make_shared<Plan>(config, core.host, learned);
  const std::shared_ptr<const DeclaredLimits> shared = declared_limits(*plan->limits);
  if (!shared->empty() && !core.coordinator) {
    return absl::FailedPreconditionError(
        "the config has cluster-wide limits, but Options::coordinator is not set");
  }
  if (plan->limits->has_rules_on_time &&
      !Transaction(core, Transaction::Kind::only_looks).books.parking.start_timer()) {
    return absl::ResourceExhaustedError("no thread can be started to watch run times");
  }
  const absl::StatusOr<std::uint64_t> serial =
      core.is_attached && !is_closed ? core.coordinator->declare(*shared) : std::uint64_t{0};
  if (!serial.ok()) return serial.status();

  // Kept to the end, so that it falls to no query to free it.
  std::shared_ptr<const Plan> old_plan;
  Transaction txn(core);
  Books& books = txn.books;
  ++books.reconfigures;
  brief_shards(txn);
  adopt_everything(txn);
  --books.reconfigures;
  if (books.state == State::closed) return absl::FailedPreconditionError("the scheduler is closed");
  if (!books.leases.declare(shared, *serial)) {
    // The cluster has heard of another config since this one, and has to hear of this one again.
    absl::Status again;
    txn.breathe([&] { again = reconfigure(core, config, on_swapped); });
    brief_shards(txn);
    return again;
  }

  plan->version = books.plan ? books.plan->version + 1 : 1;
  old_plan = std::exchange(books.plan, plan);
  if (on_swapped) txn.outbox.errands().first = &on_swapped;
  brief_shards(txn);
  books.shadow = config.shadow;
  books.tuner.apply(*plan);

  Ledger& ledger = txn.ledger;
  const bool is_new_order = ledger.queue.ranking.order != config.order;
  ledger.queue.ranking = {config.order, config.priority_ageing};
  if (plan->limits->groups.size() > 1 || plan->limits->has_templates ||
      !ledger.tree.has_only(*plan->limits)) {
    ledger.queue.expect_rivals(ledger.tree.paths(), txn.now);
  }
  ledger.tree.set_specs(plan->limits);
  ledger.update(ledger.total(), txn.now);
  if (core.coordinator) wake_coordinator(txn);
  revise(txn, is_new_order);
  if (plan->limits->has_governed || (old_plan && old_plan->limits->has_governed)) {
    govern_all(txn, Among::all, [](Ticket& ticket) {
      Watch& watch = ticket.watch;
      const bool is_meant = ticket.is_governed() || ticket.path->traits.has(Trait::governed);
      // A new quota or cap does not bill what was used before it.
      if (is_meant && !watch.is_metered) watch.billed_cpu = watch.billed_bytes = History::unknown;
      return is_meant;
    });
  }
  admit_all_if_shadow(txn);
  return absl::OkStatus();
}

}  // namespace laneway::detail
