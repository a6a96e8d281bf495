#pragma once

// Needs the library laneway::zookeeper.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "laneway/coordinator.h"

// Cluster-wide limits on ZooKeeper. Link with laneway::zookeeper.
namespace laneway {

struct LeaseStatus {
  LeaseState state = LeaseState::joining;
  /// Greater than any that a node saw while it held slots that have since come to this one.
  std::int64_t fencing_token = 0;
  /// Why the last exchange with ZooKeeper failed; OK if it did not.
  absl::Status problem{};
};

/// One of ZooKeeper's identities, such as {"digest", "laneway:secret"}.
struct ZooKeeperIdentity {
  std::string scheme{};
  std::string id{};
};

/// What becomes of a node's running queries when its leases come into doubt.
enum class WhenInDoubt : std::uint8_t {
  finish_queries,  ///< They run on, even if other nodes are given their slots meanwhile.
  stop_queries,    ///< They are signalled, before their slots can go to another node.
};

struct ZooKeeperOptions {
  /// Such as "zk1:2181,zk2:2181,zk3:2181". Required.
  std::string servers{};
  /// Nodes with the same root share their limits.
  std::string root = "/laneway";

  /// How long a dead node keeps its slots. The servers may raise or lower it.
  std::chrono::milliseconds session_timeout = std::chrono::seconds(10);
  /// How long `QueryScheduler::create`, `reconfigure` and the operator's calls wait for ZooKeeper.
  Timeout request_timeout = std::chrono::seconds(15);

  /// What to authenticate with. With any, only these identities can use the root's znodes.
  std::vector<ZooKeeperIdentity> credentials{};
  /// Others that may change those znodes, and that may read them, as an ACL names them.
  std::vector<ZooKeeperIdentity> writers{};
  std::vector<ZooKeeperIdentity> readers{};

  /// The part of each limit, rounded up, that this node uses on its own while it has no lease. The
  /// cluster can then exceed the limit, and a scheduler can be created during an outage.
  std::optional<Percent> outage_share{};

  /// Called on the coordinator's thread. Must be short, and must not throw.
  std::function<void(LeaseState)> on_lease_state{};

  WhenInDoubt when_in_doubt = WhenInDoubt::finish_queries;
};

/// New values for some of a limit's bounds.
struct BoundsChange {
  std::optional<std::int64_t> max_concurrency{};
  std::optional<QueueSize> max_queue_size{};
};

/// One limit, over all live nodes. A template's counts are the sums over its groups.
struct ClusterLimit {
  SharedBounds bounds{};
  std::int64_t slots_leased = 0;
  /// From the nodes' heartbeats, and up to a third of a session timeout old.
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  /// How many nodes have other bounds in their own config, which the stored ones override.
  std::int64_t nodes_overridden = 0;
  /// A bound comes from `set` or from one node's `reconfigure`, and a restart will not undo it.
  bool is_live_change = false;
};

struct ClusterMember {
  /// Its name in ZooKeeper, which it keeps for as long as it runs.
  std::string id{};
  /// Its host and process id.
  std::string name{};
  /// Of each limit at which it has any.
  std::map<LimitId, std::int64_t> slots_leased{};
};

struct ClusterView {
  std::int64_t nodes = 0;
  /// With the groups made from templates that are in use.
  std::map<LimitId, ClusterLimit> limits{};
  std::vector<ClusterMember> members{};
};

/// Give it to one scheduler as `Options::coordinator`, which makes that scheduler a node of the
/// cluster. Without one it can still `view`, `set` and `clear`. Thread-safe.
///
/// It runs one thread besides those of ZooKeeper's client, and brief ones to look names up. The
/// callbacks of waiters that a new lease starts run on that thread, so one that blocks puts the
/// node's leases in doubt.
class ZooKeeperCoordinator : public Coordinator {
 public:
  /// Checks the options, and does not connect yet.
  static absl::StatusOr<std::shared_ptr<ZooKeeperCoordinator>> create(
      const ZooKeeperOptions& options);

  /// Never waits.
  [[nodiscard]] virtual LeaseStatus status() const = 0;

  /// Reads the stored limits and every node's counts from ZooKeeper.
  virtual absl::StatusOr<ClusterView> view() = 0;

  /// Changes a limit for every node, whatever their configs say now.
  virtual absl::Status set(const LimitId& limit, const BoundsChange& change) = 0;
  absl::Status store(const LimitId& limit, const SharedBounds& bounds) {
    return set(limit, {bounds.max_concurrency, bounds.max_queue_size});
  }

  /// Returns a limit to the bounds in the nodes' configs, or the lowest of them if they differ.
  virtual absl::Status clear(const LimitId& limit) = 0;
};

}  // namespace laneway
