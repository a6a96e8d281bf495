// Plain queries from a pool that is larger than the limit, and mostly idle.

#include <span>
#include <string>

#include "gates.h"
#include "harness/turns.h"
#include "hot_queries.h"
#include "topics/topics.h"

namespace laneway::bench {
namespace {

constexpr int pool_size = 200;

/// Shows what the loop over a turn's queries adds to every contender.
struct NoAdmission {
  static constexpr const char* label = "no admission, the floor";

  explicit NoAdmission(int /*limit*/) {}
  static bool acquire(const Query& /*query*/) { return true; }
};

constexpr auto one_after_another = [](auto& gate, std::span<const Query> queries) {
  bool admitted = true;
  for (const Query& query : queries) admitted &= run_empty_query(gate.acquire(query));
  return admitted;
};

template <class Gate>
bool hold_together(Gate& gate, std::span<const Query> queries) {
  if (queries.empty()) return true;
  const auto admission = gate.acquire(queries.front());
  return hold_together(gate, queries.subspan(1)) && run_empty_query(admission);
}

}  // namespace

void add_pool_rows(Comparisons& rows) {
  const auto add = [&rows](const char* manner, auto run_queries) {
    const auto take_turns = [run_queries](benchmark::State& state, auto& gate) {
      time_turns(state, pool_size, plain_queries(),
                 [&](std::span<const Query> queries) { return run_queries(gate, queries); });
    };
    const std::string work = fmt::format("pool of {}, limit {}, 1 to {} {}", pool_size, usual_limit,
                                         longest_turn, manner);
    rows.push_back(against_bare_semaphores(work, take_turns, Speed{2}));
    rows.push_back(against<NoAdmission>(work, usual_limit, take_turns));
  };
  add("in a row", one_after_another);
  add("held at once", [](auto& gate, auto queries) { return hold_together(gate, queries); });
}

}  // namespace laneway::bench
