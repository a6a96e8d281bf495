#include "replay/recommend/recommend.h"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>
#include <ostream>

#include "cli/parsed_option.h"
#include "cli/replay/progress_line.h"
#include "cli/replay/tables.h"
#include "cli/report.h"
#include "cli/trace_arguments.h"
#include "config/native/writer.h"
#include "config/status_macros.h"
#include "laneway/config_file.h"

namespace laneway::cli {
namespace {

using replay::Recommendation;
using replay::Verdict;

struct RecommendArguments {
  TraceArguments trace;
  std::optional<std::int64_t> slots;
};

// The recommendation, and what was read for it.
struct Advised {
  std::string heading;
  Recommendation recommendation;
};

std::string describe_change(replay::Seconds before, replay::Seconds after) {
  return fmt::format("from {} to {}", readable_time(before), readable_time(after));
}

std::string verdict_sentence(const Recommendation& found) {
  switch (found.verdict) {
    case Verdict::too_few_queries:
      return fmt::format("This is one queue: it takes {} queries to tell if anything is better.",
                         replay::least_queries_to_search);
    case Verdict::nothing_found:
      return found.one_queue.total().waited == 0
                 ? "One queue is already as good: no query has to wait."
                 : "One queue is already as good: nothing else that was tried lowers latency by "
                   "much without harm to slow queries.";
    case Verdict::not_confirmed:
      return "One queue is already as good: the best that was found did not hold up on the queries "
             "that it was judged on.";
    case Verdict::better:
      break;
  }
  const auto& before = found.one_queue.quarters;
  const auto& after = found.best_found->quarters;
  const replay::LimitFigures& all = found.best_found->total();
  return fmt::format(
      "Beside one queue, expect the mean latency of the quickest quarter to go {}, and that of the "
      "slowest {}, with {} of all queries refused{}.",
      describe_change(before.front().figures.latency.mean, after.front().figures.latency.mean),
      describe_change(before.back().figures.latency.mean, after.back().figures.latency.mean),
      readable_share(all.rejected, all.queries()),
      all.stopped == 0
          ? ""
          : fmt::format(" and {} stopped on the way", readable_share(all.stopped, all.queries())));
}

std::string explanation_of(const Advised& advised) {
  const Recommendation& found = advised.recommendation;
  std::string text = fmt::format("{}\n\n{}\n", advised.heading, verdict_sentence(found));
  for (const std::string& reason : found.reasons) text += fmt::format("- {}\n", reason);

  if (found.verdict != Verdict::too_few_queries) {
    text += fmt::format("\nConfigs tried on the first {} queries: {}. On the other {}:",
                        readable_count(static_cast<std::int64_t>(found.searched_queries)),
                        found.configs_tried, readable_count(found.one_queue.total().queries()));
  }
  std::vector<ConfigRun> runs{{.name = "one-queue", .outcome = found.one_queue}};
  if (found.best_found) {
    runs.push_back({.name = found.verdict == Verdict::better ? "recommended" : "best-found",
                    .outcome = *found.best_found});
  }
  text += fmt::format("\n{}\n", table_text(quarters_comparison_table(runs)));
  for (const std::string& note : found.notes) text += note + '\n';
  return text;
}

absl::StatusOr<std::string> recommendation_json(const Recommendation& found) {
  constexpr std::array verdicts = {"better", "too_few_queries", "nothing_found", "not_confirmed"};
  LANEWAY_ASSIGN_OR_RETURN(const nlohmann::ordered_json config, detail::native_json(found.config));
  return json_text({{"config", config},
                    {"verdict", verdicts.at(static_cast<std::size_t>(found.verdict))},
                    {"reasons", found.reasons},
                    {"searched_queries", found.searched_queries},
                    {"configs_tried", found.configs_tried},
                    {"one_queue", outcome_json(found.one_queue)},
                    {"best_found", found.best_found ? outcome_json(*found.best_found) : nullptr},
                    {"notes", found.notes}});
}

absl::StatusOr<Advised> advise(const RecommendArguments& arguments, std::ostream& err) {
  ProgressLine line(err);
  const std::string& path = arguments.trace.path;
  replay::TraceOptions reading = arguments.trace.reading;
  reading.progress = line.of("Reading " + printable(path));
  Findings read{.trace_name = path, .speed = reading.speed};
  LANEWAY_ASSIGN_OR_RETURN(read.trace, replay::read_trace(path, reading));
  std::string heading = fmt::format("{}\n{}", describe_trace(read), describe_columns(read.trace));
  std::vector<std::string> notes = read.trace.notes;
  notes.push_back(describe_model(read.trace));

  auto found = replay::recommend(std::move(read.trace), arguments.slots, line.of("Searching"));
  if (!found.ok()) return detail::error_about(path, found.status());
  found->notes.insert(found->notes.end(), notes.begin(), notes.end());
  return Advised{std::move(heading), *std::move(found)};
}

absl::Status run_recommend(const RecommendArguments& arguments, const Console& console) {
  LANEWAY_ASSIGN_OR_RETURN(const Advised advised, advise(arguments, console.err));
  const Recommendation& found = advised.recommendation;
  LANEWAY_ASSIGN_OR_RETURN(const std::string json,
                           console.json ? recommendation_json(found) : to_json(found.config));
  if (!console.json) console.err << explanation_of(advised);
  console.out << json;
  return absl::OkStatus();
}

}  // namespace

Action define_recommend(CLI::App& command) {
  auto arguments = std::make_shared<RecommendArguments>();
  add_parsed_option(
      command, "--slots", arguments->slots, parse_capacity,
      "How many queries may run at once; with only --processors, that is searched too");
  arguments->trace.add_to(command);
  command.parse_complete_callback([arguments] {
    if (!arguments->slots && !arguments->trace.reading.processors) {
      throw CLI::RequiredError("--slots or --processors");
    }
  });
  return [arguments](const Console& console) { return run_recommend(*arguments, console); };
}

}  // namespace laneway::cli
