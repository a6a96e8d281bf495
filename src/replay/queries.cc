#include "replay/queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "config/config_parts.h"
#include "laneway/detail/paths/name_template.h"
#include "laneway/regex.h"
#include "replay/syntax/keys.h"

namespace laneway::replay {
namespace {

// No list in a log can hold this tag. A query with it has the name of its group as its user group.
constexpr std::array steering_tag = {std::string_view(&item_end, 1)};

std::string regex_of_template(std::string_view name) {
  std::string regex;
  std::set<std::string_view> variables;
  const auto add_text = [&](std::string_view text) {
    for (const char c : text) {
      if (absl::ascii_ispunct(static_cast<unsigned char>(c)) && c != '_') regex += '\\';
      regex += c;
    }
  };
  detail::walk_template(name, add_text, [&](std::string_view variable) {
    regex += variables.insert(variable).second ? fmt::format("(?<{}>.+?)", variable) : ".+?";
  });
  return regex;
}

// A variable can hold a dot, as user names do, so the templates with most fixed text come first.
std::vector<Selector> steering_selectors(const Config& config) {
  std::set<std::pair<std::ptrdiff_t, std::string>> templates;
  for (const Selector& selector : config.selectors) {
    if (!detail::is_template(selector.group)) continue;
    std::ptrdiff_t fixed = 0;
    detail::walk_template(
        selector.group, [&](std::string_view text) { fixed += std::ssize(text); }, [](auto) {});
    templates.emplace(-fixed, selector.group);
  }
  std::vector<Selector> selectors;
  for (const auto& [rank, name] : templates) {
    // A template that makes no regex takes no logged name, which then counts as unknown.
    if (absl::StatusOr<Pattern> pattern = regex_pattern(regex_of_template(name)); pattern.ok()) {
      Selector& selector = selectors.emplace_back();
      selector.user_group = *std::move(pattern);
      selector.tags = {std::string(steering_tag.front())};
      selector.group = name;
    }
  }
  return selectors;
}

absl::flat_hash_set<TextId> logged_names(const Trace& trace, TextId Row::*member) {
  absl::flat_hash_set<TextId> names;
  for (const Row& row : trace.rows) {
    if (row.*member != TextId::empty) names.insert(row.*member);
  }
  return names;
}

}  // namespace

bool is_chosen_by_system(const Trace& trace, Field field) {
  const Column* column = find_column(trace.columns, field);
  return column != nullptr && column->is_from_format && !trace.format->is_verbatim;
}

Queries::Queries(const Trace& trace, const Config& config) : trace_(trace), config_(config) {
  if (is_chosen_by_system(trace, Field::lane)) place_lanes();
  if (trace.has(Field::group) && !trace.format->is_verbatim) place_groups();
}

void Queries::place_lanes() {
  for (const TextId id : logged_names(trace_, &Row::lane)) {
    const auto is_it = [&](const Lane& lane) { return lane.name == trace_.text(id); };
    if (std::ranges::none_of(config_.lanes, is_it)) lacked_lanes_.insert(id);
  }
}

void Queries::place_groups() {
  std::set<std::string, std::less<>> declared{config_.default_group.value_or("")};
  detail::for_each_group(config_.groups, [&](const std::string& name, const WorkloadGroup&) {
    declared.insert(name);
  });
  const std::vector<Selector> steering = steering_selectors(config_);
  for (const TextId id : logged_names(trace_, &Row::group)) {
    const std::string_view name = trace_.text(id);
    if (declared.contains(name)) continue;
    Captures captures;
    const auto takes_it = [&](const Selector& each) {
      return each.user_group->match(name, captures);
    };
    if (std::ranges::any_of(steering, takes_it)) {
      template_groups_.emplace(id, name);
    } else if (is_chosen_by_system(trace_, Field::group)) {
      lacked_groups_.insert(id);
    }
  }
  if (template_groups_.empty()) return;
  config_.selectors.insert(config_.selectors.begin(), steering.begin(), steering.end());
}

Query Queries::of(const Row& row) {
  const auto unless_in = [&](const absl::flat_hash_set<TextId>& lacked, TextId id) {
    return trace_.text(!lacked.empty() && lacked.contains(id) ? TextId::empty : id);
  };
  Query query{.priority = row.priority,
              .lane = unless_in(lacked_lanes_, row.lane),
              .group = unless_in(lacked_groups_, row.group),
              .user = trace_.text(row.user),
              .cost = row.cost,
              .slots = row.slots,
              .bypass = row.bypasses,
              .memory = row.memory,
              .timeout = row.timeout,
              .deadline = saturating_add(TimePoint(row.arrival), row.deadline.duration()),
              .fingerprint = row.fingerprint,
              .original_user = trace_.text(row.original_user),
              .authenticated_user = trace_.text(row.authenticated_user),
              .user_groups = list_of(row.user_groups),
              .source = trace_.text(row.source),
              .tags = list_of(row.tags),
              .query_type = trace_.text(row.query_type),
              .text = trace_.text(row.text)};
  if (template_groups_.empty()) return query;
  if (const auto made = template_groups_.find(row.group); made != template_groups_.end()) {
    query.group = {};
    query.user_groups = {&made->second, 1};
    query.tags = steering_tag;
  }
  return query;
}

std::span<const std::string_view> Queries::list_of(TextId id) {
  if (id == TextId::empty) return {};
  const auto [list, is_new] = lists_.try_emplace(id);
  if (is_new) list->second = parse_list(trace_.text(id));
  return list->second;
}

}  // namespace laneway::replay
