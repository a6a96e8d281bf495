#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "laneway/config.h"
#include "replay/outcome.h"
#include "replay/progress.h"
#include "replay/trace.h"

namespace laneway::replay {

/// With fewer, chance would pick the config.
inline constexpr std::size_t least_queries_to_search = 200;

/// Why a config is recommended.
enum class Verdict : std::uint8_t {
  better,  ///< It beat one queue on the part that was not searched.
  // In the rest, it is one queue.
  too_few_queries,
  nothing_found,  ///< Nothing beat it by much on the searched part.
  not_confirmed,  ///< What beat it there did not on the other part.
};

struct Recommendation {
  Config config{};
  Verdict verdict = Verdict::too_few_queries;
  /// A sentence for each setting.
  std::vector<std::string> reasons{};
  std::vector<std::string> notes{};

  /// The first so many queries were searched on, and the rest judged on.
  std::size_t searched_queries = 0;
  std::size_t configs_tried = 0;
  /// On the judged part: one queue, and the best that the search found, if that was anything else.
  Outcome one_queue{};
  std::optional<Outcome> best_found{};
};

/// Searches for the config that serves a trace best. It has `slots` in all, or else as many as suit
/// the trace's machine, which it must then have. The same trace always gives the same answer.
absl::StatusOr<Recommendation> recommend(Trace trace, std::optional<std::int64_t> slots,
                                         const Progress& progress = {});

}  // namespace laneway::replay
