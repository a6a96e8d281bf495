#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "laneway/config/druid/rules.h"

namespace laneway::druid {

/// A server that holds the segment in question. It owns nothing.
struct DataServer {
  enum class Kind : std::uint8_t { historical, realtime };

  std::string_view tier = default_tier;
  int priority = 0;
  Kind kind = Kind::historical;
  /// The broker's open connections to it.
  std::int64_t connections = 0;
};

/// The `druid.broker.select.tier` and `druid.broker.balancer.type` properties. A plain value.
struct ServerSelection {
  enum class Order : std::uint8_t {
    highest_priority,
    lowest_priority,
    custom,  ///< `priorities` in turn, then the others from the highest down.
    strict,  ///< `priorities` in turn, and no others.
    pooled,  ///< `priorities` as equals, and no others.
  };
  /// How to choose among servers of equal rank.
  enum class Balancer : std::uint8_t { random, connection_count };

  Order order = Order::highest_priority;
  std::vector<int> priorities{};
  /// If set, this tier's servers come before all others.
  std::string preferred_tier{};
  Balancer balancer = Balancer::random;

  friend bool operator==(const ServerSelection&, const ServerSelection&) = default;
};

/// The indexes of up to `count` of `servers`, best rank first. Realtime servers make up the number
/// after the historicals, but a single pick takes one only if no historical holds the segment.
/// `seed` settles what is left to chance: pass a different one each time, such as a counter.
std::vector<std::size_t> pick_servers(const ServerSelection& selection,
                                      std::span<const DataServer> servers, std::size_t count,
                                      std::uint64_t seed);

}  // namespace laneway::druid
