#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "laneway/detail/limits/node.h"

namespace laneway::detail {

/// The tickets of the `Loan`s that have yet to be recalled. Passive.
class Loans {
 public:
  [[nodiscard]] bool empty() const noexcept { return tickets_.empty(); }
  [[nodiscard]] List<Ticket, Loans>& tickets() noexcept { return tickets_; }

  [[nodiscard]] std::int64_t count_at(const Node& node) const {
    const auto found = empty() ? counts_.end() : counts_.find(&node);
    return found != counts_.end() ? found->second : 0;
  }

  /// Asks once for each limit, however many loans it has.
  template <class IsMeant>
  [[nodiscard]] bool any_limit(IsMeant is_meant) const {
    return std::any_of(counts_.begin(), counts_.end(),
                       [&](const auto& count) { return is_meant(*count.first); });
  }

  void add(Ticket& room) {
    tickets_.push_back(room);
    for (const Node* node : room.path->nodes) ++counts_[node];
  }

  void remove(Ticket& room) {
    if (!tickets_.is_linked(room)) return;
    tickets_.unlink(room);
    for (const Node* node : room.path->nodes) {
      if (--counts_[node] == 0) counts_.erase(node);
    }
  }

 private:
  List<Ticket, Loans> tickets_;
  absl::flat_hash_map<const Node*, std::int64_t> counts_;
};

}  // namespace laneway::detail
