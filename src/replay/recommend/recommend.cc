#include "replay/recommend/recommend.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "config/quantity.h"
#include "config/status_macros.h"
#include "replay/recommend/foresight.h"
#include "replay/recommend/parts.h"
#include "replay/recommend/search.h"

namespace laneway::replay {
namespace {

// Latency has to fall by about a tenth for more than one queue to be worth having.
constexpr double least_gain = 0.1;

// How many rows each plan is replayed on, and each finalist. Sharing processors takes longer.
constexpr std::size_t rows_for_plans = 40'000;
constexpr std::size_t rows_for_plans_on_machine = 12'000;
constexpr std::size_t rows_for_finalists = 300'000;

std::vector<std::int64_t> slot_choices(const Trace& trace, std::optional<std::int64_t> slots) {
  if (slots) return {*slots};
  // Queries that seldom compute need many slots to fill the processors, and parallel ones few.
  Seconds run_time{1e-9};
  Seconds cpu_time{1e-9};
  for (const Row& row : trace.rows) {
    run_time += row.duration;
    cpu_time += row.cpu_time;
  }
  const double filling = std::round(static_cast<double>(trace.machine->processors) *
                                    std::min(run_time / cpu_time, 64.0));
  std::vector<std::int64_t> choices;
  for (const double times : {1.0, 1.5, 2.0, 4.0, 8.0}) {
    choices.push_back(std::llround(std::max(filling, 1.0) * times));
  }
  return choices;
}

// The next of 1, 2, 5, 10, 20 and so on.
std::int64_t round_number_from(double least) {
  for (std::int64_t scale = 1;; scale *= 10) {
    for (const std::int64_t number : {scale, 2 * scale, 5 * scale}) {
      if (static_cast<double>(number) >= least) return number;
    }
  }
}

// Bounds are for trouble, and a trace seldom holds the worst burst that there will be.
Config with_queue_bounds(Config config, const Outcome& seen) {
  constexpr double headroom = 10;
  Limit& total = config.total;
  const double places = headroom * static_cast<double>(seen.peak_waiting);
  if (total.max_queue_size->is_unlimited()) {
    total.max_queue_size = std::max(default_total_queue_size, round_number_from(places));
  }
  const double minutes = headroom * (Seconds(seen.total().wait.max) / std::chrono::minutes(1));
  total.queue_timeout = std::chrono::duration<double, std::ratio<60>>(round_number_from(minutes));
  return config;
}

std::string queue_reason(const Plan& plan, const Config& config) {
  const std::string timeout =
      detail::format_duration(absl::FromChrono(config.total.queue_timeout->duration()));
  if (!plan.queue_per_slot) {
    return fmt::format(
        "Up to {} queries may wait, for {}. That is at least ten times what was seen, so lower it "
        "to "
        "what your clients will bear.",
        *config.total.max_queue_size->amount(), timeout);
  }
  const bool is_split = plan.split != nullptr;
  return fmt::format(
      "Up to {} {}queries may wait, and more are refused: a longer queue would only add delay.",
      *plan.queue_per_slot * (is_split ? plan.heavy_slots() : plan.slots),
      is_split ? "heavy " : "");
}

class Recommender {
 public:
  Recommender(const Trace& trace, std::optional<std::int64_t> slots, const Progress& progress)
      : trace_(trace),
        chooses_slots_(!slots),
        progress_(progress),
        choices_{with_named_limits(trace), slot_choices(trace, slots)} {}

  absl::StatusOr<Recommendation> run() {
    if (trace_.rows.size() < least_queries_to_search) return without_search();
    note_overload();
    result_.searched_queries = fair_cut(trace_, choices_.slots.front());
    const Trace searched =
        busiest_part_of(part_of(trace_, 0, result_.searched_queries), rows_for_finalists);
    families_ = split_families(searched);
    LANEWAY_RETURN_IF_ERROR(find_finalists(
        busiest_part_of(searched, trace_.machine ? rows_for_plans_on_machine : rows_for_plans)));
    LANEWAY_RETURN_IF_ERROR(pick_best(searched));
    LANEWAY_RETURN_IF_ERROR(judge(part_of(trace_, result_.searched_queries, trace_.rows.size())));
    return finish();
  }

 private:
  struct Candidate {
    Plan plan{};
    Config config{};
  };

  void report(double from, double to, double share) const {
    if (progress_) progress_(from + (to - from) * share);
  }

  void note_overload() {
    const double overload = lasting_overload(trace_, choices_.slots.back());
    choices_.is_overloaded = overload > 0;
    if (!choices_.is_overloaded) return;
    result_.notes.push_back(fmt::format(
        "The queries ask for {:.2g} times what can be run, nearly throughout. Any config has to "
        "refuse some; only more capacity would serve them all.",
        overload));
  }

  absl::StatusOr<Recommendation> without_search() {
    one_queue_.plan.slots = choices_.slots[choices_.slots.size() / 2];
    const Config config = one_queue_.plan.config(choices_.base);
    LANEWAY_ASSIGN_OR_RETURN(Showing shown, showing_of(trace_, config));
    one_queue_.config = with_queue_bounds(config, shown.outcome);
    result_.one_queue = std::move(shown.outcome);
    return finish();
  }

  absl::Status find_finalists(const Trace& sample) {
    // Each family takes some dozens of replays, but how many is not known beforehand.
    double families_done = 0;
    double family_left = 1;
    Search search(sample, choices_, [&] {
      family_left *= 0.97;
      report(0, 0.7, (families_done + 1 - family_left) / static_cast<double>(families_.size() + 1));
    });
    LANEWAY_ASSIGN_OR_RETURN(one_queue_.plan, search.find_one_queue());
    LANEWAY_ASSIGN_OR_RETURN(finalists_.emplace_back(), search.find_best(one_queue_.plan, {}));
    for (const SplitFamily& family : families_) {
      ++families_done;
      family_left = 1;
      LANEWAY_ASSIGN_OR_RETURN(finalists_.emplace_back(),
                               search.find_best(one_queue_.plan, family));
    }
    result_.configs_tried = search.plans_tried();
    return absl::OkStatus();
  }

  absl::Status pick_best(const Trace& searched) {
    double replays = 0;
    Search search(searched, choices_, [&] {
      report(0.7, 0.85, replays++ / static_cast<double>(finalists_.size() + 1));
    });
    const auto bounded = [&](const Plan& plan) -> absl::StatusOr<Candidate> {
      LANEWAY_ASSIGN_OR_RETURN(const Showing* shown, search.showing(plan));
      return Candidate{plan, with_queue_bounds(plan.config(choices_.base), shown->outcome)};
    };
    LANEWAY_RETURN_IF_ERROR(search.measure_against(one_queue_.plan));
    LANEWAY_ASSIGN_OR_RETURN(one_queue_, bounded(one_queue_.plan));
    LANEWAY_ASSIGN_OR_RETURN(double to_beat, search.score_of(one_queue_.plan));
    to_beat -= least_gain / 2;
    for (const Plan& plan : finalists_) {
      LANEWAY_ASSIGN_OR_RETURN(const double score, search.score_of(plan));
      if (score >= to_beat || plan.features() == 0) continue;
      // A later one rests more on guesses, so it has to be clearly better.
      to_beat = score - 0.01;
      LANEWAY_ASSIGN_OR_RETURN(best_, bounded(plan));
    }
    return absl::OkStatus();
  }

  absl::Status judge(const Trace& judged) {
    LANEWAY_ASSIGN_OR_RETURN(
        const Showing usual,
        showing_of(judged, one_queue_.config, [&](double share) { report(0.85, 0.9, share); }));
    result_.one_queue = usual.outcome;
    result_.verdict = Verdict::nothing_found;
    if (!best_) return absl::OkStatus();

    LANEWAY_ASSIGN_OR_RETURN(
        const Showing shown,
        showing_of(judged, best_->config, [&](double share) { report(0.9, 1, share); }));
    result_.best_found = shown.outcome;
    const bool is_confirmed = badness_of(usual.outcome) - badness_of(shown.outcome) >= least_gain &&
                              harm_of(shown, usual, choices_.is_overloaded, 1) == 0;
    result_.verdict = is_confirmed ? Verdict::better : Verdict::not_confirmed;
    return absl::OkStatus();
  }

  Recommendation finish() {
    const auto& [plan, config] = result_.verdict == Verdict::better ? *best_ : one_queue_;
    result_.config = config;
    result_.reasons = plan.reasons();
    if (chooses_slots_) {
      result_.reasons.insert(
          result_.reasons.begin(),
          fmt::format("Up to {} queries run at once{}.", plan.slots,
                      result_.configs_tried == 0
                          ? ""
                          : fmt::format(", the best of {} to {}", choices_.slots.front(),
                                        choices_.slots.back())));
    }
    result_.reasons.push_back(queue_reason(plan, config));
    if (!choices_.base.lanes.empty() || !choices_.base.groups.empty()) {
      result_.reasons.emplace_back(
          "The lanes and groups that queries ask for are declared, also for one queue, since they "
          "would be refused otherwise.");
    }
    if (families_.empty() && result_.configs_tried > 0) {
      result_.notes.emplace_back(
          "The log has nothing that tells queries apart before they run. --fingerprint, --cost, "
          "--user, --source and --query-type name columns for that.");
    }
    return std::move(result_);
  }

  const Trace& trace_;
  const bool chooses_slots_;
  const Progress& progress_;
  Choices choices_;
  std::vector<SplitFamily> families_;
  std::vector<Plan> finalists_;
  Candidate one_queue_;
  std::optional<Candidate> best_;
  Recommendation result_;
};

}  // namespace

absl::StatusOr<Recommendation> recommend(Trace trace, std::optional<std::int64_t> slots,
                                         const Progress& progress) {
  if (!slots && !trace.machine) return absl::InvalidArgumentError("it needs slots or a machine");
  const std::vector<std::string> forgotten = forget_hindsight(trace);
  LANEWAY_ASSIGN_OR_RETURN(Recommendation result, Recommender(trace, slots, progress).run());
  result.notes.insert(result.notes.begin(), forgotten.begin(), forgotten.end());
  return result;
}

}  // namespace laneway::replay
