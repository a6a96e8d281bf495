#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace laneway::detail {

/// How many idle things of one kind are kept, so that a user who comes back needs no lock and no
/// allocation. It grows by one for each that was freed and is then needed again, and shrinks a
/// little for each that is freed. So regular users come to be kept, and neither one-off users nor
/// the odd return add up. Each thing is known by a hash.
class Retention {
 public:
  static constexpr std::int64_t least = 256;
  static constexpr std::int64_t most = 32768;

  [[nodiscard]] std::int64_t size() const noexcept { return worth_ / worth_of_return; }

  /// Call before either of the others.
  void prepare() { freed_.resize(most); }

  void note_freed(std::uint64_t hash) noexcept {
    freed_[hash % most] = static_cast<std::uint32_t>(hash >> 32U);
    worth_ = std::max(worth_ - 1, least * worth_of_return);
  }

  void note_needed(std::uint64_t hash) noexcept {
    if (freed_[hash % most] != hash >> 32U) return;
    freed_[hash % most] = 0;
    worth_ = std::min(worth_ + worth_of_return, most * worth_of_return);
  }

 private:
  /// Keeping more is worth it while over one in this many come back.
  static constexpr std::int64_t worth_of_return = 16;

  std::int64_t worth_ = least * worth_of_return;
  std::vector<std::uint32_t> freed_;
};

}  // namespace laneway::detail
