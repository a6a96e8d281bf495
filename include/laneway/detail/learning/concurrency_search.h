#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "laneway/detail/learning/sample.h"
#include "laneway/detail/learning/stretch_sample.h"
#include "laneway/limit.h"

namespace laneway::detail {

/// Looks for the concurrency past which more gives no more work done.
///
/// Work done is concurrency divided by how far run times stretch. It keeps a home value, tries one
/// a little above or below it, and moves there if that is better. Stretch is measured against each
/// query's own CPU time or shape, so the mix of sizes cancels out. A trial lasts for as many
/// completions as its noise calls for, so it works alike for milliseconds and minutes.
class ConcurrencySearch {
 public:
  /// It starts at the number of processors.
  ConcurrencySearch(const AutoConcurrency& bounds, std::int64_t processors) noexcept;

  [[nodiscard]] const AutoConcurrency& bounds() const noexcept { return bounds_; }
  [[nodiscard]] std::int64_t limit() const noexcept { return limit_; }

  /// The same, unless that is only being tried.
  [[nodiscard]] std::int64_t settled_limit() const noexcept {
    return home_ ? home_->limit : limit_;
  }

  /// For a value that an earlier search has found.
  void resume_at(std::int64_t limit) noexcept;

  /// Counts a query that ended while the limit was about full and not exceeded. `beside` is how
  /// many slots of such work were in use outside it, whose share it could gain by slowing them.
  void observe(const Sample& run, double log_stretch, std::int64_t beside) noexcept;

  /// Counts a query that has been on a processor for `share` of its slot time so far, while
  /// `wanted` slots are asked for. Where most hardly are, the limit doubles without waiting for any
  /// to end.
  void note_share(double share, std::int64_t wanted) noexcept;

  /// Counts a query that comes to the long lane. A limit that quick ones have earned by spilling
  /// into it says nothing about the others, so it starts again when a few of those come.
  void note_entry(bool is_quick) noexcept;

  /// A limit that is far from needed is not being tested, so it fades towards its start.
  bool is_stale(std::int64_t used, TimePoint now) noexcept;
  void fade(std::int64_t used, TimePoint now) noexcept;

 private:
  static constexpr std::chrono::minutes half_life{1};

  /// More concurrency is worth having if 1% more of it gives this many percent more work.
  static constexpr double worthwhile_gain = 0.2;

  /// A query that is killed counts as if it had been this much slower, since its work is lost.
  static constexpr double log_waste = 0.7;

  [[nodiscard]] double log_ratio(std::int64_t a, std::int64_t b) const noexcept {
    return std::log((static_cast<double>(a) + beside_) / (static_cast<double>(b) + beside_));
  }

  [[nodiscard]] std::int64_t neighbour() const noexcept;
  [[nodiscard]] bool has_enough(double log_step, double patience) const noexcept;
  [[nodiscard]] bool fills_processors() const noexcept;
  void judge_home() noexcept;
  void judge_probe() noexcept;
  void sprint_from(std::int64_t limit) noexcept;
  void start_trial(std::int64_t limit) noexcept;

  AutoConcurrency bounds_;
  std::int64_t processors_;
  std::int64_t limit_ = 1;
  /// How many queries would leave the processors mostly idle, as far as `note_share` has dared say.
  std::int64_t guess_;
  /// For doubling that or, if negative, halving it. No one query decides.
  int votes_ = 0;
  /// Of the last `looks_` shares or so.
  double mean_share_ = 0;
  std::int64_t looks_ = 0;
  /// Each entry of another kind cancels many of them.
  int quick_entries_ = 0;
  bool serves_quick_ = false;
  TimePoint needed_at_ = never;
  /// Completions to pass over, because they ran partly under the previous limit.
  std::int64_t unsettled_ = 0;
  /// Of the runs in `sample_`.
  std::int64_t kills_ = 0;
  std::int64_t computing_ = 0;
  /// As it last was at home.
  double beside_ = 0;
  /// Of stretch over concurrency, which falls as more work gets done.
  StretchSample sample_;
  StretchSample::Landmark landmark_;

  struct Home {
    std::int64_t limit;
    StretchSample::Estimate stretch;
  };
  /// Set while `limit_` is a probe.
  std::optional<Home> home_;
  bool goes_up_ = true;
  /// While more concurrency may cost nothing, as for queries that sleep, it doubles after short
  /// trials.
  bool is_sprinting_ = true;
  int successes_ = 0;  ///< In a row; each lengthens the step.
  int failures_ = 0;   ///< In a row; each lengthens the stay at home.
};

inline ConcurrencySearch::ConcurrencySearch(const AutoConcurrency& bounds,
                                            std::int64_t processors) noexcept
    : bounds_(bounds), processors_(processors), guess_(processors) {
  sprint_from(processors);
}

inline void ConcurrencySearch::resume_at(std::int64_t limit) noexcept {
  sprint_from(limit);
  is_sprinting_ = false;
  needed_at_ = never;
  start_trial(limit_);
}

inline void ConcurrencySearch::note_share(double share, std::int64_t wanted) noexcept {
  const double crowd = static_cast<double>(guess_) / static_cast<double>(processors_);
  const double load = share * crowd;
  votes_ = std::clamp(votes_ + (load < 1.0 / 16 ? 1 : load > 1.0 / 8 ? -1 : 0), -3, 3);
  // A query that gives way to busy ones gets as little as one that sleeps, but then those tell too.
  looks_ = std::min(looks_ + 1, 4 * processors_);
  mean_share_ += (share - mean_share_) / static_cast<double>(looks_);
  if (votes_ == 3 && mean_share_ * crowd < 1.0 / 16 && guess_ < 32 * processors_ &&
      2 * wanted > guess_) {
    guess_ *= 2;
    if (guess_ > settled_limit()) sprint_from(std::min(guess_, 2 * settled_limit()));
  } else if (votes_ == -3 && guess_ > processors_) {
    guess_ /= 2;
    resume_at(std::max(settled_limit() / 2, std::min(settled_limit(), processors_)));
  }
}

inline void ConcurrencySearch::note_entry(bool is_quick) noexcept {
  constexpr int most = 256;
  quick_entries_ = std::clamp(quick_entries_ + (is_quick ? 1 : -most / 8), 0, most);
  if (quick_entries_ == most) serves_quick_ = true;
  if (quick_entries_ == 0 && std::exchange(serves_quick_, false) && limit_ > guess_) {
    sprint_from(guess_);
  }
}

inline void ConcurrencySearch::sprint_from(std::int64_t limit) noexcept {
  home_.reset();
  goes_up_ = is_sprinting_ = true;
  successes_ = failures_ = 0;
  start_trial(std::clamp(limit, bounds_.min, bounds_.max));
}

inline bool ConcurrencySearch::is_stale(std::int64_t used, TimePoint now) noexcept {
  if (4 * used >= limit_ || limit_ <= processors_ || needed_at_ == never) needed_at_ = now;
  return now - needed_at_ >= half_life;
}

inline void ConcurrencySearch::fade(std::int64_t used, TimePoint now) noexcept {
  if (!is_stale(used, now)) return;
  const std::int64_t halvings = std::min<std::int64_t>((now - needed_at_) / half_life, 62);
  sprint_from(std::max({limit_ >> halvings, 2 * used, processors_}));
  guess_ = processors_;
  needed_at_ = now;
}

inline void ConcurrencySearch::observe(const Sample& run, double log_stretch,
                                       std::int64_t beside) noexcept {
  if (bounds_.min == bounds_.max) return;
  if (unsettled_ > 0) {
    --unsettled_;
    return;
  }
  const bool was_killed = run.kind == Sample::Kind::killed;
  if (run.computes()) is_sprinting_ = false;
  computing_ += run.computes() ? 1 : 0;
  if (!home_) beside_ = static_cast<double>(beside);
  sample_.add(log_stretch - std::log(static_cast<double>(limit_ + beside)) +
              (was_killed ? log_waste : 0));
  kills_ += was_killed ? 1 : 0;
  // Queries that are all killed at one age take the same time at any concurrency.
  if (kills_ >= std::max<std::int64_t>(3, limit_ / 4) && 4 * kills_ >= 3 * sample_.count()) {
    resume_at(home_ && home_->limit < limit_ ? home_->limit : 2 * limit_ / 3);
    goes_up_ = false;
    return;
  }
  // Judging a large sample takes microseconds, and a few more values change little.
  if (sample_.count() > 64 && sample_.count() % 32 != 0) return;
  home_ ? judge_probe() : judge_home();
}

// Steps are long while they succeed. Once settled, long ones notice a change and short ones refine.
inline std::int64_t ConcurrencySearch::neighbour() const noexcept {
  const double factor = is_sprinting_ && goes_up_ ? 2
                        : successes_ > 1          ? std::min(1 + 0.25 * successes_, 2.0)
                        : failures_ % 4 < 2       ? 1.25
                                                  : 1.1;
  const std::int64_t here = limit_;
  const double all = static_cast<double>(here) + beside_;
  const std::int64_t there = std::llround((goes_up_ ? all * factor : all / factor) - beside_);
  return goes_up_ ? std::min({std::max(there, here + 1), 2 * here, bounds_.max})
                  : std::max(std::min(there, here - 1), bounds_.min);
}

inline bool ConcurrencySearch::has_enough(double log_step, double patience) const noexcept {
  const double count = static_cast<double>(sample_.count()) / patience;
  const std::int64_t least =
      is_sprinting_ ? std::max<std::int64_t>(4, limit_ / 2) : std::max<std::int64_t>(8, 2 * limit_);
  if (count < static_cast<double>(least)) return false;
  const double tolerance = (is_sprinting_ ? 0.25 : 0.15) * std::max(std::abs(log_step), 0.15);
  return count >= 4096 || sample_.estimate(landmark_).variance * patience <= tolerance * tolerance;
}

// Against CPU time, concurrency over stretch is the number of processors that are kept busy.
inline bool ConcurrencySearch::fills_processors() const noexcept {
  return computing_ == sample_.count() &&
         std::exp(-sample_.estimate(std::nullopt).value) >= 0.8 * static_cast<double>(processors_);
}

inline void ConcurrencySearch::judge_home() noexcept {
  if (const double shift = sample_.recent_shift(); shift != 0) {
    // The engine has changed under it.
    goes_up_ = shift < 0;
    is_sprinting_ = false;
    failures_ = 0;
    return start_trial(limit_);
  }
  if (neighbour() == limit_) goes_up_ = !goes_up_;
  landmark_ = sample_.steadiest_landmark();
  // It lingers where it is settled, but not for so long that it would miss a change.
  const bool has_lingered = sample_.count() >= std::max<std::int64_t>(1024, 12 * limit_);
  const int patience = has_lingered ? 1 : std::clamp(failures_, 1, 6);
  if (!has_enough(log_ratio(neighbour(), limit_), patience)) return;
  if (goes_up_ && fills_processors()) {
    goes_up_ = false;
    return start_trial(limit_);
  }
  home_ = Home{limit_, sample_.estimate(landmark_)};
  start_trial(neighbour());
}

inline void ConcurrencySearch::judge_probe() noexcept {
  if (sample_.count() < std::max(landmark_ ? StretchSample::quantile_count : 4, limit_ / 2)) return;
  const StretchSample::Estimate stretch = sample_.estimate(landmark_);
  const double log_step = log_ratio(limit_, home_->limit);
  const double log_gain = home_->stretch.value - stretch.value;
  const double advantage = log_gain - worthwhile_gain * log_step;
  // A probe that clearly loses is cut short, since it is costing work.
  const double noise = std::sqrt(stretch.variance + home_->stretch.variance);
  if (advantage > -4 * noise && !has_enough(log_step, is_sprinting_ ? 1 + failures_ : 1)) return;

  const std::int64_t home = std::exchange(home_, std::nullopt)->limit;
  const double doubt = is_sprinting_ ? noise : 0;
  const bool was_sprinting =
      std::exchange(is_sprinting_, log_step > 0 && log_gain + 2 * doubt > 0.6 * log_step);
  if (advantage > doubt) {
    ++successes_;
    failures_ = 0;
    return;  // Its trial goes on, as that of the new home.
  }
  // After a long step, the answer may lie within it.
  if (successes_ <= 1 && !was_sprinting) goes_up_ = !goes_up_;
  if (successes_ <= 1 || is_sprinting_) failures_ = failures_ == 11 ? 8 : failures_ + 1;
  successes_ = 0;
  start_trial(home);
}

inline void ConcurrencySearch::start_trial(std::int64_t limit) noexcept {
  limit_ = limit;
  unsettled_ = is_sprinting_ ? limit / 2 : limit + limit / 2;
  kills_ = computing_ = 0;
  sample_ = {};
}

}  // namespace laneway::detail
