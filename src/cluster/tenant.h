#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "cluster/allotment.h"
#include "cluster/board.h"
#include "cluster/layout.h"
#include "cluster/pool.h"

namespace laneway::cluster {

/// What a member knows of the cluster, other than its pools.
struct Outlook {
  MemberId self{};
  Board board{};
  /// Listed after every pool that the tenant has been given was read. Unset while those who are
  /// missing may only be on their way back.
  std::optional<Members> alive{};
  /// As in `Leases`.
  TimePoint valid_until{};
  TimePoint stops_queries_at = never;
};

/// A pool that should replace the one that was read.
struct Proposal {
  LimitId limit{};
  StoredPool next{};
  /// Those that it grants slots to, and who would not notice.
  Members to_wake{};
};

/// One node's conduct: how much of its holdings its scheduler may use, and what it asks for and
/// gives back. It does no I/O and reads no clock. For one thread.
///
/// The scheduler is only ever given slots that a stored pool shows, and slots leave a pool only
/// after the scheduler has stopped using them. So a proposal may be stored or not; but before the
/// next step, its pool has to be read again, or else `rejoin` called once it can no longer be
/// stored.
class Tenant {
 public:
  /// While others wait, a node may pass freed slots to its own waiters for this long after a grant.
  /// It spreads the cost of a write over many short queries.
  static constexpr std::chrono::milliseconds turn{20};
  /// How long it keeps idle slots for a waiter that one of its own limits holds back, or for the
  /// next burst.
  static constexpr std::chrono::milliseconds long_turn{1000};
  /// How long it waits for a holder to answer before it takes the slots to be in use.
  static constexpr std::chrono::milliseconds patience{1000};
  /// How long after a grant it keeps the idle slots of a group that was made from a template.
  static constexpr std::chrono::seconds linger{10};

  explicit Tenant(LeaseHolder holder);

  /// Finds out what the scheduler wants, and returns the pools that are to be read before a step.
  std::vector<LimitId> observe();
  /// `pool` is unset if its znode makes no sense. The limit then has no slots.
  void learn(const LimitId& id, std::optional<StoredPool> pool);
  /// Leases the scheduler its holdings, and says what to store.
  std::vector<Proposal> step(const Outlook& outlook, TimePoint now);

  /// The outcomes of a proposal. `attempt` is how long the write took.
  void confirm(const Proposal& proposal);
  void back_off(const Proposal& proposal, Duration attempt, TimePoint now);

  /// Its znode is no longer as it was read. Returns whether that calls for a step.
  bool note_change(const LimitId& id);
  /// The member's bell has rung.
  void wake_up();
  /// Has the next steps look at every limit.
  void review_all();
  /// Has them look at a pool that may hold the slots of a dead member.
  void visit(const LimitId& id);
  /// The member has a new session, and others may have taken it for dead in between.
  void rejoin();

  /// In place of `step` while there is no session to rely on. With no share it ends the leases.
  void improvise(LeaseState state, TimePoint stops_queries_at, std::optional<Percent> share = {});

  /// When to step again, even if nothing else happens. It is past while work is left over.
  [[nodiscard]] TimePoint next_step() const noexcept { return next_step_; }
  /// Nothing is left to read or to store.
  [[nodiscard]] bool is_settled() const noexcept { return is_settled_; }
  [[nodiscard]] bool is_finished() const noexcept { return usage_.is_finished; }
  [[nodiscard]] std::map<LimitId, Heartbeat::Counts> counts() const;

 private:
  /// What it knows and remembers of one limit.
  struct Tenancy {
    /// Unset if the scheduler has no such limit.
    std::optional<LimitUsage> usage{};
    /// From its own config, and the last that the board had.
    SharedBounds configured{};
    std::optional<SharedBounds> stored{};
    /// The slots that it keeps at hand while nobody asks for them.
    std::int64_t share = 0;

    std::optional<StoredPool> read{};
    bool is_stale = true;
    bool is_to_be_read = false;
    /// It reads each change of the pool.
    bool follows = false;
    /// Someone may still be about to evict it, unless it replaces the version that it has read.
    bool is_unproven = false;

    std::int64_t grants = 0;
    TimePoint granted_at = TimePoint::min();
    TimePoint asked_at = never;
    TimePoint contested_at = TimePoint::min();
    /// As the last step allotted them.
    std::int64_t ready = 0;
    std::int64_t set_aside = 0;
    TimePoint ready_since = never;
    TimePoint patience_ends = never;

    int conflicts = 0;
    TimePoint writes_from = TimePoint::min();

    [[nodiscard]] LimitUsage use() const { return usage.value_or(LimitUsage()); }
    [[nodiscard]] SharedBounds bounds() const { return stored.value_or(configured); }
  };

  /// Where this node stands at one limit, for the length of a step.
  struct Stance {
    Tenancy* tenancy = nullptr;
    /// The slots that it can rely on.
    std::int64_t held = 0;
    bool is_new_grant = false;
    bool is_overdrawn = false;
    /// The priority of the first other member that is short of slots.
    std::optional<std::int64_t> rival{};
    /// Freed slots go back to the pool, and not to its own waiters.
    bool yields = false;
    /// The holders have all answered its ask, or have had their time.
    bool is_answered = false;

    [[nodiscard]] bool is_short() const { return is_overdrawn || rival.has_value(); }
    [[nodiscard]] Allotment allotment_of(std::int64_t idle, MemberId self) const;
  };
  using Stances = std::map<LimitId, Stance>;

  /// A template has bounds, and only its groups have slots.
  static bool has_slots(const LimitId& id);

  void take_usage(NodeUsage usage, const Leases& given);
  void continue_review();
  [[nodiscard]] bool is_declared(const LimitId& id) const;

  Stance stance_at(const LimitId& id, const Outlook& outlook, TimePoint now);
  Allotments allot_before_leasing(const Stances& stances, MemberId self, TimePoint now);
  [[nodiscard]] Lease lease_of(const LimitId& id, const Stances& stances,
                               const Allotment& allotment, const Outlook& outlook,
                               TimePoint now) const;
  [[nodiscard]] std::optional<std::int64_t> idle_slots_to_keep(const LimitId& id,
                                                               const Tenancy& tenancy,
                                                               const Outlook& outlook,
                                                               TimePoint now) const;
  Allotments allot_after_leasing(Stances& stances, const Allotments& before, MemberId self,
                                 TimePoint now);
  [[nodiscard]] Proposal propose(const LimitId& id, const Stance& stance,
                                 const Allotment& allotment, const Outlook& outlook,
                                 TimePoint now) const;
  bool may_send(Tenancy& tenancy, TimePoint now);
  void rest(const LimitId& id, const Lease& lease, const Allotment& allotment, MemberId self);
  /// Whether `time` is yet to come; if so, there will be a step then.
  bool is_before(TimePoint now, TimePoint time);

  LeaseHolder holder_;
  NodeUsage usage_;
  std::map<LimitId, Tenancy> tenancies_;
  /// The limits of the next step, which costs nothing for the others.
  std::set<LimitId> due_;
  /// Those that a review has yet to reach.
  std::set<LimitId> to_review_;
  /// When the scheduler's leases end, or have ended.
  TimePoint valid_until_ = TimePoint::min();
  bool has_outage_share_ = false;
  bool is_settled_ = false;
  TimePoint next_step_ = never;
  std::minstd_rand random_;
};

}  // namespace laneway::cluster
