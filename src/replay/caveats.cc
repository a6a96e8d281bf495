#include "replay/caveats.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <variant>

#include "config/config_parts.h"
#include "config/message.h"
#include "replay/governing.h"
#include "replay/queries.h"

namespace laneway::replay {
namespace {

// For each field that the config goes by, one thing that it does with it.
using Needs = std::map<Field, std::string_view>;

void add_selector_needs(const Selector& selector, const Trace& trace, Needs& needs) {
  const auto uses = [&](std::string_view variable) {
    return selector.group.find(variable) != std::string::npos;
  };
  // These two default to the user.
  const bool lacks_user = !trace.has(Field::user);
  for (const auto& [field, is_used] : {
           std::pair(Field::user, selector.user || uses("${USER}")),
           std::pair(Field::original_user, selector.original_user && lacks_user),
           std::pair(Field::authenticated_user, selector.authenticated_user && lacks_user),
           std::pair(Field::user_groups, selector.user_group.has_value()),
           std::pair(Field::source, selector.source || uses("${SOURCE}")),
           std::pair(Field::tags, !selector.tags.empty()),
           std::pair(Field::query_type, selector.query_type.has_value()),
           std::pair(Field::text, selector.text.has_value()),
           std::pair(Field::memory, selector.estimated_memory.has_value()),
       }) {
    if (is_used) needs[field] = "has selectors that go by";
  }
}

Needs needs_of(Config config, const Trace& trace, bool tries_selectors) {
  Needs needs;
  if (tries_selectors) {
    for (const Selector& selector : config.selectors) add_selector_needs(selector, trace, needs);
  }
  const auto is_default = [&](const WorkloadGroup& group) {
    return group.name == config.default_group;
  };
  if (config.selectors.empty() && !std::ranges::all_of(config.groups, is_default)) {
    needs[Field::group] = "puts a query in a group only by its";
  }
  detail::for_each_limit(config, [&](const Limit& limit) {
    if (!limit.max_cost.is_unlimited()) needs[Field::cost] = "has a budget for";
    if (!limit.max_memory.is_unlimited() &&
        std::holds_alternative<RequestedGrant>(limit.memory_grant)) {
      needs[Field::memory] = "has a budget for";
    }
    for (const Rule& rule : limit.rules) {
      if (rule.quarantine) needs[Field::fingerprint] = "quarantines queries by";
    }
  });
  for (const Field field : governed_fields(config)) {
    if (field != Field::duration) needs[field] = "has rules, quotas or caps that go by";
  }
  if (!trace.has(Field::lane) && !config.lanes.empty()) {
    const LaningStrategy& laning = config.laning;
    if (std::holds_alternative<ManualLaning>(laning)) {
      needs[Field::lane] = "puts a query in a lane only by its";
    }
    if (std::holds_alternative<HiLoLaning>(laning)) needs[Field::priority] = "picks lanes by";
    if (std::holds_alternative<CostLaning>(laning)) needs[Field::cost] = "picks lanes by";
  }
  if (config.order == Order::shortest || std::holds_alternative<LearnedLaning>(config.laning)) {
    needs[Field::fingerprint] = "learns run times by";
  }
  return needs;
}

void add_lacked(const Trace& trace, std::string_view kind, TextId Row::*member,
                const absl::flat_hash_set<TextId>& lacked, std::vector<std::string>& caveats) {
  if (lacked.empty()) return;
  const auto is_lacked = [&](const Row& row) { return lacked.contains(row.*member); };
  caveats.push_back(fmt::format(
      "it lacks the logged {} of {} of the queries, such as {}, so it places those itself.", kind,
      std::ranges::count_if(trace.rows, is_lacked),
      detail::quote(trace.text((*std::ranges::find_if(trace.rows, is_lacked)).*member))));
}

}  // namespace

std::vector<std::string> caveats_of(const Trace& trace, const Config& config) {
  std::vector<std::string> caveats;
  if (config.shadow) {
    caveats.emplace_back("shadow mode is on, so this is what it would do once enforced.");
  }

  const Queries queries(trace, config);
  add_lacked(trace, "lane", &Row::lane, queries.lacked_lanes(), caveats);
  add_lacked(trace, "group", &Row::group, queries.lacked_groups(), caveats);
  const auto names_group = [&](const Row& row) {
    return row.group != TextId::empty && !queries.lacked_groups().contains(row.group);
  };
  if (!config.selectors.empty() && std::ranges::any_of(trace.rows, names_group)) {
    caveats.push_back(fmt::format(
        "its selectors are not tried where the log has the group. --ignore {} lets them choose.",
        detail::quote(find_column(trace.columns, Field::group)->name)));
  }

  for (const auto& [field, use] :
       needs_of(config, trace, !std::ranges::all_of(trace.rows, names_group))) {
    if (has_use(trace, field)) continue;
    caveats.push_back(fmt::format("it {0} {1}, which the log lacks. --{1} names a column for it.",
                                  use, facts_of(field).name));
  }
  if (std::holds_alternative<ThresholdPrioritization>(config.prioritization) ||
      std::holds_alternative<WeightedLaning>(config.laning)) {
    caveats.emplace_back(
        "it has thresholds on intervals or segments, which replay lacks, so none is breached.");
  }
  const auto goes_by_estimated_time = [](const Selector& selector) {
    return selector.estimated_run_time || selector.estimated_cpu_time;
  };
  if (std::ranges::any_of(config.selectors, goes_by_estimated_time)) {
    caveats.emplace_back(
        "it has selectors on estimated times, which replay lacks, so none matches.");
  }
  if (!trace.machine && shares_processors(config)) {
    caveats.emplace_back("without --processors, max_cpu and gives_way slow no query.");
  }
  return caveats;
}

}  // namespace laneway::replay
