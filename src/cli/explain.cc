#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <ostream>
#include <utility>
#include <vector>

#include "cli/config_arguments.h"
#include "cli/described_query.h"
#include "cli/parsed_option.h"
#include "cli/reasons.h"
#include "cli/report.h"
#include "cli/subcommand.h"
#include "config/config_parts.h"
#include "config/native/writer.h"
#include "config/status_macros.h"
#include "laneway/config/druid/deployment.h"
#include "laneway/config/druid/iso8601.h"
#include "laneway/manual_clock.h"
#include "laneway/query_scheduler.h"

namespace laneway::cli {
namespace {

struct ExplainArguments {
  ConfigArguments config;
  DescribedQuery query;
  absl::Time now = absl::Now();
};

// Both forms of the answer, built side by side.
struct Explanation {
  // A null value is shown as "none".
  void add(const std::string& topic, const nlohmann::ordered_json& value,
           const std::string& reason) {
    text += fmt::format("{}: {} ({})\n", topic, describe_settings(value), reason);
    json[topic] = {{"value", value}, {"reason", reason}};
  }

  void add_item(const std::string& list, const std::string& line, nlohmann::ordered_json item) {
    if (!json.contains(list)) text += list + ":\n";
    text += fmt::format("  {}\n", line);
    json[list].push_back(std::move(item));
  }

  std::string text;
  nlohmann::ordered_json json;
};

bool is_on_path(const detail::LimitNode& node, const Classification& result) {
  if (node.kind == LimitKind::lane) return node.name == result.lane;
  return (result.declared_group + '.').starts_with(node.name + '.');
}

std::string limit_with_rules(const detail::LimitNode& node) {
  std::string text = describe_limit(node);
  for (const std::string& rule : describe_rules(node)) text += "\n    " + rule;
  return text;
}

// In the order of a path: the lane, the group, its ancestors and the total.
void explain_limits(const detail::LimitNode& node, const Classification& result,
                    Explanation& explanation) {
  for (const detail::LimitNode& child : node.children) {
    if (is_on_path(child, result)) explain_limits(child, result, explanation);
  }
  for (const detail::LimitNode& lane : node.lanes) {
    if (lane.name != result.lane) continue;
    explanation.add_item(
        "limits",
        fmt::format("{} of {}: {}", title_of(lane), title_of(node), limit_with_rules(lane)),
        {{"kind", to_string(LimitKind::lane_in_group)},
         {"name", node.name + '/' + lane.name},
         {"limit", detail::native_json(lane.effective)}});
  }
  explanation.add_item("limits", fmt::format("{}: {}", title_of(node), limit_with_rules(node)),
                       {{"kind", to_string(node.kind)},
                        {"name", node.name},
                        {"limit", detail::native_json(node.effective)}});
}

void explain_outcome(const Slot& slot, Explanation& explanation) {
  if (!slot) {
    const Rejection& rejection = slot.rejection();
    explanation.add("outcome", to_string(rejection.reason()), rejection.message());
  } else if (slot.memory() > Bytes()) {
    explanation.add("outcome", "runs",
                    fmt::format("on an idle node, with {}", approximate_size(slot.memory())));
  } else {
    explanation.add("outcome", "runs", "on an idle node");
  }
}

absl::Status explain_admission(const Config& config, const Query& query, absl::Time now,
                               Explanation& explanation) {
  const Options options{.clock = std::make_shared<ManualClock>(now)};
  LANEWAY_ASSIGN_OR_RETURN(const auto scheduler,
                           QueryScheduler::create(detail::as_only_node(config), options));
  // If it has no lane or group to go to, the outcome says why.
  if (const absl::StatusOr<Classification> result = scheduler->classify(query); result.ok()) {
    const Reasons reasons{config, options, query, *result};
    using Value = nlohmann::ordered_json;
    explanation.add("priority", result->priority, reasons.for_priority());
    explanation.add("lane", result->lane.empty() ? Value() : Value(result->lane),
                    reasons.for_lane());
    explanation.add("group", result->group, reasons.for_group());
    explain_limits(detail::effective_limits(config), *result, explanation);
  }
  explain_outcome(scheduler->try_acquire(query), explanation);
  return absl::OkStatus();
}

void explain_route(const druid::Deployment& deployment, const druid::Request& request,
                   absl::Time now, Explanation& explanation) {
  const druid::Route route = druid::route(deployment.router, deployment.rules, request, now);
  explanation.add("route", route.service, route.reason);
  const std::vector<const druid::Rule*> chain = deployment.rules.chain(request.data_source);
  for (const druid::Placement& placement : druid::place(chain, request.intervals, now)) {
    const std::string interval = druid::format_interval(placement.interval);
    const std::string rule = to_string(*placement.rule);
    explanation.add_item("data", fmt::format("{}: {}", interval, rule),
                         {{"interval", interval}, {"rule", rule}});
  }
}

absl::Status explain(ExplainArguments& arguments, const Console& console) {
  LANEWAY_ASSIGN_OR_RETURN(const std::vector<ConfigText> texts, arguments.config.read());
  LANEWAY_ASSIGN_OR_RETURN(const LoadedConfig loaded,
                           load_config_texts(texts, arguments.config.options));
  druid::Deployment deployment;
  if (loaded.dialect == Dialect::druid) {
    LANEWAY_ASSIGN_OR_RETURN(deployment, druid::load_deployment_texts(texts));
  }
  LANEWAY_ASSIGN_OR_RETURN(const Query query, arguments.query.build(deployment.context_policy));

  Explanation explanation;
  LANEWAY_RETURN_IF_ERROR(explain_admission(loaded.config, query, arguments.now, explanation));
  if (loaded.dialect == Dialect::druid) {
    explain_route(deployment, arguments.query.request(), arguments.now, explanation);
  }
  console.out << (console.json ? json_text(explanation.json) : explanation.text);
  return absl::OkStatus();
}

}  // namespace

Action define_explain(CLI::App& command) {
  auto arguments = std::make_shared<ExplainArguments>();
  arguments->config.add_to(command);
  add_parsed_option(command, "--now", arguments->now, druid::parse_time,
                    "The date or time to measure periods from; by default, the present");
  arguments->query.add_to(command);
  return [arguments](const Console& console) { return explain(*arguments, console); };
}

}  // namespace laneway::cli
