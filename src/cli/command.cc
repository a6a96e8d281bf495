#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <ostream>
#include <utility>

#include "cli/subcommand.h"
#include "config/message.h"

namespace laneway::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* summary;
  Action (*define)(CLI::App& command);
};

constexpr auto subcommands = std::to_array<Subcommand>({
    {"check", "Load a config, and show its limits and what is wrong with it", define_check},
    {"explain", "Show where a described query would go, and why", define_explain},
    {"replay", "Show what a config would have done to a log of queries", define_replay},
    {"recommend", "Search for the config that suits a log of queries", define_recommend},
#ifdef LANEWAY_HAS_ZOOKEEPER
    {"cluster", "Show the nodes and limits of a cluster, or change a limit", define_cluster},
#endif
});

// CLI11 would say only that a subcommand is required.
std::string describe_misuse(const CLI::App* app, const CLI::Error& error) {
  std::string cause = error.what();
  if (app->get_subcommands().empty() && app->remaining_size() > 0) {
    std::vector<std::string_view> names(subcommands.size());
    std::transform(subcommands.begin(), subcommands.end(), names.begin(),
                   [](const Subcommand& subcommand) { return subcommand.name; });
    cause = detail::unknown_word("subcommand", app->remaining().front(), names);
  }
  return cause + "\nRun with --help for more information.\n";
}

}  // namespace

ExitCode run(std::vector<std::string> arguments, std::ostream& out, std::ostream& err) {
  CLI::App app("Laneway decides which query runs now, which waits and which is refused.",
               "laneway");
  app.set_version_flag("--version", "laneway " LANEWAY_VERSION);
  app.require_subcommand(1);
  app.failure_message(describe_misuse);

  Console console{out, err};
  Action chosen;
  for (const Subcommand& subcommand : subcommands) {
    CLI::App& command = *app.add_subcommand(subcommand.name, subcommand.summary);
    command.add_flag("--json", console.json, "Print JSON");
    command.callback([&chosen, action = subcommand.define(command)] { chosen = action; });
  }

  try {
    std::reverse(arguments.begin(), arguments.end());  // CLI11 takes them from the back.
    app.parse(std::move(arguments));
  } catch (const CLI::ParseError& error) {
    return app.exit(error, out, err) == 0 ? ExitCode::success : ExitCode::bad_usage;
  }

  absl::Status status = chosen(console);
  if (!out.flush()) status.Update(absl::DataLossError("the output could not be written"));
  if (status.ok()) return ExitCode::success;
  err << status.message() << '\n';
  return ExitCode::bad_file;
}

}  // namespace laneway::cli
