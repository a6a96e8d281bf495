#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "laneway/detail/base/list.h"
#include "laneway/detail/paths/limit_spec.h"
#include "laneway/detail/shards/ticket.h"
#include "laneway/snapshot.h"

namespace laneway::detail {

struct Entry;

/// What became of some queries.
struct Tally {
  Tally& operator+=(const Tally& more) noexcept {
    outcomes += more.outcomes;
    timings.wait += more.timings.wait;
    timings.run += more.timings.run;
    return *this;
  }

  Outcomes outcomes;
  Timings timings;
};

/// Whether it is by learning, and not by name, that a query is in a lane of this length.
inline bool is_sorted_into(const Query& query, std::optional<Length> lane) noexcept {
  return lane && query.lane.empty();
}

/// One shard's way along one path: all that a query needs to be admitted at once. Guarded by that
/// shard. It is made, brought up to date and freed under the scheduler's lock too.
struct alignas(64) Route {
  Route(Path& along, Shard& in) noexcept : path(along), shard(in) {}

  /// Takes `credit` at every limit, or at none. Returns the first that is short.
  const Account* draw(const Credit& credit) noexcept {
    std::int64_t signs = 0;
    for (Account* account : accounts) signs |= (account->balance -= credit).signs();
    if (signs >= 0) [[likely]]
      return nullptr;
    const Account* lacking = top_up();
    if (lacking != nullptr) pay_in(credit);
    return lacking;
  }

  void pay_in(const Credit& credit) noexcept {
    bool all_keep = true;
    for (Account* account : accounts) {
      account->balance += credit;
      all_keep &= account->keeps;
    }
    if (all_keep) [[likely]]
      return;
    for (Account* account : accounts) account->return_unless_kept();
  }

  [[gnu::noinline]] const Account* top_up() noexcept {
    // Looking first keeps a flood at a full limit from writing to the pools of the others.
    for (const Account* account : accounts) {
      if (!account->pool.may_cover(account->balance)) return account;
    }
    for (Account* account : accounts) {
      if (!account->top_up()) return account;
    }
    return nullptr;
  }

  /// At the limits that have bounds, in the path's order.
  absl::InlinedVector<Account*, 6> accounts;
  Flags<Trait> traits{};
  bool is_timed = false;
  bool may_offer_seats = false;
  std::optional<Length> length;

  List<Ticket, OnRoute> running;
  Path& path;
  /// These four are since they were last gathered. All were refused as `Reason::full`.
  std::uint64_t admitted = 0;
  std::uint64_t refused = 0;
  /// The parts of a `Histogram`, whose sum in seconds would cost each release a division.
  std::chrono::duration<double, std::nano> time_run{};
  decltype(Histogram::buckets) run_times{};

  Shard& shard;
  /// That of the plan that all of this is from.
  std::uint32_t plan_version = 0;
  /// Set if the path has a grant policy.
  std::shared_ptr<const LimitSpec> granter;
  /// What a query can ask for without being too large.
  Demand most;
  bool may_use_notices = false;
  /// Those of a query that has only just started.
  Alerts first_alerts;
  List<Entry, OnRoute> entries;
  std::size_t kept_entries = 0;
};

}  // namespace laneway::detail
