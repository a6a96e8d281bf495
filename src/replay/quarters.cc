#include "replay/quarters.h"

#include <algorithm>
#include <vector>

namespace laneway::replay {

Quarters::Quarters(std::span<const Row> rows) {
  std::vector<Rank> ranks;
  ranks.reserve(rows.size());
  for (const Row& row : rows) ranks.emplace_back(row.duration, &row);

  const auto start_of = [&](std::size_t quarter) {
    const std::size_t before = (ranks.size() * quarter + quarter_count - 1) / quarter_count;
    return ranks.begin() + static_cast<std::ptrdiff_t>(before);
  };
  for (std::size_t quarter = 0; quarter < quarter_count; ++quarter) {
    const auto start = start_of(quarter);
    const auto end = start_of(quarter + 1);
    std::nth_element(start, end, ranks.end());
    if (quarter < firsts_.size()) {
      firsts_[quarter] = end == ranks.end() ? Rank(Duration::max(), nullptr) : *end;
    }
    if (start == end) continue;
    const auto [quickest, slowest] = std::minmax_element(start, end);
    bounds_[quarter] = {.shortest = quickest->first, .longest = slowest->first};
  }
}

std::size_t Quarters::of(const Row& row) const {
  const Rank rank(row.duration, &row);
  return static_cast<std::size_t>(
      std::ranges::count_if(firsts_, [&](const Rank& first) { return first <= rank; }));
}

}  // namespace laneway::replay
