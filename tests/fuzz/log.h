#pragma once

#include <algorithm>
#include <initializer_list>
#include <sstream>
#include <string>
#include <vector>

#include "fuzzing.h"
#include "replay/caveats.h"
#include "replay/simulation.h"
#include "replay/syntax/keys.h"

namespace laneway::fuzz {

/// Each record with its line, when the text comes in two parts.
inline std::string records_of(replay::Syntax syntax, std::string_view text, std::size_t cut) {
  const std::vector<std::string> names = {"User", "Stmt", "timestamp", "context.groups"};
  replay::Keys keys(names, std::vector<std::size_t>{0, 1, 2, 3}, false);
  std::string records;
  std::unique_ptr<replay::RecordReader> reader;
  reader = make_reader(syntax, keys, [&](const absl::StatusOr<replay::Cells>& cells) {
    records += '\n' + std::to_string(reader->line());
    for (const std::string_view cell : cells.value_or(replay::Cells())) (records += '\0') += cell;
    return absl::OkStatus();
  });
  // A copy, so that a read past its end is caught.
  const std::vector<char> first(text.begin(), text.begin() + cut);
  absl::StatusOr<std::size_t> used = reader->read({first.data(), cut}, false);
  if (used.ok()) used = reader->read(text.substr(*used), true);
  return records + used.status().ToString();
}

inline void replay_log(std::string_view text) {
  std::istringstream in{std::string(text)};
  replay::TraceOptions options{.skip_bad_rows = text.size() % 2 == 0};
  if (text.size() % 4 < 2) options.processors = 1;
  const absl::StatusOr<replay::Trace> trace = replay::read_trace(in, "log", text.size(), options);
  if (!trace.ok()) return require(trace.status().message().substr(0, 4) == "log:", "it is named");
  require(std::ranges::is_sorted(trace->rows, {}, &replay::Row::arrival), "rows are in order");
  for (const replay::Row& row : trace->rows) require(row.duration >= Duration(), "time goes on");

  Config config{.total = {.max_concurrency = 2},
                .groups = {{.name = "global", .subgroups = {{.name = "${USER}"}}}}};
  config.selectors.emplace_back().group = "global.${USER}";
  replay::caveats_of(*trace, config);
  const absl::StatusOr<replay::Outcome> outcome = replay::simulate(*trace, config);
  require(!outcome.ok() || outcome->total().queries() == std::ssize(trace->rows), "none is lost");
}

/// Tries `text` on the readers of `syntaxes`, and then as a whole log.
inline void try_log(std::string_view text, std::initializer_list<replay::Syntax> syntaxes) {
  const std::size_t cut = std::hash<std::string_view>()(text) % (text.size() + 1);
  for (const replay::Syntax syntax : syntaxes) {
    require(records_of(syntax, text, cut) == records_of(syntax, text, 0),
            "where the text is cut makes no difference");
  }
  // A whole replay takes far longer, so most inputs go to the readers alone.
  if (text.size() % 3 == 0) replay_log(text);
}

}  // namespace laneway::fuzz
