#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <ostream>

#include "absl/strings/str_split.h"
#include "cli/config_arguments.h"
#include "cli/parsed_option.h"
#include "cli/replay/findings.h"
#include "cli/replay/progress_line.h"
#include "cli/replay/tables.h"
#include "cli/report.h"
#include "cli/trace_arguments.h"
#include "config/status_macros.h"
#include "config/text.h"
#include "replay/caveats.h"
#include "replay/simulation.h"

namespace laneway::cli {
namespace {

struct ReplayArguments {
  TraceArguments trace;
  /// Here each of its `files` is a config of its own.
  ConfigArguments configs;
  std::optional<Order> order;
  std::optional<std::string> html;
  std::optional<replay::SweepRange> range;
  replay::SweepGoal goal;
};

absl::StatusOr<Order> parse_order(std::string_view text) {
  if (text == "arrival") return Order::arrival;
  if (text == "shortest") return Order::shortest;
  return detail::wrong_text("arrival or shortest", text);
}

absl::StatusOr<Duration> parse_wanted_wait(std::string_view text) {
  const std::optional<Duration> wait = replay::parse_length(text, replay::millisecond);
  if (wait >= Duration()) return *wait;
  return detail::wrong_text("a duration such as 500ms", text);
}

absl::StatusOr<Percent> parse_refused_share(std::string_view text) {
  if (const auto share = detail::parse_percent(text); share && share->is_share()) return *share;
  return detail::wrong_text("a percentage such as 0.5%", text);
}

void add_sweep_options(CLI::App& command, ReplayArguments& arguments) {
  command.option_defaults()->group("Sweep");
  CLI::Option* sweep = add_parsed_option(
      command, "--sweep", arguments.range, replay::parse_sweep_range,
      "Values to try for one max_concurrency: total=4..32, lane:low=1,2,4, group:etl=10..100:10");
  CLI::Option* p99 = add_parsed_option(command, "--p99", arguments.goal.p99, parse_wanted_wait,
                                       "Name the smallest value with this p99 wait, such as 2s")
                         ->needs(sweep);
  add_parsed_option(command, "--max-refused", arguments.goal.max_refused, parse_refused_share,
                    "The share of queries that such a value may refuse; by default 0%")
      ->needs(p99);
  add_parsed_option(command, "--watch", arguments.goal.watched, replay::parse_limit_name,
                    "Judge by this limit's queries, not by those of the one that is swept")
      ->needs(sweep);
}

// "a.properties,rules.json" is one config in two files, unless a file has that very name.
std::vector<std::string> files_of_config(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::exists(name, ignored)) return {name};
  return absl::StrSplit(name, ',');
}

absl::Status check_page_is_no_input(const ReplayArguments& arguments) {
  std::vector<std::string> inputs{arguments.trace.path};
  for (const std::string& name : arguments.configs.files) {
    for (std::string& file : files_of_config(name)) inputs.push_back(std::move(file));
  }
  for (const std::string& input : inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(input, *arguments.html, ignored)) {
      return detail::error_about(input,
                                 absl::InvalidArgumentError("--html would overwrite this input"));
    }
  }
  return absl::OkStatus();
}

absl::Status write_page(const std::string& path, const std::string& page) {
  std::ofstream file(path, std::ios::binary);
  file << page;
  file.close();
  return file ? absl::OkStatus()
              : detail::error_about(path, absl::DataLossError(std::strerror(errno)));
}

void add_run_notes(Findings& findings, const ConfigRun& run, const Config& config) {
  const auto note = [&](std::string_view text) {
    findings.notes.push_back(fmt::format("{}: {}", printable(run.name), text));
  };
  for (const std::string& caveat : replay::caveats_of(findings.trace, config)) note(caveat);
  const replay::Outcome& outcome = run.outcome;
  if (outcome.stuck_behind) {
    note(fmt::format("{} of the queries would wait for ever, with no timeout; for the first, {}.",
                     readable_count(outcome.total().never_started),
                     outcome.stuck_behind->message()));
  }
  for (const replay::Column& column : findings.trace.columns) {
    const auto is_caused_by_column = [&](const replay::Refusals& refusals) {
      const replay::Field field = column.field;
      return !refusals.limit.name.empty() &&
             ((field == replay::Field::lane && refusals.reason == Reason::unknown_lane) ||
              (field == replay::Field::group && refusals.reason == Reason::unknown_group));
    };
    if (std::any_of(outcome.refusals.begin(), outcome.refusals.end(), is_caused_by_column)) {
      note(
          fmt::format("queries were refused for naming a {} that it lacks. --ignore {} leaves "
                      "that column out.",
                      column.facts().name, printable(column.name)));
    }
  }
}

absl::StatusOr<Findings> investigate(const ReplayArguments& arguments, std::ostream& err) {
  std::vector<Config> configs;
  for (const std::string& name : arguments.configs.files) {
    const ConfigArguments one{files_of_config(name), arguments.configs.options};
    LANEWAY_ASSIGN_OR_RETURN(LoadedConfig loaded, one.load());
    for (const Note& note : loaded.notes) {
      if (note.kind == NoteKind::warning) err << to_string(note) + '\n';
    }
    loaded.config.order = arguments.order.value_or(loaded.config.order);
    // On the real server, its pool of threads would bound the queries.
    if (Limit& total = loaded.config.total;
        loaded.handler_threads && total.max_concurrency.is_unlimited()) {
      total.max_concurrency = *loaded.handler_threads;
    }
    configs.push_back(std::move(loaded.config));
  }

  ProgressLine line(err);
  Findings findings{.trace_name = arguments.trace.path,
                    .speed = arguments.trace.reading.speed,
                    .range = arguments.range,
                    .goal = arguments.goal};
  replay::TraceOptions reading = arguments.trace.reading;
  reading.columns.wants_text = std::ranges::any_of(configs, [](const Config& config) {
    return std::ranges::any_of(config.selectors,
                               [](const Selector& selector) { return selector.text.has_value(); });
  });
  reading.progress = line.of("Reading " + printable(arguments.trace.path));
  LANEWAY_ASSIGN_OR_RETURN(findings.trace, replay::read_trace(arguments.trace.path, reading));
  findings.notes = findings.trace.notes;

  for (std::size_t i = 0; i < configs.size(); ++i) {
    ConfigRun& run = findings.runs.emplace_back(ConfigRun{.name = arguments.configs.files[i]});
    auto outcome =
        replay::simulate(findings.trace, configs[i], line.of("Replaying " + printable(run.name)));
    if (!outcome.ok()) return detail::error_about(run.name, outcome.status());
    run.outcome = *std::move(outcome);
    add_run_notes(findings, run, configs[i]);
    if (!findings.range) continue;
    auto sweep = replay::sweep(findings.trace, configs[i], *findings.range, findings.goal,
                               line.of("Sweeping " + printable(run.name)));
    if (!sweep.ok()) return detail::error_about(run.name, sweep.status());
    run.sweep = *std::move(sweep);
  }
  findings.notes.push_back(describe_model(findings.trace) + " Waits are of admitted queries.");
  return findings;
}

absl::Status run_replay(const ReplayArguments& arguments, const Console& console) {
  if (arguments.html) LANEWAY_RETURN_IF_ERROR(check_page_is_no_input(arguments));
  LANEWAY_ASSIGN_OR_RETURN(const Findings findings, investigate(arguments, console.err));
  console.out << (console.json ? findings_json(findings) : findings_text(findings));
  return arguments.html ? write_page(*arguments.html, findings_html(findings)) : absl::OkStatus();
}

}  // namespace

Action define_replay(CLI::App& command) {
  auto arguments = std::make_shared<ReplayArguments>();
  arguments->configs.add_to(command, "--config");
  command.get_option("--config")
      ->description("A config of any dialect; repeat it to compare. A,B combines two files")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_parsed_option(command, "--order", arguments->order, parse_order,
                    "arrival or shortest, in place of each config's own order");
  command.add_option("--html", arguments->html, "Also write a page with charts")->type_name("FILE");
  arguments->trace.add_to(command);
  add_sweep_options(command, *arguments);
  return [arguments](const Console& console) { return run_replay(*arguments, console); };
}

}  // namespace laneway::cli
