#include "postgres/backend/statement.h"

#include <algorithm>
#include <cmath>

#include "postgres/office.h"

namespace laneway::postgres {
namespace {

// The plan of a cursor or of CREATE TABLE AS may have none, and pg_stat_statements clears that of a
// utility command. The statement that the client sent still has one.
std::uint64_t query_id_of(const PlannedStmt& plan) {
  return static_cast<std::uint64_t>(plan.queryId != 0 ? plan.queryId : pgstat_get_my_query_id());
}

bool find_most_workers(PlanState* node, void* most) {
  int& workers = *static_cast<int*>(most);
  if (IsA(node->plan, Gather)) {
    workers = std::max(workers, reinterpret_cast<Gather*>(node->plan)->num_workers);
  } else if (IsA(node->plan, GatherMerge)) {
    workers = std::max(workers, reinterpret_cast<GatherMerge*>(node->plan)->num_workers);
  }
  return for_each_child(node, find_most_workers, most);
}

CommandTag command_of(CmdType operation) {
  switch (operation) {
    case CMD_INSERT:
      return CMDTAG_INSERT;
    case CMD_UPDATE:
      return CMDTAG_UPDATE;
    case CMD_DELETE:
      return CMDTAG_DELETE;
    case CMD_MERGE:
      return CMDTAG_MERGE;
    default:
      return CMDTAG_SELECT;
  }
}

}  // namespace

Statement describe(QueryDesc& query, std::uint64_t count) {
  const PlannedStmt& plan = *query.plannedstmt;
  int workers = 0;
  // The executor starts workers only for a plan that it runs whole.
  if (plan.parallelModeNeeded && count == 0 && !query.already_executed) {
    find_most_workers(query.planstate, &workers);
  }
  const std::uint64_t query_id = query_id_of(plan);
  const double cost = plan.planTree->total_cost;
  // A cursor's first fetch may do all the sorting, and its quick later ones must not speak for it.
  return {.query_id = query.already_executed && query_id != 0 ? ~query_id : query_id,
          .cost = std::isfinite(cost) ? std::max(cost, 0.0) : 0,
          .width = 1 + std::min(workers, max_parallel_workers),
          .command = command_of(query.operation)};
}

std::optional<Statement> describe_utility(const PlannedStmt& plan) {
  switch (nodeTag(plan.utilityStmt)) {
    case T_AlterTableStmt:
    case T_CallStmt:
    case T_ClusterStmt:
    case T_CopyStmt:
    case T_DoStmt:
    case T_IndexStmt:
    case T_RefreshMatViewStmt:
    case T_ReindexStmt:
    case T_VacuumStmt:
      return Statement{.query_id = query_id_of(plan),
                       .command = CreateCommandTag(plan.utilityStmt)};
    default:
      return std::nullopt;
  }
}

std::string_view text_of(const PlannedStmt& plan, const char* source) {
  if (!office->needs_text || source == nullptr) return {};
  std::string_view text = source;
  text.remove_prefix(
      std::min(static_cast<std::size_t>(std::max(plan.stmt_location, 0)), text.size()));
  if (plan.stmt_len > 0) text = text.substr(0, static_cast<std::size_t>(plan.stmt_len));
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  // Half a character would keep any regex from matching.
  const int size = pg_mbcliplen(text.data(), static_cast<int>(text.size()), most_text_size);
  return text.substr(0, static_cast<std::size_t>(size));
}

}  // namespace laneway::postgres
