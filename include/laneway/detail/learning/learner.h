#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "laneway/detail/learning/scale.h"
#include "laneway/detail/learning/shapes.h"

namespace laneway::detail {

/// All that is learned from runs. Guarded by the scheduler's lock, except for the first three
/// functions.
///
/// A run's *size* is what it would have taken alone: its CPU time or, if that is more, its run time
/// over how crowded the processors were.
class Learner {
 public:
  explicit Learner(std::size_t most) : most_shapes(most), shapes(most) {}

  [[nodiscard]] Length length_of(std::uint64_t fingerprint) const noexcept {
    const std::optional<Digest> digest = shapes.digest_of(fingerprint);
    return digest ? digest->length(scale) : Length::unknown;
  }

  [[nodiscard]] std::int64_t memory_of(std::uint64_t fingerprint) const noexcept {
    const std::optional<Digest> digest = shapes.digest_of(fingerprint);
    return digest ? digest->memory() : 0;
  }

  /// Whether a run should be learned from at once, since it may change where the next one goes. In
  /// a `rush`, a quick stranger can wait, or shapes that never repeat would all take the lock.
  [[nodiscard]] bool is_news(const Sample& sample, bool rush) const noexcept {
    if (sample.kind != Sample::Kind::finished || !scale.is_settled()) return true;
    if (sample.fingerprint == 0) return false;
    const std::optional<Digest> digest = shapes.digest_of(sample.fingerprint);
    const Seconds ran(seconds_of(sample));
    if (!digest) return !rush || ran > scale.threshold() || sample.most_memory > 0;
    const bool is_brief = digest->length(scale) == Length::brief;
    return ran >= Shape::surprising_ratio * digest->typical() ||
           ran * Shape::surprising_ratio <= digest->typical() ||
           sample.most_memory > digest->memory() ||
           (is_brief ? ran > scale.threshold()
                     : ran <= scale.bounds(sample.cpu > Duration()).first);
  }

  /// Uses up one of a shape's `passes`. One that is not known yet comes to be, with none.
  void take_pass(std::uint64_t fingerprint) noexcept {
    if (fingerprint == 0) return;
    shapes.update(fingerprint, scale, [](Shape& shape) {
      if (shape.passes > 0) --shape.passes;
    });
  }

  [[nodiscard]] const Average& average_in(std::optional<Length> lane) const noexcept {
    return !lane ? all : lane == Length::lengthy ? lengthy : brief;
  }

  /// For a query in one of the learned lanes, or in none. Where its shape is unknown, it goes by
  /// the lane's other queries.
  [[nodiscard]] Forecast forecast(std::uint64_t fingerprint,
                                  std::optional<Length> lane) const noexcept {
    if (const Shape* shape = shapes.find(fingerprint); shape != nullptr && shape->times.count > 0) {
      return shape->times.forecast();
    }
    const Seconds guess(lane == Length::lengthy ? scale.heavy() : 0);
    const Average& others = average_in(lane);
    Forecast forecast = others.count > 0 ? others.forecast() : Forecast{guess, guess, guess};
    // A stranger may take its whole trial, so it ranks after those that are known to be quicker.
    if (lane == Length::unknown) {
      forecast.typical = std::max<Seconds>(forecast.typical, scale.allowance_in(*lane));
    }
    return forecast;
  }

  /// `crowding` is at least 1. Returns the logarithm of how much slower this run was than a fixed
  /// mark for its shape, which shows how loaded the engine was; unset if the run cannot tell.
  std::optional<double> learn(const Sample& sample, double crowding) noexcept {
    // Heavy queries that have checkpoints give way, so they crowd nobody.
    if (sample.cpu > Duration()) crowding = 1;
    const double size = std::max(Seconds(sample.cpu).count(), seconds_of(sample) / crowding);
    const bool is_brief = Seconds(size) <= scale.threshold();
    const std::optional<double> seconds = time_told_by(sample);
    scale.note(sample, size);

    double log_mark = average_in(sample.lane).count > 0 ? average_in(sample.lane).log_mark
                                                        : std::log(seconds_of(sample));
    if (sample.fingerprint != 0) {
      shapes.update(sample.fingerprint, scale, [&](Shape& shape) {
        if (shape.times.count > 0) log_mark = shape.times.log_mark;
        if (sample.kind != Sample::Kind::killed || !is_brief) {
          shape.note_size(sample, likely_size(sample, size),
                          scale.bounds(sample.cpu > Duration()).second, scale.patience());
        }
        if (seconds) shape.note_time(sample, *seconds);
        shape.note_memory(sample);
      });
    }
    if (!seconds) return std::nullopt;
    for (Average* average : {&all, is_brief ? &brief : &lengthy}) {
      average->add(std::min(*seconds, 4 * crowding * scale.heavy()), 128);
    }
    // For a query that mostly computes, its own CPU time is a far steadier mark.
    if (sample.computes()) return std::log(Seconds(seconds_of(sample)) / sample.cpu);
    return std::log(*seconds) - log_mark;
  }

  const std::size_t most_shapes;
  Shapes shapes;
  Scale scale;
  Average all;
  Average brief;
  Average lengthy;

 private:
  static double seconds_of(const Sample& sample) noexcept {
    return std::max(Seconds(sample.ran).count(), 1e-6);
  }

  // One that is still running is as likely as not to run for as long again. Where checkpoints make
  // trials cheap, its first overrun does not condemn its shape.
  [[nodiscard]] double likely_size(const Sample& sample, double size) const noexcept {
    if (sample.kind != Sample::Kind::overrun) return size;
    const bool is_cheap = sample.cpu > Duration() && !sample.has_overrun;
    return is_cheap ? std::min(2 * size, 4 * Seconds(scale.threshold()).count()) : 2 * size;
  }

  // A kill says something only if it came about as late as the query was expected to end.
  [[nodiscard]] std::optional<double> time_told_by(const Sample& sample) const noexcept {
    if (sample.kind == Sample::Kind::finished) return seconds_of(sample);
    if (sample.kind == Sample::Kind::overrun) return std::nullopt;
    const auto lane = sample.lane ? std::optional(Length::lengthy) : std::nullopt;
    const double expected = forecast(sample.fingerprint, lane).typical.count();
    if (2 * seconds_of(sample) < expected) return std::nullopt;
    return std::max(seconds_of(sample), expected);
  }
};

}  // namespace laneway::detail
