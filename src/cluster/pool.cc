#include "cluster/pool.h"

#include <algorithm>
#include <utility>

namespace laneway::cluster {

Holding Pool::holding_of(MemberId member) const {
  const auto found = holdings.find(member);
  return found != holdings.end() ? found->second : Holding{};
}

const Ask* Pool::ask_of(MemberId member) const {
  const auto found =
      std::find_if(line.begin(), line.end(), [&](const Ask& ask) { return ask.member == member; });
  return found != line.end() ? &*found : nullptr;
}

std::optional<std::int64_t> Pool::places_for(MemberId self, QueueSize size) const {
  std::optional<std::int64_t> places = size.amount();
  if (!places) return std::nullopt;
  for (const auto& [member, holding] : holdings) {
    if (member != self) *places -= std::min(holding.places, *places);
  }
  return std::max(*places, holding_of(self).places);
}

std::optional<std::int64_t> Pool::first_rival(MemberId self, std::int64_t limit) const {
  for (const Ask& ask : line) {
    if (ask.member != self && ask.slots <= limit) return ask.priority;
  }
  return std::nullopt;
}

std::int64_t Pool::free_slots(std::int64_t limit) const {
  for (const auto& [member, holding] : holdings) {
    // Stopping at the first overdraft keeps any values from overflowing.
    if (limit >= 0) limit -= holding.slots;
  }
  return limit;
}

bool Pool::all_have_answered() const {
  return std::all_of(holdings.begin(), holdings.end(), [](const auto& entry) {
    return entry.second.slots == 0 || entry.second.has_answered;
  });
}

void Pool::post(MemberId member, const std::optional<Ask>& ask) {
  for (Ask& old : line) {
    if (old.member == member && ask && old.priority == ask->priority) return void(old = *ask);
  }
  std::erase_if(line, [&](const Ask& old) { return old.member == member; });
  if (!ask) return;
  const auto is_behind = [&](const Ask& other) { return other.priority < ask->priority; };
  line.insert(std::find_if(line.begin(), line.end(), is_behind), *ask);
}

void Pool::grant(MemberId member, std::int64_t slots, std::int64_t queries) {
  Holding& holding = holdings[member];
  holding = {.slots = holding.slots + slots,
             .places = std::max<std::int64_t>(holding.places - queries, 0),
             .grants = holding.grants + 1,
             .has_answered = true};
}

std::vector<Ask> Pool::settle(std::int64_t limit) {
  std::vector<Ask> granted;
  std::int64_t free = free_slots(limit);
  for (const Ask& ask : std::exchange(line, {})) {
    if (ask.slots <= free) {
      free -= ask.slots;
      grant(ask.member, ask.slots, 1);
      granted.push_back(ask);
    } else {
      if (ask.slots <= limit) free = 0;
      line.push_back(ask);
    }
  }
  return granted;
}

void Pool::keep_only(const Members& alive) {
  std::erase_if(line, [&](const Ask& ask) { return !alive.contains(ask.member); });
  std::erase_if(holdings, [&](const auto& entry) { return !alive.contains(entry.first); });
}

void Pool::tidy() {
  for (auto& [member, holding] : holdings) holding.has_answered &= !line.empty();
  std::erase_if(holdings, [&](const auto& entry) {
    const Holding& holding = entry.second;
    // If its count of grants began again, it could take the next one for the last.
    return holding.slots == 0 && holding.places == 0 &&
           (holding.grants == 0 || ask_of(entry.first) == nullptr);
  });
}

}  // namespace laneway::cluster
