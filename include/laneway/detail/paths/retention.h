#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace laneway::detail {

/// How many idle things of one kind are kept, so that a user who comes back needs no lock and no
/// allocation. It grows for each that was freed and is then needed again, and shrinks a little for
/// each that is freed. So regular users come to be kept, and neither one-off users nor the odd
/// return add up. Each thing is known by a hash.
class Retention {
 public:
  static constexpr std::int64_t least = 256;
  static constexpr std::int64_t most = 32768;

  [[nodiscard]] std::int64_t size() const noexcept { return static_cast<std::int64_t>(size_); }

  /// Call before either of the others.
  void prepare() { freed_.resize(most); }

  void note_freed(std::uint64_t hash) noexcept {
    freed_[hash % most] = static_cast<std::uint32_t>(hash >> 32U);
    size_ = std::max<double>(size_ - growth * least_share_returning, least);
  }

  /// `kept` is how many there are without it.
  void note_needed(std::uint64_t hash, std::size_t kept) noexcept {
    if (freed_[hash % most] != hash >> 32U) return;
    freed_[hash % most] = 0;
    size_ = std::clamp<double>(std::min(size_, static_cast<double>(kept)) + growth, size_, most);
  }

 private:
  /// One that returns makes room for a few others, which need not all be freed to prove that they
  /// do.
  static constexpr double growth = 4;
  static constexpr double least_share_returning = 1.0 / 16;

  double size_ = least;
  std::vector<std::uint32_t> freed_;
};

}  // namespace laneway::detail
