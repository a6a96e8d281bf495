#include "replay/recommend/foresight.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/message.h"
#include "laneway/config_file.h"
#include "laneway/detail/paths/name_template.h"
#include "replay/queries.h"

namespace laneway::replay {
namespace {

// Leaves room for those that the search adds.
constexpr std::size_t most_named_lanes = max_lanes / 2;
constexpr std::size_t most_named_groups = 2000;

bool is_hindsight(Field field) {
  using enum Field;
  return std::set{duration, start, end, queued, memory, used_memory, rows, bytes, cpu_time}
      .contains(field);
}

// No planner is that good.
bool cost_is_run_time(const Trace& trace) {
  constexpr std::size_t least_variety = 50;
  std::vector<double> ratios;
  std::set<Duration> some_durations;
  for (const Row& row : trace.rows) {
    if (row.is_estimated || row.duration == Duration()) continue;
    ratios.push_back(row.cost / Seconds(row.duration).count());
    if (some_durations.size() < least_variety) some_durations.insert(row.duration);
  }
  if (some_durations.size() < least_variety) return false;
  const auto [least, most] = std::ranges::minmax(ratios);
  return least > 0 && most < least * 1.001;
}

// Returns false if no config goes by the field.
bool forget(Field field, Row& row) {
  switch (field) {
    case Field::cost:
      row.cost = 0;
      return true;
    case Field::priority:
      row.priority = 0;
      return true;
    case Field::fingerprint:
      row.fingerprint = 0;
      return true;
    case Field::user:
      row.user = {};
      return true;
    case Field::source:
      row.source = {};
      return true;
    case Field::query_type:
      row.query_type = {};
      return true;
    case Field::lane:
      row.lane = {};
      return true;
    case Field::group:
      row.group = {};
      return true;
    default:
      return false;
  }
}

template <class Named>
Named& find_or_add(std::vector<Named>& list, std::string_view name) {
  const auto found = std::ranges::find(list, name, &Named::name);
  return found != list.end() ? *found : list.emplace_back(Named{.name = std::string(name)});
}

// Those of queries that ran, since a client can ask for any name.
std::set<std::string_view> names_asked_for(const Trace& trace, Field field, TextId Row::*member,
                                           std::size_t most) {
  std::set<std::string_view> names;
  if (!trace.has(field) || is_chosen_by_system(trace, field)) return names;
  std::vector<bool> is_seen(trace.texts.size());
  for (const Row& row : trace.rows) {
    const auto id = static_cast<std::size_t>(row.*member);
    if (row.is_estimated || is_seen[id] || names.size() == most) continue;
    is_seen[id] = true;
    if (can_declare(field, trace.texts[id])) names.insert(trace.texts[id]);
  }
  return names;
}

}  // namespace

std::vector<std::string> forget_hindsight(Trace& trace) {
  std::vector<std::string> notes;
  for (const Column& column : std::vector(trace.columns)) {
    const auto is_same_column = [&](const Column& other) {
      return other.index == column.index && is_hindsight(other.field);
    };
    const bool is_known_late = std::ranges::any_of(trace.columns, is_same_column) ||
                               (column.field == Field::cost && cost_is_run_time(trace));
    if (!is_known_late ||
        !std::ranges::all_of(trace.rows, [&](Row& row) { return forget(column.field, row); })) {
      continue;
    }
    std::erase_if(trace.columns, [&](const Column& each) { return each.field == column.field; });
    notes.push_back(
        fmt::format("The {} is left out: column {} holds what a query went on to use, which no "
                    "host knows in time.",
                    column.facts().name, detail::quote(column.name)));
  }
  return notes;
}

Limit& lane_limit(Config& config, std::string_view name) {
  return find_or_add(config.lanes, name).limit;
}

Limit& group_limit(Config& config, std::string_view name) {
  std::vector<WorkloadGroup>* siblings = &config.groups;
  for (std::size_t dot = 0; (dot = name.find('.')) != name.npos; name.remove_prefix(dot + 1)) {
    siblings = &find_or_add(*siblings, name.substr(0, dot)).subgroups;
  }
  return find_or_add(*siblings, name).limit;
}

bool can_declare(Field lane_or_group, std::string_view name) {
  if (name.size() > max_name_size || detail::is_template(name)) return false;
  Config config;
  (lane_or_group == Field::lane ? lane_limit : group_limit)(config, name);
  return to_json(config).ok();
}

Config with_named_limits(const Trace& trace) {
  Config config;
  for (const auto name : names_asked_for(trace, Field::lane, &Row::lane, most_named_lanes)) {
    lane_limit(config, name);
  }
  for (const auto name : names_asked_for(trace, Field::group, &Row::group, most_named_groups)) {
    if (name != implicit_group) group_limit(config, name);
  }
  return config;
}

}  // namespace laneway::replay
