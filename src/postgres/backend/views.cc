// The SQL functions behind the views, which read the worker's reports.

#include <cstdlib>
#include <cstring>

#include "postgres/backend/encoding.h"
#include "postgres/backend/own_desk.h"
#include "postgres/table.h"

namespace laneway::postgres {
namespace {

void open_inquiry(Desk& desk, Topic topic, std::size_t offset) {
  const DeskLock lock(desk);
  desk.inquiry.is_open = true;
  ++desk.inquiry.number;
  desk.inquiry.topic = topic;
  desk.inquiry.offset = offset;
}

StringInfo fetch_report(Topic topic) {
  if (office == nullptr) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("laneway is not in shared_preload_libraries"));
  }
  Desk& desk = own_desk();
  StringInfo report = makeStringInfo();
  // The worker leaves a closed inquiry alone, so that is read with no lock.
  const Inquiry& inquiry = desk.inquiry;
  do {
    open_inquiry(desk, topic, static_cast<std::size_t>(report->len));
    ring_own_desk();
    if (!await_worker([](const Desk& own) { return !own.inquiry.is_open; })) {
      ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
              errmsg("laneway: the worker does not answer"),
              errhint("It needs one of max_worker_processes. The server's log may say more."));
    }
    report->len = static_cast<int>(inquiry.offset);
    const std::string_view piece = inquiry.piece.view();
    appendBinaryStringInfo(report, piece.data(), static_cast<int>(piece.size()));
  } while (static_cast<std::size_t>(report->len) < inquiry.whole_size);
  return report;
}

// The test that pg_stat_activity makes.
bool may_see(Oid owner) {
  return owner == owned_by_everyone || has_privs_of_role(GetUserId(), owned_by_monitors) ||
         has_privs_of_role(GetUserId(), owner);
}

char* next_cell(char*& at) {
  char* cell = std::exchange(at, at + std::strlen(at) + 1);
  if (*cell == null_mark) return nullptr;
  clean_for_database(cell + 1);
  return cell + 1;
}

Datum show_rows(FunctionCallInfo call, Topic topic) {
  InitMaterializedSRF(call, 0);
  const auto* result = reinterpret_cast<ReturnSetInfo*>(call->resultinfo);
  AttInMetadata* types = TupleDescGetAttInMetadata(result->setDesc);
  const int columns = result->setDesc->natts;
  auto** cells = static_cast<char**>(palloc(static_cast<std::size_t>(columns) * sizeof(char*)));
  const StringInfoData* report = fetch_report(topic);
  for (char* at = report->data; at < report->data + report->len; ++at) {
    const auto owner = static_cast<Oid>(std::strtoul(next_cell(at), nullptr, 10));
    int count = 0;
    while (*at != row_end && count < columns) cells[count++] = next_cell(at);
    if (*at != row_end || count != columns) {
      ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
              errmsg("laneway: the views are of another version than the library"));
    }
    if (may_see(owner))
      tuplestore_puttuple(result->setResult, BuildTupleFromCStrings(types, cells));
  }
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

PG_FUNCTION_INFO_V1(laneway_limits);
PGDLLEXPORT Datum laneway_limits(PG_FUNCTION_ARGS) { return show_rows(fcinfo, Topic::limits); }

PG_FUNCTION_INFO_V1(laneway_waiting);
PGDLLEXPORT Datum laneway_waiting(PG_FUNCTION_ARGS) { return show_rows(fcinfo, Topic::waiting); }

PG_FUNCTION_INFO_V1(laneway_running);
PGDLLEXPORT Datum laneway_running(PG_FUNCTION_ARGS) { return show_rows(fcinfo, Topic::running); }

PG_FUNCTION_INFO_V1(laneway_shapes);
PGDLLEXPORT Datum laneway_shapes(PG_FUNCTION_ARGS) { return show_rows(fcinfo, Topic::shapes); }

PG_FUNCTION_INFO_V1(laneway_status);
PGDLLEXPORT Datum laneway_status(PG_FUNCTION_ARGS) { return show_rows(fcinfo, Topic::status); }

PG_FUNCTION_INFO_V1(laneway_metrics);
PGDLLEXPORT Datum laneway_metrics(FunctionCallInfo /*call*/) {
  char* metrics = fetch_report(Topic::metrics)->data;
  clean_for_database(metrics);
  return PointerGetDatum(cstring_to_text(metrics));
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace laneway::postgres
