#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "replay/syntax/record_reader.h"

namespace laneway::replay {

/// Ends each item of a list in a cell.
inline constexpr char item_end = '\x1f';

/// Makes records of keys and values look like rows of a table. A nested key goes by its path, as in
/// "context.user". Not thread-safe.
class Keys {
 public:
  static constexpr std::size_t longest = 255;

  /// Keeps no values, and learns which keys there are.
  Keys() = default;
  /// Keeps the values of those `names` that `wanted` points to, in any letter case.
  Keys(std::span<const std::string> names, std::span<const std::size_t> wanted, bool keeps_spaces);

  /// In the order in which they were first met.
  [[nodiscard]] const std::vector<std::string>& learned() const { return learned_; }

  /// Starts a record.
  void clear();
  /// Where the value of `key` goes. Null if it is not wanted.
  [[nodiscard]] std::string* value_of(std::string_view key);
  void set(std::string_view key, std::string_view value) {
    if (std::string* place = value_of(key)) place->assign(value);
  }
  [[nodiscard]] bool wants_any_below(std::string_view path) const;
  /// One for each of `names`, or a blank one while learning.
  [[nodiscard]] Cells cells();

 private:
  struct Wanted {
    std::string name;
    std::size_t index;
    std::string value{};
  };

  bool is_learning_ = true;
  bool keeps_spaces_ = false;
  std::vector<std::string> learned_;
  absl::flat_hash_set<std::string> known_;

  std::vector<Wanted> wanted_;
  // Places in `wanted_`. Few names share a size, so this is quicker than hashing every key.
  std::vector<std::vector<std::size_t>> by_size_;
  // What stands before each dot of a wanted name, by its size.
  std::vector<std::vector<std::string>> parents_;
  std::vector<std::string_view> cells_{1};
};

}  // namespace laneway::replay
