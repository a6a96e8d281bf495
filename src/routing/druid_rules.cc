#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "laneway/config/druid/iso8601.h"
#include "laneway/config/druid/rules.h"

namespace laneway::druid {
namespace {

std::string_view action_name(Rule::Action action) {
  if (action == Rule::Action::load) return "load";
  return action == Rule::Action::drop ? "drop" : "broadcast";
}

std::string describe_scope(const Rule& rule) {
  if (const auto* interval = std::get_if<Interval>(&rule.scope)) {
    return "ByInterval " + format_interval(*interval);
  }
  if (const auto* recent = std::get_if<Rule::Recent>(&rule.scope)) {
    return "ByPeriod " + format_period(recent->period) + (recent->include_future ? "" : " to now");
  }
  if (const auto* older = std::get_if<Rule::Older>(&rule.scope)) {
    return "BeforeByPeriod " + format_period(older->period);
  }
  return "Forever";
}

}  // namespace

Interval Rule::reach(absl::Time now) const {
  if (const auto* interval = std::get_if<Interval>(&scope)) return *interval;
  if (const auto* recent = std::get_if<Recent>(&scope)) {
    return {recent->period.before(now), recent->include_future ? absl::InfiniteFuture() : now};
  }
  const auto* older = std::get_if<Older>(&scope);
  return {absl::InfinitePast(),
          older != nullptr ? older->period.before(now) : absl::InfiniteFuture()};
}

bool Rule::applies_to(const Interval& segment, absl::Time now) const {
  const Interval covered = reach(now);
  return action == Action::drop ? covered.start <= segment.start && segment.end <= covered.end
                                : covered.start < segment.end && segment.start < covered.end;
}

std::string to_string(const Rule& rule) {
  std::string text = fmt::format("{}{}", action_name(rule.action), describe_scope(rule));
  if (rule.action != Rule::Action::load) return text;
  const auto append_tier = [](std::string* out, const auto& tier) {
    *out += fmt::format("{:?}: {}", tier.first, tier.second);
  };
  return fmt::format("{} {{{}}}", text, absl::StrJoin(rule.replicas, ", ", append_tier));
}

std::optional<std::size_t> first_match(std::span<const Rule> rules, const Interval& segment,
                                       absl::Time now) {
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (rules[i].applies_to(segment, now)) return i;
  }
  return std::nullopt;
}

std::vector<const Rule*> RuleBook::chain(std::string_view data_source) const {
  const auto own = by_data_source.find(data_source);
  const auto shared = by_data_source.find(default_name);
  std::vector<const Rule*> rules;
  for (const Rule& rule : own != by_data_source.end() ? own->second : unlisted) {
    rules.push_back(&rule);
  }
  if (shared != by_data_source.end() && shared != own) {
    for (const Rule& rule : shared->second) rules.push_back(&rule);
  }
  return rules;
}

Replicas RuleBook::replicas(std::string_view data_source, const Interval& segment,
                            absl::Time now) const {
  for (const Rule* rule : chain(data_source)) {
    if (!rule->applies_to(segment, now)) continue;
    Replicas held = rule->replicas;
    std::erase_if(held, [](const auto& tier) { return tier.second == 0; });
    return held;
  }
  return {};
}

std::vector<Placement> place(std::span<const Rule* const> chain,
                             std::span<const Interval> intervals, absl::Time now) {
  // The time that no rule has taken yet. Keyed by its end, the first piece that a rule reaches is
  // one look-up away.
  std::map<absl::Time, absl::Time> start_by_end;
  for (const Interval& interval : merge_intervals({intervals.begin(), intervals.end()})) {
    if (interval.start < interval.end) start_by_end.emplace(interval.end, interval.start);
  }

  std::vector<Placement> placements;
  for (const Rule* rule : chain) {
    const Interval reach = rule->reach(now);
    if (reach.start >= reach.end) continue;
    auto next = start_by_end.upper_bound(reach.start);
    while (next != start_by_end.end() && next->second < reach.end) {
      const Interval piece{next->second, next->first};
      next = start_by_end.erase(next);
      placements.push_back(
          {{std::max(piece.start, reach.start), std::min(piece.end, reach.end)}, rule});
      if (piece.start < reach.start) start_by_end.emplace(reach.start, piece.start);
      if (reach.end < piece.end) start_by_end.emplace(piece.end, reach.end);
    }
  }
  return placements;
}

}  // namespace laneway::druid
