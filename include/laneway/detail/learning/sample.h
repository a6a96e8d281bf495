#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "laneway/units.h"

namespace laneway::detail {

using Seconds = std::chrono::duration<double>;

/// What is known of a shape, and so which of the learned lanes is for it.
enum class Length : std::uint8_t { unknown, brief, lengthy };

/// One query's run, through all of its yields.
struct Sample {
  enum class Kind : std::uint8_t {
    finished,
    killed,   ///< It would have run for longer.
    overrun,  ///< It is still running.
  };

  /// Whether it is known to have spent a fair part of its time on a processor.
  [[nodiscard]] bool computes() const noexcept { return cpu > ran / 16; }

  std::uint64_t fingerprint = 0;
  /// Tells it from the samples of other queries.
  std::uint64_t witness = 0;
  TimePoint started{};
  Duration ran{};
  /// These two are zero if its checkpoints did not tell.
  Duration cpu{};
  std::int64_t most_memory = 0;
  /// Set if it is in one of the learned lanes.
  std::optional<Length> lane{};
  Kind kind = Kind::finished;
  /// Its shape has counted an overrun of this query already.
  bool has_overrun = false;
};

/// The runs that one shard has seen and nobody has learned from yet.
class Samples {
 public:
  /// Whether this run is brief, and ends so soon after the last that the batch will soon be full.
  bool comes_quickly(const Sample& sample) noexcept {
    const TimePoint end = saturating_add(sample.started, sample.ran);
    return end < saturating_add(std::exchange(last_end_, end), std::chrono::microseconds(100)) &&
           sample.ran < std::chrono::milliseconds(1);
  }

  /// False if it is time to learn from them.
  bool try_add(const Sample& sample) noexcept {
    using std::chrono::milliseconds;
    const Duration age = size_ > 0 ? sample.started - items_[0].started : Duration();
    if (age > milliseconds(250)) return false;
    // At this pace more of the same would teach nothing, and keep the scheduler's lock busy.
    if (size_ == items_.size()) return age < milliseconds(2);
    items_[size_++] = sample;
    return true;
  }

  /// Valid until the next `try_add`.
  std::span<const Sample> take() noexcept { return {items_.data(), std::exchange(size_, 0)}; }

 private:
  TimePoint last_end_ = TimePoint::min();
  std::size_t size_ = 0;
  std::array<Sample, 128> items_{};
};

}  // namespace laneway::detail
