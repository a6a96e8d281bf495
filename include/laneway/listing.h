#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "laneway/rejection.h"
#include "laneway/units.h"

namespace laneway {

/// Where a query would go, and what decided it.
struct Classification {
  int priority = 0;

  /// Empty for none.
  std::string lane{};
  /// False if the laning strategy decided.
  bool lane_named_by_query = false;

  /// The full name, with variables filled in.
  std::string group{};
  /// The full name as the config declares it.
  std::string declared_group{};
  /// The index of the selector that chose the group, if one did.
  std::optional<std::size_t> selector{};
};

/// A query as an operator sees it.
struct QueryInfo {
  std::string id{};
  /// Known for queries that have an id.
  std::string user{};
  std::string lane{};
  std::string group{};
  int priority = 0;
  int slots = 1;
  Bytes memory{};
  /// How long it has been waiting, or running.
  Duration age{};
};

struct WaitingQuery : QueryInfo {
  /// Its place in today's order, from 1. Shares between groups shift as queries run.
  std::size_t place = 0;
  TimePoint deadline = never;
  /// Set if the config learns run times, and the waiter is not behind a pause or a rate.
  std::optional<Duration> expected_wait{};
  /// The limit that holds it, in the form of the refusal that it would get if it could not wait.
  Rejection held_by{};
};

struct RunningQuery : QueryInfo {
  bool bypass = false;
  bool cancelled = false;
};

/// What is known of the queries with one fingerprint.
struct LearnedShape {
  std::uint64_t fingerprint = 0;
  /// Where the next would start. Empty unless the laning is learned.
  std::string lane{};
  /// How many recent runs its times rest on. They stop counting at a few dozen.
  std::int64_t runs = 0;
  /// The geometric mean of their run times, and the arithmetic one.
  Duration typical{};
  Duration mean{};
  /// What is booked for one that asks for no memory.
  Bytes memory{};
};

}  // namespace laneway
