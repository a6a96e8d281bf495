#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "laneway/detail/base/hook.h"
#include "laneway/detail/limits/demand.h"
#include "laneway/units.h"

namespace laneway::detail {

struct Path;
struct Ticket;
struct Wait;

/// Priority and then arrival; lower goes first. Ageing is folded into `key`, so it never changes.
struct Rank {
  std::int64_t key = 0;
  std::uint64_t arrival = 0;

  friend auto operator<=>(const Rank&, const Rank&) = default;
};

/// What can still turn a waiter away.
enum class Footing : std::uint8_t {
  newcomer,  ///< A full queue.
  on_trial,  ///< Also a cluster-wide `reject` limit that turns out to have no room.
  resumed,   ///< Neither, since it has yielded.
};

/// Which budgets a waiter can be short of. Waiters that differ in this stand in separate lines, so
/// that one which waits for memory is not in front of one that books none.
struct Needs {
  static constexpr std::uint8_t memory = 1;
  static constexpr std::uint8_t cost = 2;
  /// It could not start even if everything else ended, so it is in nobody's way.
  static constexpr std::uint8_t stranded = 4;
  static constexpr std::size_t count = 5;
};

/// A query that asks for room.
struct Request {
  Path* path = nullptr;
  Demand demand{};
  Rank rank{};
  int priority = 0;
  /// Its place in a shortest-first order; zero once nothing shorter may pass it.
  std::uint8_t size_class = 0;
  Footing footing = Footing::newcomer;
  std::uint8_t needs = 0;
  /// It asked for no memory, so the policy on its path decides.
  bool takes_grant : 1 = false;
  bool blocks_thread : 1 = false;
  /// Its turn has come once, and it has a `Claim`.
  bool has_claim : 1 = false;
  /// It starts whether or not there is room.
  bool is_forced : 1 = false;
};

struct ByArrival;
struct ByDeadline;
struct ByRank;

/// A request in the queue, which does not look into `ticket` or `wait`.
struct Queued : Request, Hook<ByRank>, Hook<ByDeadline>, Hook<ByArrival> {
  Queued(const Request& request, TimePoint now, TimePoint latest) noexcept
      : Request(request), arrived(now), deadline(latest) {}

  TimePoint arrived;
  TimePoint deadline;
  /// Made ahead of admission if there is more to remember.
  Ticket* ticket = nullptr;
  Wait* wait = nullptr;
};

struct ByDeadline {
  static bool before(const Queued& a, const Queued& b) noexcept { return a.deadline < b.deadline; }
};

struct ByRank {
  static bool before(const Queued& a, const Queued& b) noexcept { return a.rank < b.rank; }
};

}  // namespace laneway::detail
