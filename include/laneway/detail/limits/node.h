#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "laneway/coordinator.h"
#include "laneway/detail/base/arena.h"
#include "laneway/detail/learning/backlog.h"
#include "laneway/detail/learning/concurrency_search.h"
#include "laneway/detail/limits/credit.h"
#include "laneway/detail/limits/meter.h"
#include "laneway/detail/paths/limit_spec.h"
#include "laneway/detail/queue/branch.h"
#include "laneway/detail/shards/route.h"
#include "laneway/snapshot.h"

namespace laneway::detail {

/// What shuts a limit to every query, whatever room it has.
enum class Gate : std::uint8_t { zero_limit, paused, memory_pressure, rate, quota, outage };

struct ByReview;
struct InTree;
struct Unused;

/// The live state of one limit. It is found by name, so it carries its counts and waiters from one
/// config to the next. Guarded by the scheduler's lock, except for `pool` and what is const.
///
/// Groups form a tree under the total. Each lane is the root of a like tree, whose nodes are that
/// lane within each group.
struct Node : Hook<ByReview>, Hook<InTree>, Hook<Unused> {
  using Origin = LimitSnapshot::Origin;

  Node(LimitKind limit_kind, std::string full_name, Node* above, Node* in_group)
      : kind(limit_kind),
        parent(above),
        group(in_group != nullptr ? in_group : this),
        lane(kind == LimitKind::lane            ? this
             : kind == LimitKind::lane_in_group ? above->lane
                                                : nullptr),
        depth(group == this ? (above != nullptr ? above->depth + 1 : 0) : group->depth),
        name(std::move(full_name)),
        short_name(name) {
    share.node = own_share.node = this;
    own_share.arena = &share;
    if (depth > 0) share.arena = &above->share;
  }

  [[nodiscard]] const Limit& limit() const noexcept { return spec->limit; }

  // What every admission through the queue reads or writes.
  Flags<Gate> gates{};
  /// Its room is in `pool` and `accounts`, and `used` leaves out the queries that run on those.
  /// Otherwise `used` is exact, and every query on it takes the lock, unless it bounds nothing.
  bool is_open = false;
  bool rejects = false;
  bool has_soft_memory = false;
  /// Slots that reserves below it keep empty.
  std::int64_t withheld = 0;
  Demand capacity{no_bound, no_bound, std::numeric_limits<double>::infinity()};
  Load used;
  std::int64_t waiting = 0;
  std::int64_t queue_capacity = no_bound;
  Duration queue_timeout = Duration::max();
  /// How many more queries must find room here before it opens.
  std::int32_t wariness = 0;

  const LimitKind kind;
  /// The next in its own tree, or the total for a lane.
  Node* const parent;
  /// The group that it is or is in; the total for a lane.
  Node* const group;
  /// The lane that it is or is part of, if any.
  Node* const lane;
  const int depth;

  /// Of a group or the total: those that have waiters, in any lane.
  absl::InlinedVector<Branch*, 2> branches;
  std::array<std::unique_ptr<Branch>, Needs::count> own_branches;
  Share share;      ///< Among its siblings.
  Share own_share;  ///< Of the queries placed directly in it, among its subgroups.
  Starts starts;

  /// Taken from `pool` by this transaction, or freed by it, and not yet charged or put back.
  Credit in_hand;
  bool is_in_hand = false;
  /// What `pool` had when nothing ran.
  std::int64_t pool_slots = 0;
  std::vector<Arena::Owned<Account>> accounts;

  std::shared_ptr<const LimitSpec> spec;
  /// The `Tree::version` that `spec` is from.
  std::uint64_t version = 0;
  Origin origin = Origin::declared;
  /// `capacity.slots`, unless that is automatic, or this node's lease of a cluster-wide limit.
  std::int64_t most_slots = no_bound;
  /// As it applies to the whole limit, even one that is cluster-wide.
  QueueSize queue_size = unlimited;

  Guarantee guarantee{};
  /// What `withheld` is when nothing runs.
  std::int64_t reserved_below = 0;
  /// How much of that its children's queries have filled, and its own part of the parent's.
  std::int64_t filled_below = 0;
  std::int64_t filled = 0;

  /// Set once it has had a rate, a quota or a cap.
  std::unique_ptr<Meters> meters;
  /// Set once a cluster-wide limit has been given one.
  std::unique_ptr<Lease> lease;
  /// Set if its concurrency is automatic.
  std::unique_ptr<ConcurrencySearch> search;
  /// The forecast slot time of its waiters.
  Seconds waiting_work{};

  const std::string name;
  const ShortName short_name;
  /// Tells it from every node that the tree has had. Never changes once the node is in use.
  std::uint64_t serial = 0;
  /// The template that it was made from, if any.
  Node* blueprint = nullptr;
  /// How many other nodes and leases point to it.
  std::int64_t references = 0;
  /// Of a group or the total: its lanes, and the paths of the queries placed directly in it.
  std::vector<Node*> lanes;
  std::vector<Path*> paths;
  /// What snapshots have gathered from the paths through it, and what those that are gone left.
  Tally tally;

  Pool pool;
};

inline bool is_leased(const Node& node) noexcept { return node.spec->traits.has(Trait::leased); }

/// The limits that the queries of one lane, or of none, and one group are charged to. Guarded by
/// the scheduler's lock, except for what is const.
struct Path : Hook<InTree> {
  /// `end` is the lane within the group, or the group if there is no lane.
  explicit Path(Node& end) : leaf(end), lane(end.lane), group(*end.group) {
    if (lane != nullptr) nodes.push_back(lane);
    for (Node* node = &end; node->depth > 0; node = node->parent) {
      if (lane != nullptr) nodes.push_back(node);
      nodes.push_back(node->group);
    }
    Node* total = &group;
    while (total->parent != nullptr) total = total->parent;
    nodes.push_back(total);
  }

  [[nodiscard]] bool is_idle() const noexcept {
    return used.queries == 0 && waiting == 0 && bypassing == 0 && pins == 0;
  }

  [[nodiscard]] std::string_view lane_name() const noexcept {
    return lane != nullptr ? std::string_view(lane->name) : std::string_view();
  }

  /// Set if its lane is one of the learned ones.
  [[nodiscard]] std::optional<Length> length() const noexcept {
    return lane != nullptr ? lane->spec->length : std::nullopt;
  }

  [[nodiscard]] bool passes_through(const Node& node) const noexcept {
    return std::find(nodes.begin(), nodes.end(), &node) != nodes.end();
  }

  Node& leaf;
  Node* const lane;
  /// The total, for a query whose group is unknown.
  Node& group;
  /// The lane; then for the group and each ancestor, its part of the lane and itself; the total.
  /// Never changes.
  absl::InlinedVector<Node*, 6> nodes;

  /// The `Tree::version` that all of `nodes` and the next two are from.
  std::uint64_t version = 0;
  Flags<Trait> traits{};
  /// The first that sets a grant policy, or else the total.
  Node* granter = nullptr;

  /// Leaves out the queries that run on `routes`.
  Load used;
  std::int64_t waiting = 0;
  std::int64_t bypassing = 0;
  /// The running queries that were moved from it.
  std::int64_t pins = 0;
  /// Apart from its nodes' until it is gathered, so that a snapshot's sums add up.
  Tally tally;
  Backlog backlog;
  std::vector<Arena::Owned<Route>> routes;
};

}  // namespace laneway::detail
