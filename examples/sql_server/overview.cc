#include "sql_server/overview.h"

#include <laneway/metrics.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "sql_server/messages.h"

namespace laneway::sql_server {
namespace {

using nlohmann::json;
using Origin = LimitSnapshot::Origin;

constexpr std::chrono::seconds history_step{1};
constexpr std::chrono::minutes recently{1};
constexpr std::size_t rows_in_a_page = 10;

/// A limit, and what there is to tell of it besides its figures.
struct LimitRow {
  /// After a blocked total, which stops everything, comes what holds or refuses queries, then what
  /// is only full, and then what is busy.
  [[nodiscard]] auto urgency() const {
    return std::tuple(is_blocked() && key.first == "total",
                      is_blocked() && holds + recent.refused() > 0, holds > 0, is_blocked(),
                      recent.refused() > 0,
                      figures->running + figures->waiting > 0 || recent.admitted > 0, holds);
  }

  [[nodiscard]] bool is_blocked() const { return holds > 0 || figures->blocked.total() > 0; }
  /// A template only sums up its groups.
  [[nodiscard]] bool is_trouble() const {
    return is_blocked() && figures->origin != Origin::group_template;
  }

  LimitKey key;
  const LimitSnapshot* figures;
  Activity recent;
  /// How many waiters it is the obstacle of, and what it tells the first of them.
  std::size_t holds = 0;
  std::optional<Rejection> hold{};
};

LimitKind limit_kind_of(std::string_view kind) {
  if (kind == "total") return LimitKind::total;
  if (kind == "lane") return LimitKind::lane;
  return kind.starts_with("lane") ? LimitKind::lane_in_group : LimitKind::group;
}

void count_holds(const std::vector<WaitingQuery>& waiting, std::vector<LimitRow>& rows) {
  std::map<std::pair<LimitKind, std::string_view>, std::vector<const Rejection*>> holds;
  for (const WaitingQuery& query : waiting) {
    holds[{query.held_by.limit_kind(), query.held_by.limit_name()}].push_back(&query.held_by);
  }
  for (LimitRow& row : rows) {
    const auto found = holds.find({limit_kind_of(row.key.first), ShortName(row.key.second).view()});
    if (found == holds.end() || row.figures->waiting == 0) continue;
    row.holds = found->second.size();
    row.hold = *found->second.front();
  }
}

template <class Amount, bool Relative>
json bound_json(const Bound<Amount, Relative>& bound) {
  if (!bound.amount()) return nullptr;
  if constexpr (std::is_same_v<Amount, Bytes>) {
    return bound.amount()->count();
  } else {
    return *bound.amount();
  }
}

json reasons_json(const RefusalCounts& counts) {
  json reasons = json::object();
  for (std::size_t i = 0; i < reason_count; ++i) {
    const auto reason = static_cast<Reason>(i);
    if (counts[reason] > 0) reasons[std::string(to_string(reason))] = counts[reason];
  }
  return reasons;
}

json activity_json(Activity activity) {
  const std::uint64_t cancelled = std::exchange(activity.unstarted[Reason::cancelled], 0);
  return {{"admitted", activity.admitted},
          {"refused", reasons_json(activity.unstarted)},
          {"cancelled", cancelled},
          {"waited_ms", 1000 * activity.waited.count()}};
}

json limit_json(const LimitRow& row) {
  const LimitSnapshot& figures = *row.figures;
  const Limit& limit = figures.limit;
  json made = {{"kind", row.key.first},
               {"name", row.key.second},
               {"running", figures.running},
               {"bypassing", figures.bypassing},
               {"slots", {figures.slots_in_use, bound_json(limit.max_concurrency)}},
               {"queue", {figures.waiting, bound_json(limit.max_queue_size.value_or(unlimited))}},
               {"memory", {figures.memory_in_use.count(), bound_json(limit.max_memory)}},
               {"cost", {figures.cost_in_use, bound_json(limit.max_cost)}},
               {"queues", figures.queues()},
               {"blocked", reasons_json(figures.blocked)},
               {"holds", row.holds},
               {"recent", activity_json(row.recent)}};
  if (row.hold) {
    made["hold"] = {{"reason", to_string(row.hold->reason())},
                    {"resource", to_string(row.hold->fullness().resource)}};
  }
  return made;
}

// A column for each figure, so that the keys are not repeated.
json history_json(const std::vector<History::Step>& steps, TimePoint now) {
  const auto ms_ago = [now](TimePoint time) { return (now - time) / std::chrono::milliseconds(1); };
  json columns = {{"span_ms", History::span / std::chrono::milliseconds(1)},
                  {"start_ms_ago", steps.empty() ? 0 : ms_ago(steps.front().start)}};
  const auto add_column = [&](const char* name, auto read) {
    json& column = columns[name] = json::array();
    for (const History::Step& step : steps) column.push_back(read(step));
  };
  add_column("length_ms", [&](const auto& step) { return ms_ago(step.start) - ms_ago(step.end); });
  add_column("running", [](const auto& step) { return step.running; });
  add_column("waiting", [](const auto& step) { return step.waiting; });
  add_column("admitted", [](const auto& step) { return step.activity.admitted; });
  add_column("refused", [](const auto& step) { return step.activity.refused(); });
  add_column("waited_ms",
             [](const auto& step) { return std::llround(1000 * step.activity.waited.count()); });
  return columns;
}

class Finder {
 public:
  explicit Finder(const std::string& text) : text_(absl::AsciiStrToLower(text)) {}

  bool operator()(const LimitRow& row) const { return is_in(row.key.second); }
  bool operator()(const QueryInfo& query) const {
    return is_in(query.id) || is_in(query.user) || is_in(query.lane) || is_in(query.group);
  }

 private:
  [[nodiscard]] bool is_in(const std::string& name) const {
    return absl::StrContains(absl::AsciiStrToLower(name), text_);
  }

  std::string text_;
};

// A page past the end, as when the queue has shrunk, is the last one.
template <class Row>
json page_json(const std::vector<Row>& rows, const Finder& finds, std::size_t page,
               json (*describe)(const Row&)) {
  std::vector<const Row*> found;
  for (const Row& row : rows) {
    if (finds(row)) found.push_back(&row);
  }
  page = std::min(page, found.empty() ? 0 : (found.size() - 1) / rows_in_a_page);
  const std::size_t first = page * rows_in_a_page;
  json made = {{"count", rows.size()},
               {"found", found.size()},
               {"page", page},
               {"first", first},
               {"rows", json::array()}};
  for (std::size_t i = first; i < std::min(first + rows_in_a_page, found.size()); ++i) {
    made["rows"].push_back(describe(*found[i]));
  }
  return made;
}

}  // namespace

Overview::Overview(const QueryScheduler& scheduler)
    : scheduler_(scheduler),
      history_(scheduler.now()),
      recorder_([this](const std::stop_token& stop) { keep_history(stop); }) {}

void Overview::keep_history(const std::stop_token& stop) {
  std::mutex sleeping;
  std::unique_lock asleep(sleeping);
  std::condition_variable_any alarm;
  while (!alarm.wait_for(asleep, stop, history_step, [&] { return stop.stop_requested(); })) {
    const Snapshot snapshot = scheduler_.snapshot(History::snapshot_options);
    const std::lock_guard lock(mutex_);
    history_.record(snapshot, scheduler_.now());
  }
}

std::string Overview::describe(const View& view) const {
  const Snapshot snapshot = scheduler_.snapshot(History::snapshot_options);
  const std::vector<WaitingQuery> waiting =
      scheduler_.waiting(std::numeric_limits<std::size_t>::max());
  std::vector<LimitRow> rows;
  json overview = {{"state", to_string(snapshot.state)},
                   {"memory_pressure", to_string(snapshot.memory_pressure)},
                   {"shadow", snapshot.shadow}};
  {
    const std::lock_guard lock(mutex_);
    const TimePoint now = scheduler_.now();
    for (const LabelledLimit& limit : labelled_limits(snapshot)) {
      const LimitKey key(limit.kind, limit.name);
      rows.push_back({key, limit.figures, history_.activity_of(key, now - recently)});
    }
    overview["history"] = history_json(history_.steps_of(view.chosen), now);
  }
  count_holds(waiting, rows);
  overview["total"] = limit_json(rows.front());
  for (const LimitRow& row : rows) {
    if (row.key == view.chosen) overview["lifetime"] = activity_json(Activity::of(*row.figures));
  }

  std::stable_sort(rows.begin(), rows.end(),
                   [](const LimitRow& a, const LimitRow& b) { return a.urgency() > b.urgency(); });
  const Finder finder(view.find);
  overview["limits"] = page_json(rows, finder, view.limits_page, limit_json);
  overview["waiting"] = page_json(waiting, finder, view.waiting_page, waiting_json);
  overview["running"] = page_json(scheduler_.running(), finder, view.running_page, running_json);
  std::erase_if(rows, [](const LimitRow& row) { return !row.is_trouble(); });
  overview["blocked"] = page_json(rows, Finder(""), 0, limit_json);
  return json_text(overview);
}

}  // namespace laneway::sql_server
