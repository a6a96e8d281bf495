#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "laneway/config/doris.h"

namespace laneway::detail {

/// A property that groups share 100% of.
struct SummedProperty {
  std::string_view name;
  /// Whether each tag has a sum of its own. Each compute group always does.
  bool per_tag;
  Percent (*of)(const DorisProperties& properties);
};
extern const std::array<SummedProperty, 4> summed_properties;

/// An exact sum of percentages.
class PercentSum {
 public:
  void add(Percent share) { millionths_ += millionths(share); }
  void add(PercentSum other) { millionths_ += other.millionths_; }
  void remove(Percent share) { millionths_ -= millionths(share); }

  /// Doris forgives a millionth, so that thirds and sixths that were rounded up still fit.
  [[nodiscard]] bool is_over_100() const { return millionths_ > millionths(100_percent) + 1; }
  [[nodiscard]] double value() const { return static_cast<double>(millionths_) / 1e6; }

 private:
  static std::int64_t millionths(Percent share);

  std::int64_t millionths_ = 0;
};

/// The running sums over a catalog's groups, so that a statement does not have to visit them all.
class GroupSums {
 public:
  /// Describes a sum that is now over 100%, if there is one.
  std::optional<std::string> add(const DorisGroupKey& key, const DorisProperties& properties);
  void remove(const DorisGroupKey& key, const DorisProperties& properties);
  /// How many the groups have between them.
  [[nodiscard]] std::size_t tags() const { return tags_; }

 private:
  template <class Visit>
  void for_each_sum(const DorisGroupKey& key, const DorisProperties& properties, Visit visit);

  // By property, compute group and tag. Groups with no tag have a sum of their own.
  absl::flat_hash_map<std::tuple<const SummedProperty*, std::string, std::string>, PercentSum>
      sums_;
  std::size_t tags_ = 0;
};

}  // namespace laneway::detail
