// How long an operator's call holds up an admission, with 10,000 groups and 100,000 waiters.

#include <fmt/format.h>

#include <chrono>
#include <cstddef>
#include <string>

#include "busy_scheduler.h"
#include "full_queries.h"
#include "topics/topics.h"
#include "wording.h"

namespace laneway::bench {
namespace {

Contender::Run stalls_during(const OperatorCall& call, bool queues) {
  return [=](benchmark::State& state) {
    const BusyScheduler busy;
    if (!busy.is_filled) return state.SkipWithError("a group was not filled");
    QueryScheduler& scheduler = *busy.scheduler;
    FullQueries queries(1, 1);
    QueuedAdmission queue_and_run;
    const Admit admit = [&](std::size_t number) {
      Query query = queries[number];
      query.group = timed_group;
      return queues ? queue_and_run(scheduler, query) : run_empty_query(scheduler.acquire(query));
    };
    time_stalls(state, admit, call.prepare(scheduler));
  };
}

}  // namespace

void add_stall_rows(Comparisons& rows) {
  const OperatorCall no_call{"", [](QueryScheduler&) { return keep_busy; }};
  for (const OperatorCall& call : operator_calls()) {
    for (const bool queues : {false, true}) {
      const std::string stall = queues ? "stall in the queue" : "stall with room";
      const std::string work = fmt::format("{}, {}", stall, call.name);
      rows.push_back({work,
                      {own_label, work, stalls_during(call, queues)},
                      {{noise_label, stall, stalls_during(no_call, queues)}},
                      Ceiling{std::chrono::milliseconds(1)},
                      Figure::longest_stall});
    }
  }
}

}  // namespace laneway::bench
