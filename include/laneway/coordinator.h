#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "laneway/limit.h"
#include "laneway/rejection.h"
#include "laneway/snapshot.h"
#include "laneway/units.h"

// How a scheduler shares limits with other processes. A host needs only <laneway/zookeeper.h>; this
// is for writing another coordinator.
namespace laneway {

namespace detail {
struct Core;
}

/// A limit, by the name that every node knows it by.
struct LimitId {
  LimitKind kind = LimitKind::total;
  /// A group's full name; empty for the total.
  std::string name{};
  /// For a group that is made from a template, the template's full name.
  std::string made_from{};

  friend auto operator<=>(const LimitId&, const LimitId&) = default;
};

/// The values of a limit that are stored once for the cluster.
struct SharedBounds {
  std::int64_t max_concurrency = 0;
  QueueSize max_queue_size = unlimited;

  friend bool operator==(const SharedBounds&, const SharedBounds&) = default;
};

/// The cluster-wide limits of one config, templates among them.
using DeclaredLimits = std::map<LimitId, SharedBounds>;

/// A node's part of one cluster-wide limit. A template's has only the bounds of its groups.
struct Lease {
  /// Unset if the node's own config applies.
  std::optional<SharedBounds> bounds{};
  /// No admission takes the node's use past this.
  std::int64_t slots = 0;
  /// If set, `slots` is lowered to leave at most this many idle, once waiters that fit have
  /// started.
  std::optional<std::int64_t> idle_slots_kept{};
  /// Some node is short of slots, so the coordinator is woken by every release.
  bool is_contested = false;
  /// The cluster has no room, so queries that a `reject` limit has kept for the answer are refused.
  bool is_full = false;
  /// If set, the newest waiters beyond this many are refused.
  std::optional<std::int64_t> queue_places{};
};

/// Its times are on `std::chrono::steady_clock`, whatever clock the scheduler has.
struct Leases {
  /// A limit that is left out keeps the lease that it has.
  std::map<LimitId, Lease> limits{};
  /// Then every lease ends, and nothing is admitted under a cluster-wide limit.
  TimePoint valid_until = TimePoint::min();
  /// Then the queries that run under one are signalled to stop.
  TimePoint stops_queries_at = never;
  LeaseState state = LeaseState::held;
};

/// What a node does with one cluster-wide limit.
struct LimitUsage {
  /// What the node's own config says.
  SharedBounds configured{};
  /// Until its next lease, the node uses no more than the greater of these two.
  std::int64_t slots_leased = 0;
  std::int64_t slots_in_use = 0;
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  /// It is set to `reject`, so its waiters are waiting for `Lease::is_full` or a slot.
  bool rejects = false;
};

/// Queries that wait, or were lately refused for want of a lease and could not wait.
struct Want {
  /// The cluster-wide limits on their path: groups from the innermost out, the lane, the total.
  std::vector<LimitId> limits{};
  /// What each query takes at each of them.
  std::int64_t slots = 1;
  std::int64_t queries = 1;
  /// Of the most urgent.
  int priority = 0;
  /// Some of them were refused.
  bool has_missed = false;

  friend bool operator==(const Want&, const Want&) = default;
};

struct NodeUsage {
  /// The same object until the next `reconfigure`. Null once the scheduler is gone.
  std::shared_ptr<const DeclaredLimits> declared{};
  Timeout priority_ageing = forever;
  /// Those that are contested or wanted, and those just leased that the scheduler has.
  std::map<LimitId, LimitUsage> limits{};
  /// By the rank of the first waiter of each.
  std::vector<Want> wants{};
  /// The scheduler is closed, and nothing runs under a cluster-wide limit.
  bool is_finished = false;
};

/// A coordinator's handle on its scheduler, which it may outlive. Thread-safe. Its calls run the
/// callbacks of the waiters that they start or refuse, and of the queries that they cancel.
class LeaseHolder {
 public:
  LeaseHolder() = default;
  explicit LeaseHolder(std::weak_ptr<detail::Core> core) : core_(std::move(core)) {}

  [[nodiscard]] NodeUsage usage() const;

  /// Gives the leases, and reports the usage that results, in one step.
  NodeUsage lease(const Leases& leases) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::weak_ptr<detail::Core> core_;
};

/// Leases the slots of cluster-wide limits to one scheduler. It is called outside the scheduler's
/// lock, and must not throw.
class Coordinator {
 public:
  virtual ~Coordinator() = default;

  /// Called by `QueryScheduler::create`, which fails if this does. May wait for the network.
  virtual absl::Status attach(LeaseHolder holder) = 0;

  /// Called by `reconfigure` before it changes anything, and fails it likewise. Returns a number
  /// that rises with each call, so that of two which overlap the scheduler ends with the same one.
  virtual absl::StatusOr<std::uint64_t> declare(const DeclaredLimits& limits) = 0;

  /// The node's usage has changed. Called from any thread, inside admissions and releases, so it
  /// must not wait. It is not called again until the usage has been read.
  virtual void wake() noexcept = 0;

  /// Called by `~QueryScheduler`. Slots may outlive it, and keep their lease until `is_finished`.
  /// From here on the coordinator's own destructor may run inside a release, and must not wait.
  virtual void detach() noexcept = 0;
};

}  // namespace laneway
