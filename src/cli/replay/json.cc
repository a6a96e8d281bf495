#include <nlohmann/json.hpp>

#include "cli/replay/findings.h"
#include "cli/replay/tables.h"
#include "cli/report.h"

namespace laneway::cli {
namespace {

using nlohmann::ordered_json;

double in_milliseconds(std::chrono::duration<double, std::milli> time) { return time.count(); }

ordered_json number_or_null(std::optional<std::int64_t> number) {
  return number ? ordered_json(*number) : ordered_json();
}

ordered_json limit_name_json(const replay::LimitName& limit) {
  return {{"kind", to_string(limit.kind)}, {"name", limit.name}};
}

ordered_json summary_json(const replay::WaitSummary& summary) {
  return {{"mean", in_milliseconds(summary.mean)},
          {"p50", in_milliseconds(summary.p50)},
          {"p90", in_milliseconds(summary.p90)},
          {"p99", in_milliseconds(summary.p99)},
          {"max", in_milliseconds(summary.max)}};
}

ordered_json with_figures(ordered_json json, const replay::LimitFigures& figures) {
  json["queries"] = figures.queries();
  json["admitted"] = figures.admitted;
  json["rejected"] = figures.rejected;
  json["never_started"] = figures.never_started;
  json["waited"] = figures.waited;
  json["stopped"] = figures.stopped;
  json["peak_running"] = figures.peak_running;
  json["wait_ms"] = summary_json(figures.wait);
  json["latency_ms"] = summary_json(figures.latency);
  return json;
}

ordered_json sweep_json(const Findings& findings, const replay::Sweep& sweep) {
  const replay::LimitName& limit = findings.range->limit;
  ordered_json json = {{"limit", limit_name_json(limit)},
                       {"watched", limit_name_json(findings.goal.watched.value_or(limit))},
                       {"smallest", number_or_null(sweep.smallest())}};
  for (const replay::SweepPoint& point : sweep.points) {
    json["points"].push_back(with_figures({{"max_concurrency", point.value}}, point.figures));
  }
  return json;
}

ordered_json config_run_json(const Findings& findings, const ConfigRun& run) {
  ordered_json json = {{"config", run.name}};
  json.update(outcome_json(run.outcome));
  if (findings.range) json["sweep"] = sweep_json(findings, run.sweep);
  return json;
}

}  // namespace

ordered_json outcome_json(const replay::Outcome& outcome) {
  ordered_json json = with_figures({}, outcome.total());
  json["peak_waiting"] = outcome.peak_waiting;
  json["length_ms"] = in_milliseconds(outcome.length);
  for (const replay::Quarter& quarter : outcome.quarters) {
    const ordered_json run_times = {{"min", in_milliseconds(quarter.shortest)},
                                    {"max", in_milliseconds(quarter.longest)}};
    json["quarters"].push_back(with_figures({{"run_time_ms", run_times}}, quarter.figures));
  }
  for (const char* key : {"lanes", "groups", "refusals", "rules"})
    json[key] = ordered_json::array();
  for (const replay::LimitFigures& figures : outcome.limits) {
    if (figures.limit.kind == LimitKind::total) continue;
    json[figures.limit.kind == LimitKind::lane ? "lanes" : "groups"].push_back(with_figures(
        {{"name", figures.limit.name}, {"max_concurrency", number_or_null(figures.slots)}},
        figures));
  }
  for (const auto& [limit, reason, count] : outcome.refusals) {
    json["refusals"].push_back(
        {{"limit", limit_name_json(limit)}, {"reason", to_string(reason)}, {"count", count}});
  }
  for (const auto& [rule, action, count] : outcome.firings) {
    json["rules"].push_back({{"name", rule}, {"action", name_of(action)}, {"count", count}});
  }
  return json;
}

std::string findings_json(const Findings& findings) {
  ordered_json runs;
  for (const ConfigRun& run : findings.runs) runs.push_back(config_run_json(findings, run));
  ordered_json json = runs.size() == 1 ? runs.front() : ordered_json{{"configs", runs}};
  const replay::Trace& trace = findings.trace;
  json["format"] = trace.format->name;
  for (const char* key : {"columns", "units", "passed_over"}) json[key] = ordered_json::object();
  for (const replay::Column& column : trace.columns) {
    const std::string field(column.facts().name);
    auto& names = json["columns"][field];
    names = names.is_null() ? column.name : names.get<std::string>() + "," + column.name;
    if (const std::string unit = describe_unit(column); !unit.empty()) json["units"][field] = unit;
  }
  for (const auto& [reason, count] : trace.passed_over) {
    json["passed_over"][std::string(reason)] = count;
  }
  json["processors"] = trace.machine ? ordered_json(trace.machine->processors) : ordered_json();
  json["speed"] = findings.speed;
  json["skipped_rows"] = trace.skipped_rows;
  json["estimated_rows"] = trace.estimated_rows;
  json["notes"] = findings.notes;
  return json_text(json);
}

}  // namespace laneway::cli
