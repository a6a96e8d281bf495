#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/fixed_array.h"
#include "laneway/detail/base/arena.h"
#include "laneway/detail/base/hash.h"
#include "laneway/detail/paths/plan.h"
#include "laneway/detail/paths/retention.h"
#include "laneway/detail/shards/route.h"

namespace laneway::detail {

/// What leads a query to its path. Under one plan, queries with equal keys have the same path.
struct RouteKey {
  enum class Kind : std::uint16_t {
    group,      ///< `first` is its name, or empty for the default.
    instance,   ///< The names of the group and of its template.
    selection,  ///< What the selectors read.
  };

  [[nodiscard]] std::uint32_t tag() const noexcept {
    return static_cast<std::uint32_t>(kind) << 16U | static_cast<std::uint32_t>(lane);
  }

  Kind kind;
  LaneNumber lane;
  std::string_view first{};
  std::string_view second{};
};

struct ByAge;

struct alignas(64) Entry : Hook<OnRoute>, Hook<ByAge> {
  explicit Entry(const RouteKey& key)
      : tag(key.tag()),
        first_size(static_cast<std::uint32_t>(key.first.size())),
        text(key.first.size() + key.second.size()) {
    std::copy(key.second.begin(), key.second.end(),
              std::copy(key.first.begin(), key.first.end(), text.begin()));
  }

  [[nodiscard]] bool has(const RouteKey& key) const noexcept {
    return tag == key.tag() && SameName()({text.data(), first_size}, key.first) &&
           SameName()({text.data() + first_size, text.size() - first_size}, key.second);
  }

  Entry* next_in_bucket = nullptr;
  std::size_t hash = 0;
  Route* route = nullptr;
  std::uint32_t plan_version = 0;
  std::uint32_t tag;
  std::uint32_t first_size;
  bool is_kept = false;
  absl::FixedArray<char, 32> text;
};

/// One shard's memory of where queries went, which spares the next ones the selectors and the lock.
class Directory {
 public:
  /// Its names, and so many entries, last as long as a route. Any number of users can lead to one,
  /// so its others are spare, and the oldest spare entry makes way for the next.
  static constexpr std::size_t kept_for_a_route = 4;
  /// Past this, a key is not remembered.
  static constexpr std::size_t longest_key = 4096;

  Directory() = default;
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory() {
    for (auto* entries : {&kept_, &spare_}) {
      for (Entry& entry : *entries) arena_.free(entry);
    }
  }

  /// Null unless it was added under this plan.
  [[nodiscard]] Route* find(const RouteKey& key, const Plan& plan) const noexcept {
    const Entry* entry = find(key, hash_of(key));
    return entry != nullptr && entry->plan_version == plan.version ? entry->route : nullptr;
  }

  void add(const RouteKey& key, Route& route) {
    if (key.first.size() + key.second.size() > longest_key) return;
    const std::size_t hash = hash_of(key);
    if (Entry* old = find(key, hash)) erase(*old);
    const bool is_kept =
        key.kind != RouteKey::Kind::selection || route.kept_entries < kept_for_a_route;
    if (!is_kept) make_room_for_spare(hash);
    if (2 * ++size_ > buckets_.size()) grow();
    Entry& entry = *arena_.make<Entry>(key).release();
    entry.hash = hash;
    entry.route = &route;
    entry.plan_version = route.plan_version;
    entry.next_in_bucket = std::exchange(bucket_of(hash), &entry);
    entry.is_kept = is_kept;
    (is_kept ? kept_ : spare_).push_back(entry);
    ++(is_kept ? route.kept_entries : spares_);
    route.entries.push_back(entry);
  }

  void forget(Route& route) noexcept {
    for (Entry& entry : route.entries) erase(entry);
  }

 private:
  void grow() {
    buckets_.assign(2 * buckets_.size(), nullptr);
    for (auto* entries : {&kept_, &spare_}) {
      for (Entry& entry : *entries) {
        entry.next_in_bucket = std::exchange(bucket_of(entry.hash), &entry);
      }
    }
  }

  void make_room_for_spare(std::size_t hash) {
    retention_.prepare();
    retention_.note_needed(hash, spares_);
    while (std::cmp_greater_equal(spares_, retention_.size())) {
      retention_.note_freed(spare_.front().hash);
      erase(spare_.front());
    }
  }

  [[nodiscard]] std::size_t hash_of(const RouteKey& key) const noexcept {
    return hash_text(seed_ + key.tag(), key.first) ^ hash_text(other_seed_, key.second);
  }

  Entry*& bucket_of(std::size_t hash) noexcept { return buckets_[hash & (buckets_.size() - 1)]; }

  [[nodiscard]] Entry* find(const RouteKey& key, std::size_t hash) const noexcept {
    Entry* entry = buckets_[hash & (buckets_.size() - 1)];
    for (; entry != nullptr; entry = entry->next_in_bucket) {
      if (entry->hash == hash && entry->has(key)) [[likely]]
        break;
    }
    return entry;
  }

  void erase(Entry& entry) noexcept {
    Entry** link = &bucket_of(entry.hash);
    while (*link != &entry) link = &(*link)->next_in_bucket;
    *link = entry.next_in_bucket;
    List<Entry, ByAge>::unlink(entry);
    List<Entry, OnRoute>::unlink(entry);
    --size_;
    --(entry.is_kept ? entry.route->kept_entries : spares_);
    arena_.free(entry);
  }

  /// Sparse, since a branch that is guessed wrongly costs as much as the rest of a look-up.
  std::vector<Entry*> buckets_ = std::vector<Entry*>(1024);
  std::uint64_t seed_ = mix(reinterpret_cast<std::uintptr_t>(this));
  std::uint64_t other_seed_ = mix(seed_);
  std::size_t size_ = 0;
  std::size_t spares_ = 0;
  Arena arena_;
  Retention retention_;
  List<Entry, ByAge> kept_;
  List<Entry, ByAge> spare_;
};

}  // namespace laneway::detail
