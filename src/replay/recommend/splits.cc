#include "replay/recommend/splits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "config/message.h"
#include "config/quantity.h"
#include "config/text.h"
#include "replay/outcome.h"
#include "replay/recommend/foresight.h"

namespace laneway::replay {
namespace {

constexpr const char* heavy_name = "heavy";

// To two digits, so that a config is easy to read.
double rounded(double value) {
  return detail::to_decimal(fmt::format("{:.1e}", value)).value_or(value);
}

// Even steps on a logarithmic scale, which find the gap between two humps, if there is one.
template <class Measure>
std::set<double> thresholds_of(const Trace& trace, Measure measure) {
  constexpr int steps = 7;
  std::vector<double> values;
  for (const Row& row : trace.rows) values.push_back(measure(row));
  std::ranges::sort(values);
  const double most = values[values.size() - 1 - values.size() / 500];
  if (!(most > 0) || std::isinf(most)) return {};
  const double least = std::max(values[values.size() / 8], *std::ranges::upper_bound(values, 0.0));
  std::set<double> thresholds;
  for (int step = 1; step <= steps; ++step) {
    thresholds.insert(rounded(least * std::pow(most / least, step / (steps + 1.0))));
  }
  return thresholds;
}

double seconds_of(const Row& row) { return Seconds(row.duration).count(); }

SplitFamily by_cost(const Trace& trace) {
  SplitFamily family;
  std::ptrdiff_t last_count = std::ssize(trace.rows);
  for (const double threshold : thresholds_of(trace, [](const Row& row) { return row.cost; })) {
    const auto count =
        std::ranges::count_if(trace.rows, [&](const Row& row) { return row.cost >= threshold; });
    if (count == std::exchange(last_count, count) || count == 0) continue;
    family.push_back({fmt::format("queries that cost {} or more", threshold),
                      [threshold](Config& config, const Limit& limit) {
                        lane_limit(config, "light");
                        lane_limit(config, heavy_name) = limit;
                        config.laning = CostLaning{threshold, "light", heavy_name};
                      }});
  }
  return family;
}

SplitFamily by_priority(const Trace& trace) {
  const auto is_low = [](const Row& row) { return row.priority < 0; };
  if (std::ranges::none_of(trace.rows, is_low) || std::ranges::all_of(trace.rows, is_low))
    return {};
  return {{"queries of negative priority", [](Config& config, const Limit& limit) {
             lane_limit(config, heavy_name) = limit;
             config.laning = HiLoLaning{heavy_name};
           }}};
}

SplitFamily by_shape(const Trace& trace) {
  if (!trace.has(Field::fingerprint)) return {};
  SplitFamily family;
  for (const double seconds : thresholds_of(trace, seconds_of)) {
    const Duration threshold = std::chrono::round<Duration>(Seconds(seconds));
    family.push_back(
        {fmt::format("queries whose fingerprint has been taking over {}",
                     detail::format_duration(absl::FromChrono(threshold))),
         [learned = LearnedLaning{.threshold = threshold}](Config& config, const Limit& limit) {
           lane_limit(config, learned.short_lane);
           lane_limit(config, learned.new_lane);
           lane_limit(config, learned.long_lane) = limit;
           config.laning = learned;
         }});
  }
  return family;
}

// A field of `Query` that holds a name.
struct Label {
  Field field;
  TextId Row::*member;
};

void put_under(Config& config, const Limit& limit, Field field, const std::string& name) {
  if (field == Field::lane || field == Field::group) {
    (field == Field::lane ? lane_limit : group_limit)(config, name) = limit;
    return;
  }
  group_limit(config, heavy_name) = limit;
  Selector& selector = config.selectors.emplace_back(Selector{.group = heavy_name});
  if (field == Field::user) selector.user = name;
  if (field == Field::source) selector.source = name;
  if (field == Field::query_type) selector.query_type = name;
}

// The names that take most time, since a config with more is hard to keep up.
std::vector<std::pair<std::string, double>> mean_times_by(const Trace& trace, Label label) {
  constexpr std::size_t most_names = 30;
  constexpr double least_runs = 5;
  struct Sum {
    double seconds = 0;
    double runs = 0;
    std::string_view name{};
  };
  std::vector<Sum> sums(trace.texts.size());
  for (const Row& row : trace.rows) {
    Sum& sum = sums[static_cast<std::size_t>(row.*label.member)];
    sum = {sum.seconds + seconds_of(row), sum.runs + 1, trace.text(row.*label.member)};
  }
  std::erase_if(sums, [&](const Sum& sum) { return sum.runs < least_runs || sum.name.empty(); });
  std::ranges::stable_sort(sums, std::greater(), &Sum::seconds);
  std::vector<std::pair<std::string, double>> means;
  for (const Sum& sum : sums) {
    if (means.size() == most_names) break;
    // Any text that can name a lane can stand in a selector.
    if (!can_declare(label.field == Field::group ? Field::group : Field::lane, sum.name)) continue;
    means.emplace_back(sum.name, sum.seconds / sum.runs);
  }
  return means;
}

std::string describe_names(Field field, const std::vector<std::string>& names) {
  constexpr std::size_t most_shown = 3;
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    if (shown.size() < most_shown) shown.push_back(detail::quote(name));
  }
  if (names.size() > most_shown)
    shown.push_back(fmt::format("{} others", names.size() - most_shown));
  const bool is_each = names.size() > 1 && (field == Field::lane || field == Field::group);
  return fmt::format("queries of {}{} {}", is_each ? "each " : "", facts_of(field).name,
                     fmt::join(shown, ", "));
}

SplitFamily by_name(const Trace& trace, Label label) {
  if (!trace.has(label.field)) return {};
  const auto means = mean_times_by(trace, label);
  SplitFamily family;
  std::size_t last_count = 0;
  for (const double threshold : thresholds_of(trace, seconds_of)) {
    std::vector<std::string> names;
    for (const auto& [name, mean] : means) {
      if (mean > threshold) names.push_back(name);
    }
    if (names.size() == std::exchange(last_count, names.size()) || names.empty()) continue;
    family.push_back({describe_names(label.field, names),
                      [names, field = label.field](Config& config, const Limit& limit) {
                        for (const std::string& name : names) put_under(config, limit, field, name);
                      }});
  }
  return family;
}

}  // namespace

std::vector<SplitFamily> split_families(const Trace& trace) {
  // Of those that do equally well the first is taken, so what the host says itself comes first.
  std::vector<SplitFamily> families{by_name(trace, {Field::lane, &Row::lane}),
                                    by_priority(trace),
                                    by_cost(trace),
                                    by_name(trace, {Field::group, &Row::group}),
                                    by_name(trace, {Field::query_type, &Row::query_type}),
                                    by_name(trace, {Field::source, &Row::source}),
                                    by_name(trace, {Field::user, &Row::user}),
                                    by_shape(trace)};
  std::erase_if(families, [](const SplitFamily& family) { return family.empty(); });
  return families;
}

}  // namespace laneway::replay
