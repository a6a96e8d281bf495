#include "replay/log/logged_load.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace laneway::replay {
namespace {

// A query's stay in the log, in nanoseconds and processors.
struct Stay {
  [[nodiscard]] double length() const { return static_cast<double>(row->duration.count()); }
  [[nodiscard]] double cpu() const { return static_cast<double>(row->cpu_time.count()); }
  [[nodiscard]] double processors_used() const { return cpu() / length(); }

  Row* row;
  /// How many it has when it computes.
  double threads = 1;
  /// How many of those were ready to run, on average.
  double ready = 1;
  /// How fast a ready thread went, on average.
  double pace = 1;
};

class LoggedLoad {
 public:
  LoggedLoad(Trace& trace, double processors) : processors_(processors) {
    stays_.reserve(trace.rows.size());
    edges_.reserve(2 * trace.rows.size());
    for (Row& row : trace.rows) {
      if (row.duration <= Duration()) continue;
      const Duration start = row.arrival + row.logged_wait;
      edges_.emplace_back(start, 2 * stays_.size());
      edges_.emplace_back(start + row.duration, 2 * stays_.size() + 1);
      stays_.push_back({&row});
    }
    std::sort(edges_.begin(), edges_.end());
    count_threads();
  }

  // Queries that could fill the processors and leave a little are short of what other work takes.
  // If they leave much, they are waiting for something else.
  [[nodiscard]] double usable_share() const {
    constexpr double least_share = 0.75;
    double threads = 0;
    double in_use = 0;
    double offered = 0;
    double used = 0;
    for (std::size_t i = 0; i + 1 < edges_.size(); ++i) {
      const Stay& stay = stays_[edges_[i].second / 2];
      if (stay.row->has_cpu_time) {
        threads += sign_of(edges_[i]) * stay.threads;
        in_use += sign_of(edges_[i]) * stay.processors_used();
      }
      if (threads < processors_ * (1 - 1e-6)) continue;
      offered += processors_ * time_after(i);
      used += in_use * time_after(i);
    }
    return used > least_share * offered ? std::min(used / offered, 1.0) : 1;
  }

  // A log cannot tell a thread that slept from one that was kept waiting. So all are first taken to
  // be ready, and each round lets go of those that would then have used more CPU time than they
  // did.
  void correct(double capacity) {
    constexpr int rounds = 6;
    constexpr auto turn = static_cast<double>(Duration(Machine::turn).count());
    for (int round = 0; round < rounds; ++round) {
      measure_paces(capacity);
      for (Stay& stay : stays_) {
        if (!stay.row->has_cpu_time) continue;
        stay.ready = std::min(stay.threads, stay.processors_used() / stay.pace);
      }
    }
    for (const Stay& stay : stays_) {
      const double cpu = stay.row->has_cpu_time ? stay.cpu() : stay.length() * stay.pace;
      // On a crowded machine, the wait for a turn looks like sleep too.
      const double for_turn = stay.pace < 1 - 1e-3 ? turn / stay.pace : 0;
      const double asleep =
          std::max(stay.length() * (1 - stay.ready / stay.threads) - for_turn, 0.0);
      const Duration alone(std::llround(std::min(cpu / stay.threads + asleep, stay.length())));
      stay.row->duration = alone;
    }
  }

 private:
  // A time, and twice the index of the stay that starts then, or one more for its end.
  using Edge = std::pair<Duration, std::size_t>;

  static double sign_of(const Edge& edge) { return edge.second % 2 == 0 ? 1 : -1; }

  [[nodiscard]] double time_after(std::size_t edge) const {
    if (edge + 1 == edges_.size()) return 0;
    return static_cast<double>((edges_[edge + 1].first - edges_[edge].first).count());
  }

  // A crowded query uses fewer processors than it has threads, so the least crowded run of its
  // shape speaks for it.
  void count_threads() {
    absl::flat_hash_map<std::uint64_t, double> widest;
    for (Stay& stay : stays_) {
      if (!stay.row->has_cpu_time || stay.processors_used() <= 1) continue;
      stay.threads = std::min(stay.processors_used(), processors_);
      if (stay.row->fingerprint == 0) continue;
      double& most = widest[stay.row->fingerprint];
      most = std::max(most, stay.threads);
    }
    for (Stay& stay : stays_) {
      const auto shape = widest.find(stay.row->fingerprint);
      if (shape != widest.end() && stay.row->has_cpu_time) stay.threads = shape->second;
      stay.ready = stay.threads;
    }
  }

  void measure_paces(double capacity) {
    // Of a thread that was always ready. A double would lose a quick query late in a long log.
    long double work = 0;
    std::vector<long double> work_before(stays_.size());
    double ready = 0;
    for (std::size_t i = 0; i < edges_.size(); ++i) {
      const std::size_t index = edges_[i].second / 2;
      Stay& stay = stays_[index];
      ready += sign_of(edges_[i]) * stay.ready;
      if (sign_of(edges_[i]) > 0) {
        work_before[index] = work;
      } else {
        stay.pace = std::max(static_cast<double>(work - work_before[index]) / stay.length(), 1e-9);
      }
      work += time_after(i) * capacity / std::max(ready, capacity);
    }
  }

  double processors_;
  std::vector<Stay> stays_;
  std::vector<Edge> edges_;
};

}  // namespace

double take_out_logged_load(Trace& trace, std::int64_t processors) {
  LoggedLoad load(trace, static_cast<double>(processors));
  const double share = load.usable_share();
  load.correct(std::max(share * static_cast<double>(processors), 1.0));
  return share;
}

}  // namespace laneway::replay
