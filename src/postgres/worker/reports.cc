#include "postgres/worker/reports.h"

#include <fmt/format.h>

#include <optional>

#include "postgres/table.h"

namespace laneway::postgres {
namespace {

class Table {
 public:
  template <class... Cells>
  void add_row(Oid owner, const Cells&... cells) {
    add(owner);
    (add(cells), ...);
    text_ += row_end;
  }

  std::string take() { return std::move(text_); }

 private:
  template <class Value>
  void add(const Value& value) {
    const std::string cell = fmt::format("{}{}", value_mark, value);
    // A name in a config may have a zero byte of its own.
    text_.append(cell, 0, cell.find('\0')) += '\0';
  }
  void add(Duration time) { add(fmt::format("{} microseconds", time.count() / 1000)); }
  template <class Value>
  void add(const std::optional<Value>& value) {
    if (value) return add(*value);
    (text_ += null_mark) += '\0';
  }

  std::string text_;
};

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// As PostgreSQL's own views show it.
std::optional<std::int64_t> shown(std::uint64_t query_id) {
  return query_id == 0 ? std::nullopt : std::optional(static_cast<std::int64_t>(query_id));
}

void add_limit(Table& table, LimitKind kind, std::string_view name, const LimitSnapshot& state) {
  // Its name and figures would tell what one user is doing.
  const bool is_private = state.origin == LimitSnapshot::Origin::from_template;
  const Limit& limit = state.limit;
  const Timeout timeout = limit.queue_timeout.value_or(forever);
  const Outcomes& counts = state.outcomes;
  table.add_row(is_private ? owned_by_monitors : owned_by_everyone, to_string(kind),
                unless_empty(name), limit.max_concurrency.amount(), state.slots_in_use,
                state.running, state.waiting, limit.max_queue_size.value_or(unlimited).amount(),
                timeout.is_forever() ? std::nullopt : std::optional(timeout.duration()),
                counts.admitted, counts.queued, counts.forced, counts.refused.total(),
                counts.shadow_queued, counts.shadow_refused.total(), counts.rules_fired,
                state.quota_used);
}

template <class... Cells>
void add_query(Table& table, const QueryInfo& query, const Account& account, const Cells&... more) {
  const Caller& caller = account.caller();
  table.add_row(caller.role(), caller.pid(), caller.user(), shown(account.statement().query_id),
                unless_empty(query.lane), query.group, query.priority, query.slots, query.age,
                more...);
}

}  // namespace

std::string limits_table(const QueryScheduler& scheduler) {
  const Snapshot snapshot = scheduler.snapshot();
  Table table;
  add_limit(table, LimitKind::total, {}, snapshot.total);
  for (const LimitSnapshot& lane : snapshot.lanes)
    add_limit(table, LimitKind::lane, lane.name, lane);
  for (const LimitSnapshot& group : snapshot.groups) {
    add_limit(table, LimitKind::group, group.name, group);
    for (LimitSnapshot lane : group.lanes) {
      lane.origin = group.origin;
      add_limit(table, LimitKind::lane_in_group, fmt::format("{}/{}", group.name, lane.name), lane);
    }
  }
  return table.take();
}

std::string waiting_table(const QueryScheduler& scheduler, const AccountsById& accounts) {
  Table table;
  for (const WaitingQuery& query : scheduler.waiting(accounts.size())) {
    if (const auto found = accounts.find(query.id); found != accounts.end()) {
      add_query(table, query, *found->second, query.place, query.expected_wait,
                query.held_by.message());
    }
  }
  return table.take();
}

std::string running_table(const QueryScheduler& scheduler, const AccountsById& accounts) {
  Table table;
  for (const RunningQuery& query : scheduler.running()) {
    if (const auto found = accounts.find(query.id); found != accounts.end()) {
      const Usage& usage = found->second->usage();
      add_query(table, query, *found->second, usage.cpu_time, usage.rows, query.cancelled);
    }
  }
  return table.take();
}

std::string shapes_table(const QueryScheduler& scheduler) {
  Table table;
  for (const LearnedShape& shape : scheduler.shapes()) {
    table.add_row(owned_by_monitors, shown(shape.fingerprint), unless_empty(shape.lane), shape.runs,
                  shape.typical, shape.mean);
  }
  return table.take();
}

std::string status_table(const Configuration& configuration, const Decisions& decisions) {
  Table table;
  const DecisionLog::Counts logged = decisions.counts();
  table.add_row(owned_by_monitors, MyProcPid, GetConfigOption("laneway.mode", false, false),
                configuration.source(), unless_empty(configuration.error()),
                configuration.reloads(), logged.written, logged.dropped);
  return table.take();
}

}  // namespace laneway::postgres
