// `self_tuning_config()` from a cold start on seeded mixes of unfriendly traffic, beside no
// admission and beside limits that were set by hand for labelled queries. LANEWAY_SEED is the first
// seed, and LANEWAY_SEEDS how many there are.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "engine.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

class Mix {
 public:
  explicit Mix(std::uint64_t seed) : random_(seed) {
    const auto cores = static_cast<double>(processors());
    const double heavy_rate = load_ * cores / heavy_ / width_;
    if (one_in(4, "stalls")) {
      engine.stall_every = between(0.5, 10);
      engine.stall = engine.stall_every * between(0.005, 0.05);
    }
    if (one_in(4, "a neighbour")) engine.halved_at = end * between(0.2, 0.6);
    if (one_in(3, "a burst at the start")) {
      for (int i = 0; i < 20 * cores; ++i) add_heavy(0);
    }
    for (double time = 0; (time += gap(heavy_rate)) < end;) add_heavy(time);
    // At most a tenth of the machine.
    const double light_rate = std::min(3000 / end, 0.1 * cores / light_);
    const double lights_begin = one_in(4, "light queries late") ? end / 5 : 0;
    for (double time = lights_begin; (time += gap(light_rate)) < end - heavy_;) add_light(time);
    std::stable_sort(tasks.begin(), tasks.end(),
                     [](const Task& a, const Task& b) { return a.arrives < b.arrives; });
    description += fmt::format("light {:.2f} ms, heavy {:.0f} ms at {:.1f}x", light_ * 1e3,
                               heavy_ * 1e3, load_);
  }

  [[nodiscard]] bool is_light(const Task& task) const {
    return !task.looks_heavy && task.work < heavy_ / 8;
  }

  [[nodiscard]] int width() const { return width_; }

  std::string description;
  Engine engine;
  std::vector<Task> tasks;

 private:
  double between(double least, double most) {
    return least * std::pow(most / least, std::uniform_real_distribution<>()(random_));
  }
  double gap(double rate) { return std::exponential_distribution<>(rate)(random_); }
  double noise() { return std::lognormal_distribution<>(0, 0.3)(random_); }

  bool one_in(unsigned count, const char* feature = nullptr) {
    const bool is_so = random_() % count == 0;
    if (is_so && feature != nullptr) description += fmt::format("{}, ", feature);
    return is_so;
  }

  // There are five shapes of each kind, from half its size to twice it.
  Task task_near(double time, double size, std::uint64_t first_shape) {
    const std::uint64_t shape = random_() % 5;
    return {.arrives = time,
            .work = size * std::exp2(static_cast<double>(shape) / 2 - 1) * noise(),
            .fingerprint = has_no_fingerprints_ ? 0
                           : never_repeats_     ? random_() | 1U
                                                : first_shape + shape};
  }

  void add_heavy(double time) {
    Task& task = tasks.emplace_back(task_near(time, heavy_, 100));
    task.looks_heavy = true;
    task.sleeps = sleeps_;
    task.width = width_;
    if (has_outliers_ && one_in(100)) task.work *= 30;
    if (has_kills_) task.killed_at = 4 * heavy_;
    task.fails = has_errors_ && one_in(4);
    if (task.fails) task.work = light_;
  }

  void add_light(double time) {
    Task& task = tasks.emplace_back(task_near(time, light_, 1));
    if (has_humps_ && one_in(100)) task.work = heavy_ * noise();
  }

  std::mt19937_64 random_;
  const double light_ = between(5e-5, 5e-3);
  const double heavy_ = std::max(light_ * between(100, 3000), 0.03);
  const bool has_no_fingerprints_ = one_in(6, "no fingerprints");
  const bool never_repeats_ = !has_no_fingerprints_ && one_in(5, "shapes that never repeat");
  const bool has_outliers_ = one_in(3, "outliers");
  const bool has_errors_ = one_in(3, "errors");
  const bool has_kills_ = one_in(3, "kills");
  const bool has_humps_ = one_in(3, "two humps");
  const bool sleeps_ = one_in(6, "I/O");
  const int width_ = one_in(4, "wide") ? 2 + static_cast<int>(random_() % 3) : 1;
  /// The slots that the heavy queries need, for each processor.
  const double load_ = sleeps_ ? between(2, 25) : between(0.5, 3);

 public:
  const double end = std::max(200 * heavy_, 60.0);
};

struct Score {
  double light_p99 = 0;
  double light_refused = 0;
  double heavy_work = 0;
};

Score score(const Mix& mix, const Config& config, bool uses_labels) {
  Engine engine = mix.engine;
  engine.uses_labels = uses_labels;
  Rig rig(config);
  const std::vector<Fate> fates = engine.run(rig, mix.tasks, mix.end).fates;
  Score score;
  std::vector<double> latencies;
  for (std::size_t i = 0; i < fates.size(); ++i) {
    if (!mix.is_light(mix.tasks[i])) {
      score.heavy_work += fates[i].useful_work * mix.tasks[i].width;
    } else if (fates[i].kind == Fate::Kind::refused) {
      ++score.light_refused;
    } else {
      latencies.push_back(fates[i].latency);
    }
  }
  std::sort(latencies.begin(), latencies.end());
  score.light_p99 = latencies[latencies.size() * 99 / 100];
  score.light_refused /= score.light_refused + static_cast<double>(latencies.size());
  return score;
}

/// Of those that do nine tenths of the most heavy work, the one with the lowest p99.
Score best_by_hand(const Mix& mix) {
  std::vector<Score> scores;
  for (const std::int64_t each : {1, 2, 8, 32}) {
    const std::int64_t slots = std::max<std::int64_t>(each * processors(), mix.width());
    const Limit heavy{.max_concurrency = slots, .max_queue_size = 4 * slots, .gives_way = true};
    scores.push_back(score(mix, {.lanes = {{"short"}, {"long", heavy}}}, true));
  }
  double most_work = 0;
  for (const Score& one : scores) most_work = std::max(most_work, one.heavy_work);
  std::erase_if(scores, [&](const Score& one) { return one.heavy_work < 0.9 * most_work; });
  return *std::min_element(scores.begin(), scores.end(), [](const Score& a, const Score& b) {
    return a.light_p99 < b.light_p99;
  });
}

TEST_CASE("self-tuning is never worse than no admission, and mostly near the best by hand",
          "[mixes]") {
  const std::uint64_t first = setting("LANEWAY_SEED").value_or(1);
  const std::uint64_t seeds = setting("LANEWAY_SEEDS").value_or(2);
  std::uint64_t near_the_best = 0;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    const Mix mix(seed);
    const Score tuned = score(mix, self_tuning_config(processors()), false);
    const Score none = score(mix, {}, false);
    const Score best = best_by_hand(mix);
    const bool is_near =
        tuned.light_p99 <= 2 * best.light_p99 && tuned.heavy_work >= 0.9 * best.heavy_work;
    near_the_best += is_near ? 1 : 0;
    fmt::print(
        "{} seed {}: p99 {:.2f}x no admission's and {:.2f}x the best's, {:.2f}% refused, {:.0f}% "
        "of its heavy work; {}\n",
        is_near ? "near" : "FAR ", seed, tuned.light_p99 / none.light_p99,
        tuned.light_p99 / best.light_p99, 100 * tuned.light_refused,
        100 * tuned.heavy_work / best.heavy_work, mix.description);
    INFO("Repeat this test with LANEWAY_SEED=" << seed);
    CHECK(tuned.light_p99 <= 1.1 * none.light_p99);
    CHECK(tuned.light_refused <= 0.001);
  }
  fmt::print("{} of {} are near the best\n", near_the_best, seeds);
  CHECK(near_the_best >= seeds * 9 / 10);
}

}  // namespace
}  // namespace laneway::test
