#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "laneway/detail/learning/saved.h"
#include "laneway/detail/scheduler/waiting.h"

// Copies what has been learned out and in, a little at a time.
namespace laneway::detail {

/// Calls `visit` for the total and each declared lane and group whose concurrency is automatic.
template <class Visit>
void for_each_automatic(Transaction& txn, Visit visit) {
  const std::shared_ptr<const Plan> plan = txn.books.plan;
  Tree& tree = txn.ledger.tree;
  for (const auto& [kind, spec] : plan->limits->automatic) {
    if (txn.books.plan != plan) break;
    if (spec->is_template) continue;
    Node& node = kind == LimitKind::total  ? tree.total()
                 : kind == LimitKind::lane ? tree.lane(*spec)
                                           : tree.group(*spec);
    txn.ledger.update(node, txn.now);
    visit(fmt::format("{}:{}", to_string(kind), node.name), node);
    txn.pace(8);
  }
  txn.outbox.errands().references.push_back(plan);
}

inline Saved copy_learned(Core& core) {
  Saved saved;
  if (Transaction txn(core, Transaction::Kind::only_looks);
      const std::shared_ptr<Learner> learner = txn.books.plan->learner) {
    learn_from_shards(txn);
    txn.breathe([&] { saved.shapes.reserve(learner->most_shapes); });
    saved.scale = learner->scale.state();
    saved.all = learner->all;
    saved.brief = learner->brief;
    saved.lengthy = learner->lengthy;
    learner->shapes.for_each([&](std::uint64_t fingerprint, const Shape& shape) {
      if (fingerprint == 0) return;
      saved.shapes.push_back({fingerprint, shape});
      txn.pace(1);
    });
    for_each_automatic(txn, [&](const std::string& name, const Node& node) {
      saved.limits.push_back({name, node.search->settled_limit()});
    });
  }
  return saved;
}

inline absl::Status load_learned(Core& core, std::string_view text) {
  const absl::StatusOr<Saved> saved = read_saved(text);
  if (!saved.ok()) return saved.status();
  absl::flat_hash_map<std::string_view, std::int64_t, NameHash> slots;
  for (const Saved::OfLimit& limit : saved->limits) slots[limit.name] = limit.slots;

  Transaction txn(core);
  const std::shared_ptr<Learner> learner = txn.books.plan->learner;
  if (!learner) return absl::FailedPreconditionError("nothing in the config learns");
  learner->scale.restore(saved->scale);
  learner->all = saved->all;
  learner->brief = saved->brief;
  learner->lengthy = saved->lengthy;
  for_each_automatic(txn, [&](const std::string& name, Node& node) {
    const auto found = slots.find(name);
    if (found == slots.end()) return;
    node.search->resume_at(found->second);
    txn.books.tuner.follow_search(node, txn.now);
  });
  for (const Saved::OfShape& known : saved->shapes) {
    learner->shapes.update(known.fingerprint, learner->scale,
                           [&](Shape& shape) { shape = known.shape; });
    txn.pace(1);
  }
  return absl::OkStatus();
}

}  // namespace laneway::detail
