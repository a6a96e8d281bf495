#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/base/hash.h"
#include "laneway/detail/learning/scale.h"
#include "laneway/detail/learning/shape.h"

namespace laneway::detail {

/// What an admission or a release needs to know of a shape, in one word.
class Digest {
 public:
  explicit Digest(const Shape& shape) noexcept
      : size_(shorten(shape.size())),
        record_(shape.is_trusted()       ? Record::trusted
                : shape.sizes.back() > 0 ? Record::full
                                         : Record::thin),
        timing_(shape.has_cpu_times      ? Timing::cpu
                : shape.often_overruns() ? Timing::erratic
                                         : Timing::wall),
        typical_(shape.is_settled() ? shorten(std::exp(shape.times.log_mean)) : 0),
        memory_(shorten(static_cast<double>(shape.memory))) {}

  [[nodiscard]] Length length(const Scale& scale) const noexcept {
    const auto [brief, lengthy] = scale.bounds(timing_ == Timing::cpu);
    const double margin = record_ == Record::thin ? Shape::surprising_ratio : 1;
    if (record_ != Record::trusted && size_ > shorten(margin * Seconds(lengthy).count())) {
      return Length::lengthy;
    }
    const bool is_brief = size_ > 0 && size_ <= shorten(Seconds(brief).count());
    return is_brief && timing_ != Timing::erratic ? Length::brief : Length::unknown;
  }

  /// Zero while the shape is unsettled.
  [[nodiscard]] Seconds typical() const noexcept { return Seconds(lengthen(typical_)); }

  [[nodiscard]] std::int64_t memory() const noexcept {
    return static_cast<std::int64_t>(std::min(lengthen(memory_), 0x1p62F));
  }

  /// Whether one would serve for the other.
  [[nodiscard]] bool is_like(const Digest& other, const Scale& scale) const noexcept {
    const auto is_near = [](std::uint16_t a, std::uint16_t b) { return std::abs(a - b) <= 32; };
    return length(scale) == other.length(scale) && memory_ == other.memory_ &&
           is_near(size_, other.size_) && is_near(typical_, other.typical_);
  }

 private:
  // The upper half of a float, rounded up. That keeps order, in 128 steps for each doubling.
  static std::uint16_t shorten(double value) noexcept {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    return static_cast<std::uint16_t>((bits + 0xffffU) >> 16U);
  }
  static float lengthen(std::uint16_t bits) noexcept {
    return std::bit_cast<float>(std::uint32_t{bits} << 16U);
  }

  std::uint16_t size_;
  /// A thin one has fewer than three sizes.
  enum class Record : std::uint8_t { thin, full, trusted } record_;
  enum class Timing : std::uint8_t { cpu, wall, erratic } timing_;
  std::uint16_t typical_;
  std::uint16_t memory_;
};

/// Shapes by fingerprint, in a table of fixed size. Guarded by the scheduler's lock, except for
/// `digest_of`.
class Shapes {
 public:
  explicit Shapes(std::size_t most)
      : shapes_((most + set_size - 1) / set_size * set_size),
        fingerprints_(shapes_.size()),
        digests_(shapes_.size()) {}

  /// While a shape is being replaced, this may give the one's for the other. It is only a guess.
  [[nodiscard]] std::optional<Digest> digest_of(std::uint64_t fingerprint) const noexcept {
    const std::optional<std::size_t> place = place_of(fingerprint);
    if (!place) return std::nullopt;
    return std::bit_cast<Digest>(digests_[*place].load(std::memory_order_relaxed));
  }

  [[nodiscard]] const Shape* find(std::uint64_t fingerprint) const noexcept {
    const std::optional<std::size_t> place = place_of(fingerprint);
    return place ? &shapes_[*place] : nullptr;
  }

  /// Lets `edit` change a shape, which is made if need be. The fingerprint must not be zero.
  template <class Edit>
  void update(std::uint64_t fingerprint, const Scale& scale, Edit edit) noexcept {
    const std::optional<std::size_t> known = place_of(fingerprint);
    const std::size_t place = known ? *known : vacate(fingerprint);
    Shape& shape = shapes_[place];
    edit(shape);
    shape.heat = static_cast<std::uint8_t>(known ? std::min(shape.heat + 16, 255) : int{set_size});
    const Digest digest(shape);
    Atomic<std::uint64_t>& published = digests_[place];
    if (!known ||
        !digest.is_like(std::bit_cast<Digest>(published.load(std::memory_order_relaxed)), scale)) {
      published.store(std::bit_cast<std::uint64_t>(digest), std::memory_order_relaxed);
    }
    if (!known) fingerprints_[place].store(fingerprint, std::memory_order_release);
  }

  /// Calls `visit` for every place; an empty one has a fingerprint of zero.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t place = 0; place < shapes_.size(); ++place) {
      visit(fingerprints_[place].load(std::memory_order_relaxed), shapes_[place]);
    }
  }

 private:
  static constexpr std::size_t set_size = 8;

  [[nodiscard]] std::size_t set_of(std::uint64_t fingerprint) const noexcept {
    return (mix(mix(fingerprint)) >> 32U) * (shapes_.size() / set_size) / (1ULL << 32U) * set_size;
  }

  [[nodiscard]] std::optional<std::size_t> place_of(std::uint64_t fingerprint) const noexcept {
    if (fingerprint == 0) return std::nullopt;
    const std::size_t set = set_of(fingerprint);
    for (std::size_t place = set; place < set + set_size; ++place) {
      if (fingerprints_[place].load(std::memory_order_acquire) == fingerprint) return place;
    }
    return std::nullopt;
  }

  std::size_t vacate(std::uint64_t fingerprint) noexcept {
    const std::size_t set = set_of(fingerprint);
    std::size_t coldest = set;
    for (std::size_t place = set; place < set + set_size; ++place) {
      if (fingerprints_[place].load(std::memory_order_relaxed) == 0) return place;
      if (shapes_[place].heat < shapes_[coldest].heat) coldest = place;
    }
    for (std::size_t place = set; place < set + set_size; ++place) {
      if (shapes_[place].heat > 0) --shapes_[place].heat;
    }
    shapes_[coldest] = {};
    return coldest;
  }

  std::vector<Shape> shapes_;
  /// Written under the lock, and seldom. A new fingerprint publishes its first digest.
  std::vector<Atomic<std::uint64_t>> fingerprints_;
  std::vector<Atomic<std::uint64_t>> digests_;
};

}  // namespace laneway::detail
