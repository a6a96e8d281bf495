#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "laneway/query.h"

namespace laneway::druid {

/// The tier of a server that names none.
inline constexpr std::string_view default_tier = "_default_tier";

/// How many copies of a segment each tier holds.
using Replicas = std::map<std::string, int, std::less<>>;

/// A load, drop or broadcast rule: what becomes of the segments in a stretch of time.
struct Rule {
  enum class Action : std::uint8_t { load, drop, broadcast };

  struct AllTime {
    friend bool operator==(const AllTime&, const AllTime&) = default;
  };
  /// From `period` ago.
  struct Recent {
    Period period{};
    bool include_future = true;

    friend bool operator==(const Recent&, const Recent&) = default;
  };
  /// Up to `period` ago.
  struct Older {
    Period period{};

    friend bool operator==(const Older&, const Older&) = default;
  };

  Action action = Action::load;
  std::variant<AllTime, Interval, Recent, Older> scope{};
  /// Empty unless the rule loads.
  Replicas replicas{};

  /// The time that the rule covers at `now`. Either end may be infinite.
  [[nodiscard]] Interval reach(absl::Time now) const;

  /// A drop rule must cover the whole segment, and the others any part of it.
  [[nodiscard]] bool applies_to(const Interval& segment, absl::Time now) const;

  friend bool operator==(const Rule&, const Rule&) = default;
};

/// Such as `loadByPeriod P1M {"_default_tier": 1, "hot": 3}`.
std::string to_string(const Rule& rule);

/// The index of the first of `rules` that applies to a segment.
std::optional<std::size_t> first_match(std::span<const Rule> rules, const Interval& segment,
                                       absl::Time now);

/// The rules of every data source. A plain value.
struct RuleBook {
  std::map<std::string, std::vector<Rule>, std::less<>> by_data_source{};
  /// The rules of each data source that is not listed above.
  std::vector<Rule> unlisted{};
  /// The entry of `by_data_source` whose rules come after every data source's own.
  std::string default_name = "_default";

  /// The rules to try for a data source, in order. They point into this book.
  [[nodiscard]] std::vector<const Rule*> chain(std::string_view data_source) const;

  /// The tiers that hold a segment, leaving out those with no copy. Empty if it is dropped or
  /// broadcast, or if no rule applies.
  [[nodiscard]] Replicas replicas(std::string_view data_source, const Interval& segment,
                                  absl::Time now) const;

  friend bool operator==(const RuleBook&, const RuleBook&) = default;
};

/// A stretch of time and the rule that decides where its data is.
struct Placement {
  Interval interval;
  const Rule* rule = nullptr;
};

/// Cuts `intervals` at the rules' edges and gives each piece to the first rule that covers it. The
/// pieces come in the order of `chain`, and those that no rule covers are left out.
std::vector<Placement> place(std::span<const Rule* const> chain,
                             std::span<const Interval> intervals, absl::Time now);

}  // namespace laneway::druid
