#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "laneway/detail/learning/sample.h"

namespace laneway::detail {

/// What past runs say about the next one.
struct Forecast {
  /// The arithmetic mean, for adding up work.
  Seconds mean{};
  /// The geometric mean, for comparing queries.
  Seconds typical{};
  /// What few runs exceed.
  Seconds cautious{};
};

/// Of recent run times, in seconds.
struct Average {
  static constexpr std::uint32_t settling_runs = 8;

  void add(double seconds, std::uint32_t memory) noexcept {
    seconds = std::max(seconds, 1e-6);
    count = std::min(count, memory - 1) + 1;
    if (count > 1) deviation += (std::abs(seconds - mean) - deviation) / (count - 1);
    mean += (seconds - mean) / count;
    log_mean += (std::log(seconds) - log_mean) / count;
    if (count <= settling_runs) log_mark = log_mean;
  }

  // The margin is the one that TCP puts on a round trip.
  [[nodiscard]] Forecast forecast() const noexcept {
    return {Seconds(mean), Seconds(std::exp(log_mean)), Seconds(mean + 4 * deviation)};
  }

  std::uint32_t count = 0;
  double mean = 0;
  double log_mean = 0;
  double deviation = 0;
  /// Where `log_mean` stood when it settled.
  double log_mark = 0;
};

/// What has been learned of the queries with one fingerprint.
struct Shape {
  static constexpr double surprising_ratio = 8;

  /// Whether it has been quick so often that a stall should not be held against it.
  [[nodiscard]] bool is_trusted() const noexcept { return merit >= 8; }

  /// Such queries keep their slots, so those that wait on a lock would soon fill the short lane.
  [[nodiscard]] bool often_overruns() const noexcept { return overruns > 64; }

  [[nodiscard]] bool is_settled() const noexcept {
    return times.count >= Average::settling_runs && surprises == 0;
  }

  /// The least of its last three sizes. Sending a quick query to wait with heavy ones costs much
  /// more than giving a heavy one a trial, so any one quick run speaks for it.
  [[nodiscard]] float size() const noexcept {
    float least = sizes[0];
    for (const float size : sizes) least = size > 0 ? std::min(least, size) : least;
    return least;
  }

  /// A size past `most` is slow. A crowd on the processors may last for `patience`.
  void note_size(const Sample& sample, double size, Duration most, Duration patience) noexcept {
    has_cpu_times = sample.cpu > Duration();
    const bool is_quick = Seconds(size) <= most;
    // A stall or a lock holds up whatever is running, so slow runs that overlap are one event.
    const bool is_same_event = !is_quick && sample.cpu <= most && sample.started < slow_until;
    const bool may_be_crowded = has_cpu_times && is_trusted() && sample.ran < patience;
    // Nor does one query that runs on and on undo a good record.
    if (!(is_same_event && may_be_crowded) && !(sample.has_overrun && is_trusted())) {
      sizes = {static_cast<float>(size), sizes[0], sizes[1]};
    }
    if (is_quick) {
      merit = std::min(merit + 1, 32);
    } else if (!sample.has_overrun && !is_same_event) {
      merit /= 2;
      slow_until = saturating_add(sample.started, may_be_crowded ? patience : sample.ran);
    }
    if (sample.kind == Sample::Kind::overrun) {
      if (!has_cpu_times && !sample.has_overrun) overruns = std::min(overruns + 48, 128);
      return;
    }
    overruns = std::max(overruns - 1, 0);
    passes = is_trusted() ? 3 : merit == 0 && sizes.back() > 0 ? 0 : std::min(passes + 1, 3);
  }

  // A long memory smooths out noise, and three surprises in a row show that it has gone stale.
  void note_time(const Sample& sample, double seconds) noexcept {
    const double surprise = times.count == 0 ? 0 : std::log(seconds) - times.log_mean;
    const int direction = std::abs(surprise) < std::log(surprising_ratio) ? 0
                          : surprise > 0                                  ? 1
                                                                          : -1;
    if (direction <= 0 || surprises <= 0 || sample.started >= surprised_until) {
      surprises =
          static_cast<std::int8_t>(direction * surprises > 0 ? surprises + direction : direction);
      surprised_until = saturating_add(sample.started, sample.ran);
    }
    if (std::abs(surprises) == 3) {
      times = {};
      surprises = 0;
    }
    times.add(times.count > 0 ? std::min(seconds, surprising_ratio * times.mean) : seconds, 32);
  }

  /// It rises at once and falls slowly, since booking too little is the worse mistake.
  void note_memory(const Sample& sample) noexcept {
    if (sample.most_memory > 0 && sample.kind == Sample::Kind::finished) {
      memory -= (memory - sample.most_memory) / 8;
    }
    memory = std::max(memory, sample.most_memory);
  }

  Average times;

  /// In seconds, newest first; zero where there has been no run yet.
  std::array<float, 3> sizes{};
  std::int64_t memory = 0;

  TimePoint slow_until = TimePoint::min();
  TimePoint surprised_until = TimePoint::min();
  /// How many runs in a row were far slower (or, if negative, far faster) than expected.
  std::int8_t surprises = 0;
  bool has_cpu_times = false;
  /// Quick runs add to it, and slow ones halve it.
  int merit = 0;
  /// How many more of its queries may try another lane when their own is full.
  int passes = 0;
  /// Rises for each query that overruns with no checkpoints, and falls for each that ends.
  int overruns = 0;
  /// Rises with use and falls when its set overflows, so one-off shapes displace each other.
  std::uint8_t heat = 0;
};

}  // namespace laneway::detail
