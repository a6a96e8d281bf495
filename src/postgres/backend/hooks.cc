#include "postgres/backend/hooks.h"

#include <cstdint>
#include <optional>
#include <utility>

#include "postgres/backend/admission.h"
#include "postgres/backend/giving_way.h"
#include "postgres/backend/identity.h"
#include "postgres/backend/statement.h"

namespace laneway::postgres {
namespace {

ExecutorRun_hook_type next_run = nullptr;
ExecutorFinish_hook_type next_finish = nullptr;
ProcessUtility_hook_type next_utility = nullptr;

/// What runs now is part of a statement that has been admitted, and shares its slot.
bool is_nested = false;
/// A write that keeps its slot for `ExecutorFinish`, where its triggers run.
const QueryDesc* unfinished = nullptr;

/// Counts rows on their way to the real receiver, so that a rule sees them as the statement runs.
struct RowCounter {
  void wrap(DestReceiver* real) {
    receiver = {receive, start, shut_down, real->rDestroy, real->mydest};
    next = real;
    rows = 0;
  }

  static RowCounter& of(DestReceiver* self) { return *reinterpret_cast<RowCounter*>(self); }
  static bool receive(TupleTableSlot* row, DestReceiver* self) {
    report_rows(++of(self).rows);
    return of(self).next->receiveSlot(row, of(self).next);
  }
  static void start(DestReceiver* self, int operation, TupleDesc columns) {
    of(self).next->rStartup(of(self).next, operation, columns);
  }
  static void shut_down(DestReceiver* self) { of(self).next->rShutdown(of(self).next); }

  DestReceiver receiver;
  DestReceiver* next;
  std::int64_t rows;
};
RowCounter row_counter;

/// Runs part of a top-level statement, which ends if that raises an error.
template <class Part>
void run_nested(Part part) {
  MemoryContext context = CurrentMemoryContext;
  is_nested = true;
  PG_TRY();
  { part(); }
  PG_CATCH();
  {
    is_nested = false;
    const std::optional<Rejection> stop = end_statement(Ending::failed);
    if (!stop || geterrcode() != ERRCODE_QUERY_CANCELED) PG_RE_THROW();
    // PostgreSQL's own message would blame the user.
    MemoryContextSwitchTo(context);
    FlushErrorState();
    raise_stop(*stop);
  }
  PG_END_TRY();
  is_nested = false;
}

void finish_statement() {
  if (const std::optional<Rejection> stop = end_statement(Ending::finished)) raise_stop(*stop);
}

// Only another extension's hook can come between a write's two parts, with an error or a query.
void drop_unfinished() {
  if (std::exchange(unfinished, nullptr) != nullptr) end_statement(Ending::failed);
}

template <class Execute>
void run_executor(QueryDesc& query, std::uint64_t count, Execute execute) {
  const auto as_planned = [&] { execute(Workers::as_planned); };
  if (is_nested) return as_planned();
  if (IsParallelWorker()) {
    begin_helping();
    run_nested(as_planned);
    return end_helping();
  }
  if (is_exempt()) return as_planned();
  drop_unfinished();
  run_nested([&] {
    const Workers workers =
        begin_statement(describe(query, count), text_of(*query.plannedstmt, query.sourceText));
    row_counter.wrap(query.dest);
    query.dest = &row_counter.receiver;
    execute(workers);
    query.dest = row_counter.next;
  });
  report_rows(static_cast<std::int64_t>(query.estate->es_processed));
  if (query.operation != CMD_SELECT || query.plannedstmt->hasModifyingCTE) {
    unfinished = &query;
  } else {
    finish_statement();
  }
}

// Before version 18 there is one more argument, `execute_once`.
template <class... More>
void on_run(QueryDesc* query, ScanDirection direction, std::uint64_t count, More... more) {
  run_executor(*query, count, [&](Workers workers) {
    wrap_scans(*query);
    // A plan that may be run in parts gets no workers. Older minor versions go by the argument.
    if (workers == Workers::none) query->already_executed = true;
    next_run(query, direction, count, (more && workers != Workers::none)...);
  });
}

void on_finish(QueryDesc* query) {
  if (query != unfinished) return next_finish(query);
  unfinished = nullptr;
  run_nested([&] { next_finish(query); });
  finish_statement();
}

void on_utility(PlannedStmt* plan, const char* source, bool is_read_only,
                ProcessUtilityContext context, ParamListInfo parameters,
                QueryEnvironment* environment, DestReceiver* receiver,
                QueryCompletion* completion) {
  const auto execute = [&] {
    next_utility(plan, source, is_read_only, context, parameters, environment, receiver,
                 completion);
  };
  const std::optional<Statement> statement = is_nested ? std::nullopt : describe_utility(*plan);
  // ROLLBACK gets no further, for it may come when the catalogs cannot be read.
  if (!statement || is_exempt()) return execute();
  drop_unfinished();
  run_nested([&] {
    begin_statement(*statement, text_of(*plan, source));
    execute();
  });
  if (completion != nullptr) report_rows(static_cast<std::int64_t>(completion->nprocessed));
  finish_statement();
}

void on_transaction(XactEvent /*event*/, void* /*argument*/) { drop_unfinished(); }

void on_subtransaction(SubXactEvent /*event*/, SubTransactionId /*own*/,
                       SubTransactionId /*parent*/, void* /*argument*/) {
  drop_unfinished();
}

template <class Hook>
Hook chain(Hook& hook, std::type_identity_t<Hook> own, std::type_identity_t<Hook> standard) {
  const Hook before = std::exchange(hook, own);
  return before != nullptr ? before : standard;
}

}  // namespace

void install_hooks() {
  next_run = chain(ExecutorRun_hook, on_run, standard_ExecutorRun);
  next_finish = chain(ExecutorFinish_hook, on_finish, standard_ExecutorFinish);
  next_utility = chain(ProcessUtility_hook, on_utility, standard_ProcessUtility);
  RegisterXactCallback(on_transaction, nullptr);
  RegisterSubXactCallback(on_subtransaction, nullptr);
  watch_catalogs();
}

}  // namespace laneway::postgres
