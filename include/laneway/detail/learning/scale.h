#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/learning/sample.h"

namespace laneway::detail {

/// Where quick queries end and heavy ones begin: midway between the two, on a logarithmic scale.
/// Sizes are in seconds. Guarded by the scheduler's lock, except for the first six functions.
class Scale {
 public:
  /// What is kept across restarts.
  struct State {
    double log_quick = std::log(0.003);
    /// The mean deviation of that.
    double spread = 1;
    std::uint32_t runs = 0;
    double heavy = least_heavy;
  };

  Scale() noexcept { restore({}); }

  [[nodiscard]] Duration threshold() const noexcept {
    return threshold_.load(std::memory_order_relaxed);
  }

  /// A run time that no crowd or stall of the machine should give a quick query.
  [[nodiscard]] Duration patience() const noexcept {
    return std::max<Duration>(8 * std::min(threshold(), Duration::max() / 8),
                              std::chrono::milliseconds(50));
  }

  /// The CPU time that a query on trial gets to show that it is quick.
  [[nodiscard]] Duration allowance_in(Length lane) const noexcept {
    return (lane == Length::unknown ? trial_ : threshold_).load(std::memory_order_relaxed);
  }

  /// Sizes up to the first are short, and those past the second are long.
  [[nodiscard]] std::pair<Duration, Duration> bounds(bool has_cpu_times) const noexcept {
    if (has_cpu_times || is_fixed_.load(std::memory_order_relaxed))
      return {threshold(), threshold()};
    // A commit or a busy machine adds milliseconds to a run. Queries that may be like that should
    // neither wait with heavy ones nor take the slots of the quickest.
    return {std::min(threshold(), quickest_.load(std::memory_order_relaxed)),
            std::max<Duration>(threshold(), std::chrono::milliseconds(10))};
  }

  /// The CPU time past which a query is unlike most quick ones.
  [[nodiscard]] Duration leeway() const noexcept { return leeway_.load(std::memory_order_relaxed); }

  [[nodiscard]] bool is_settled() const noexcept {
    return runs_.load(std::memory_order_relaxed) >= memory;
  }

  /// The second largest of late, so that no one query decides it.
  [[nodiscard]] double heavy() const noexcept {
    return std::max(std::min(peaks_[0].size, peaks_[1].size), least_heavy);
  }

  void fix_threshold(std::optional<Timeout> threshold) noexcept {
    is_fixed_.store(threshold.has_value(), std::memory_order_relaxed);
    if (threshold) {
      for (auto* mark : {&threshold_, &trial_})
        mark->store(threshold->duration(), std::memory_order_relaxed);
    }
    publish();
  }

  /// Call when a trial has been spent on a query that there is no room for. Trials shrink until
  /// such ones are a small part of the work.
  void note_wasted_trial() noexcept {
    haste_ = std::min(haste_ + haste_step, most_haste);
    publish();
  }

  void note(const Sample& sample, double size) noexcept {
    // Trials slow heavy queries down, so going by their run times would make trials ever longer.
    const double work = sample.cpu > Duration() ? Seconds(sample.cpu).count() : size;
    const double trial = Seconds(allowance_in(Length::unknown)).count();
    if (sample.kind != Sample::Kind::overrun) {
      work_ += work;
      haste_ = std::max(haste_ - haste_step * work / (work_per_wasted_trial * trial), 0.0);
    }
    if (sample.kind == Sample::Kind::killed && sample.lane == Length::unknown &&
        !sample.has_overrun) {
      note_wasted_trial();
    }
    for (Peak& peak : peaks_) {
      if (work_ >= peak.halved_at) peak = peak_of(peak.size / 2, peak.witness);
    }
    const bool is_second = peaks_[0].witness != sample.witness &&
                           (peaks_[1].witness == sample.witness || peaks_[1].size < peaks_[0].size);
    if (Peak& peak = peaks_[is_second ? 1 : 0]; work >= peak.size) {
      peak = peak_of(work, sample.witness);
    }
    if (sample.computes()) size = work;
    if (sample.kind == Sample::Kind::finished && size <= 2 * trial &&
        Seconds(size) <= threshold()) {
      note_quick(size);
    }
    if (!is_settled()) runs_.fetch_add(1, std::memory_order_relaxed);
    publish();
  }

  [[nodiscard]] State state() const noexcept { return {log_quick_, spread_, quick_runs_, heavy()}; }

  void restore(const State& state) noexcept {
    log_quick_ = state.log_quick;
    spread_ = state.spread;
    quick_runs_ = std::min(state.runs, memory);
    peaks_.fill(peak_of(state.heavy, 0));
    publish();
  }

 private:
  struct Peak {
    double size = 0;
    double halved_at = 0;  ///< In terms of `work_`.
    std::uint64_t witness = 0;
  };

  static constexpr std::uint32_t memory = 64;
  /// How many runs the starting values count for.
  static constexpr std::uint32_t first_guess = 3;
  static constexpr double least_quick = 1e-5;
  static constexpr double most_quick = 0.01;
  static constexpr double least_heavy = 0.128;
  static constexpr double work_per_wasted_trial = 64;
  static constexpr double haste_step = 0.1;
  static constexpr double most_haste = 3;

  [[nodiscard]] double quick() const noexcept { return std::min(std::exp(log_quick_), most_quick); }

  void note_quick(double size) noexcept {
    quick_runs_ = std::min(quick_runs_ + 1, memory);
    const double error = std::log(std::max(size, least_quick)) - log_quick_;
    // Under overload, one that is twenty times quicker suggests that the rest are not quick.
    const bool is_new_kind = error < -3 && haste_ > 1;
    log_quick_ += error / (first_guess + (is_new_kind ? 1 : quick_runs_));
    spread_ += (std::abs(error) - spread_) / (first_guess + quick_runs_);
  }

  // It fades as work is done, not as queries finish, so a rare kind that is much of the work stays.
  [[nodiscard]] Peak peak_of(double size, std::uint64_t witness) const noexcept {
    return {size, work_ + 8 * size, witness};
  }

  void publish() noexcept {
    const auto set = [](Atomic<Duration>& mark, double seconds) {
      const Duration value = Timeout(Seconds(seconds)).duration();
      if (std::chrono::abs(value - mark.load(std::memory_order_relaxed)) > value / 16) {
        mark.store(value, std::memory_order_relaxed);
      }
    };
    set(leeway_, 4 * quick());
    // Where the quick ones are of two kinds, this leaves out the slower.
    set(quickest_, 8 * quick() * std::exp(-spread_));
    if (is_fixed_.load(std::memory_order_relaxed)) return;
    const double threshold = std::sqrt(quick() * std::max(heavy(), 16 * quick()));
    // However many are wasted, a trial outlasts the quick queries, if those differ from heavy ones.
    const double past_quick =
        std::min(quick() * std::max(std::exp(4 * spread_), 6.0), heavy() / 16);
    set(threshold_, threshold);
    set(trial_, std::clamp(past_quick, threshold * std::exp(-haste_), threshold));
  }

  // Every admission reads these, so they are written only for a real change. They publish nothing.
  Atomic<Duration> threshold_{Duration()};
  Atomic<Duration> trial_{Duration()};
  Atomic<Duration> leeway_{Duration()};
  Atomic<Duration> quickest_{Duration()};
  Atomic<std::uint32_t> runs_{0};
  Atomic<bool> is_fixed_{false};

  alignas(64) double log_quick_ = 0;
  double spread_ = 0;
  std::uint32_t quick_runs_ = 0;
  double work_ = 0;
  /// The logarithm of how many times shorter than the threshold trials should be.
  double haste_ = 0;
  std::array<Peak, 2> peaks_{};
};

}  // namespace laneway::detail
