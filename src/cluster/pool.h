#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "cluster/member.h"
#include "laneway/limit.h"

namespace laneway::cluster {

/// What one member has of one limit. Anyone may grant it slots, but only it gives them back.
struct Holding {
  std::int64_t slots = 0;
  /// Its part of a bounded queue.
  std::int64_t places = 0;
  /// Counts its grants, so that the member can tell when its turn starts.
  std::int64_t grants = 0;
  /// It knows that slots are short, and has given its idle ones back.
  bool has_answered = false;

  friend bool operator==(const Holding&, const Holding&) = default;
};

/// A member's request for the slots of one query.
struct Ask {
  enum class Manner : std::uint8_t {
    watches,       ///< It reads each change of the pool.
    needs_answer,  ///< It also has queries to refuse unless slots turn up, so holders must answer.
    dozes,         ///< Whoever grants it must ring its bell.
  };

  MemberId member{};
  std::int64_t slots = 1;
  std::int64_t priority = 0;
  Manner manner = Manner::watches;

  friend bool operator==(const Ask&, const Ask&) = default;
};

/// Who has and who wants the slots of one limit. A member changes it by replacing the version that
/// it read. A plain value: no I/O, clock or lock.
struct Pool {
  std::map<MemberId, Holding> holdings{};
  /// By priority, and then first come. A member has one ask, which a grant uses up: one that has
  /// died or frozen cannot ask again, and so is granted no more.
  std::vector<Ask> line{};

  [[nodiscard]] bool empty() const noexcept { return holdings.empty() && line.empty(); }
  [[nodiscard]] Holding holding_of(MemberId member) const;
  [[nodiscard]] const Ask* ask_of(MemberId member) const;
  /// Negative while a lowered limit drains.
  [[nodiscard]] std::int64_t free_slots(std::int64_t limit) const;
  [[nodiscard]] bool all_have_answered() const;
  /// How many waiters the member may have, if the queue is bounded. It keeps the places that it
  /// has.
  [[nodiscard]] std::optional<std::int64_t> places_for(MemberId self, QueueSize size) const;
  /// The priority of the first other member that asks for what the limit could give.
  [[nodiscard]] std::optional<std::int64_t> first_rival(MemberId self, std::int64_t limit) const;

  /// Replaces the member's ask, which keeps its place if its priority is the same.
  void post(MemberId member, const std::optional<Ask>& ask);
  void grant(MemberId member, std::int64_t slots, std::int64_t queries);

  /// Grants free slots to the line in order, and returns the asks that it has granted. One that
  /// does not fit keeps the slots from later ones, unless it never could.
  std::vector<Ask> settle(std::int64_t limit);

  void keep_only(const Members& alive);
  /// Drops what says nothing, so that a pool which nobody uses is empty.
  void tidy();

  friend bool operator==(const Pool&, const Pool&) = default;
};

/// Which state of a pool's znode was read. Versions start again when the znode is made anew.
struct Stamp {
  /// Zero if there was no znode.
  std::uint64_t incarnation = 0;
  std::int32_t version = 0;

  friend bool operator==(const Stamp&, const Stamp&) = default;
};

struct StoredPool {
  Pool pool{};
  Stamp stamp{};
};

}  // namespace laneway::cluster
