#include "laneway/config/decision_log.h"
#include "replay/log/format.h"

namespace laneway::replay {
// Its short names would clash with those of other files in a unity build.
namespace described {
namespace {

using enum Field;

constexpr std::string_view zero = "0|false|f";
constexpr std::string_view zero_or_empty = "0|";
constexpr std::string_view unfinished = "unfinished queries";

Condition is(std::string_view column, std::string_view values) { return {column, values, true}; }
Condition is_not(std::string_view column, std::string_view values) {
  return {column, values, false};
}

template <class... Conditions>
RowRule pass_over(std::string_view reason, Conditions... conditions) {
  return {RowKind::passed_over, reason, {conditions...}};
}

template <class... Conditions>
RowRule refused(Conditions... conditions) {
  return {RowKind::refused, "", {conditions...}};
}

// The log's keys and the table's columns mostly differ only in case and punctuation.
Format doris(Format format) {
  format.time_unit = millisecond;
  format.unmeasured = "-1";
  format.sources.insert(format.sources.end(), {{user, "User"},
                                               {group, "WorkloadGroup"},
                                               {memory, "PeakMemoryBytes"},
                                               {rows, "ScanRows"},
                                               {bytes, "ScanBytes"},
                                               {cpu_time, "CpuTimeMS"},
                                               {query_type, "StmtType"},
                                               // Only slow queries get a SqlDigest.
                                               {fingerprint, "SqlHash"}});
  format.rules.insert(
      format.rules.end(),
      {// INSERT ... SELECT and CREATE TABLE ... AS SELECT are queued too.
       pass_over("other statements", is("IsQuery", zero), is_not("Stmt", "*select*")),
       pass_over("internal queries", is("IsInternal", "1|true")),
       refused(is("ErrorMessage", "*query waiting queue is full*|*query queue timeout*"))});
  return format;
}

Format doris_log() {
  return doris({
      .name = "doris-log",
      .title = "Doris's audit log",
      .syntax = Syntax::pairs,
      .signature = {"module"},
      .sources = {{arrival, "Timestamp"},
                  {duration, "Time(ms)|Time", "QueueTimeMs"},
                  {end, "log time"}},
      .rules = {pass_over("repeats of slow queries", is("module", "slow_query")),
                pass_over("other events", is_not("module", "query"))},
  });
}

Format doris_table() {
  return doris({
      .name = "doris-table",
      .title = "Doris's audit table",
      .signature = {"time", "query_time",
                    "stmt|is_query|workload_group|peak_memory_bytes|scan_bytes|frontend_ip"},
      .sources = {{arrival, "time"}, {duration, "query_time", "queue_time_ms"}},
  });
}

constexpr std::string_view druid_refusal = "*QueryCapacityExceededException*";
constexpr std::string_view druid_caveat = "Durations include any time spent in Druid's queue.";

// A SQL query has a line of its own and one for each native query that it ran. The native ones are
// what Druid schedules.
Format druid_log() {
  return {
      .name = "druid",
      .title = "Druid's request log",
      .syntax = Syntax::tabbed_json,
      .signature = {"query/time"},
      .time_unit = millisecond,
      .sources = {{arrival, "timestamp"},
                  {duration, "query/time"},
                  {user, "identity"},
                  {lane, "context.lane"},
                  {priority, "context.priority"},
                  {query_type, "queryType"},
                  {fingerprint, "queryType"},
                  {fingerprint, "dataSource"},
                  {fingerprint, "dataSource.name"}},
      .rules = {pass_over("SQL that is logged again as native queries",
                          is_not("sqlQuery/time", "")),
                refused(is("exception", druid_refusal))},
      .caveat = druid_caveat,
  };
}

Format druid_sql_log() {
  return {
      .name = "druid-sql",
      .title = "Druid's SQL request log",
      .syntax = Syntax::tabbed_json,
      .signature = {"sqlQuery/time"},
      .time_unit = millisecond,
      .sources = {{arrival, "timestamp"},
                  {duration, "sqlQuery/time"},
                  {user, "identity"},
                  {lane, "context.lane"},
                  {priority, "context.priority"}},
      .rules = {pass_over("native queries", is_not("query/time", "")),
                refused(is("exception", druid_refusal))},
      .caveat = druid_caveat,
  };
}

Format druid_events() {
  return {
      .name = "druid-events",
      .title = "Druid's emitted request log",
      .signature = {"queryStats.query/time"},
      .time_unit = millisecond,
      .sources = {{arrival, "timestamp"},
                  {duration, "queryStats.query/time"},
                  {user, "queryStats.identity"},
                  {lane, "query.context.lane"},
                  {priority, "query.context.priority"},
                  {query_type, "query.queryType"},
                  {fingerprint, "query.queryType"},
                  {fingerprint, "query.dataSource.name"}},
      .rules = {pass_over("other events", is("queryStats.query/time", "")),
                refused(is("queryStats.exception", druid_refusal))},
      .caveat = druid_caveat,
  };
}

constexpr std::string_view trino_refusals = "QUERY_QUEUE_FULL|QUERY_REJECTED";
constexpr std::string_view trino_stops = "EXCEEDED_TIME_LIMIT|USER_CANCELED|ABANDONED_QUERY";

Format trino_events() {
  return {
      .name = "trino-events",
      .title = "Trino's query events",
      .syntax = Syntax::json,
      .signature = {"createTime", "metadata.queryId|context.user|statistics.executionTime"},
      .time_unit = second,
      .sources = {{arrival, "createTime"},
                  {duration, "statistics.executionTime"},
                  {start, "executionStartTime"},
                  {end, "endTime"},
                  {user, "context.user"},
                  {group, "context.resourceGroupId"},
                  {priority, "context.sessionProperties.query_priority"},
                  {memory, "statistics.peakUserMemoryBytes"},
                  {rows, "statistics.physicalInputRows"},
                  {bytes, "statistics.physicalInputBytes"},
                  {cpu_time, "statistics.cpuTime"},
                  {source, "context.source"},
                  {query_type, "context.queryType"},
                  {user_groups, "context.groups"},
                  {tags, "context.clientTags"},
                  {original_user, "context.originalUser"},
                  {authenticated_user, "context.principal"},
                  {text, "metadata.query"}},
      .rules = {pass_over("other events", is("endTime", "")),
                pass_over("other events", is_not("stageId", "")),
                refused(is("failureInfo.errorCode.name", trino_refusals)),
                refused(is("failureInfo.errorCode.name", trino_stops),
                        is("statistics.executionTime", "0|PT0S|"))},
  };
}

Format trino_queries() {
  return {
      .name = "trino-queries",
      .title = "Trino's system.runtime.queries",
      .signature = {"created", "end", "resource_group_id|queued_time_ms|last_heartbeat|query_id"},
      .time_unit = millisecond,
      .sources = {{arrival, "created"},
                  {start, "started"},
                  {end, "end"},
                  {group, "resource_group_id"}},
      .rules = {pass_over(unfinished, is("end", "")), refused(is("error_code", trino_refusals))},
  };
}

Format drill_log() {
  return {
      .name = "drill",
      .title = "Drill's query log",
      .signature = {"start", "finish", "outcome", "queryText|query"},
      .time_unit = millisecond,
      .sources = {{arrival, "start"}, {end, "finish"}, {user, "username|user"}},
      .caveat = "Durations include any time spent in Drill's queues.",
  };
}

// A statement is logged as it ends. With the extended protocol, its parse and bind steps are too.
Format postgresql() {
  return {
      .name = "postgresql",
      .title = "PostgreSQL's log",
      .signature = {"log_time|timestamp", "error_severity", "message"},
      .header = {"log_time",
                 "user_name",
                 "database_name",
                 "process_id",
                 "connection_from",
                 "session_id",
                 "session_line_num",
                 "command_tag",
                 "session_start_time",
                 "virtual_transaction_id",
                 "transaction_id",
                 "error_severity",
                 "sql_state_code",
                 "message",
                 "detail",
                 "hint",
                 "internal_query",
                 "internal_query_pos",
                 "context",
                 "query",
                 "query_pos",
                 "location",
                 "application_name",
                 "backend_type",
                 "leader_pid",
                 "query_id"},
      .least_width = 22,
      .row_signature = is("error_severity", "LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG*"),
      .time_unit = millisecond,
      .unmeasured = "0",
      .sources = {{.field = duration, .column = "message", .glob = "duration: # ms*"},
                  {end, "log_time|timestamp"},
                  {user, "user|user_name"},
                  {source, "application_name"},
                  {query_type, "ps|command_tag"},
                  {fingerprint, "query_id"}},
      // Only errors fill it in.
      .false_friend = "query|statement",
      .rules = {refused(is("error_severity", "ERROR"),
                        is("state_code|sql_state_code", "53000|53300|53400")),
                pass_over("messages with no duration", is_not("message", "duration: # ms*")),
                pass_over("steps and plans of statements",
                          is("message",
                             "duration: # ms  parse *|duration: # ms  bind *|"
                             "duration: # ms  plan:*")),
                pass_over("steps and plans of statements", is("ps|command_tag", "PARSE|BIND"))},
      .caveat = "Statements that failed, or were under log_min_duration_statement, are missing.",
  };
}

Format clickhouse() {
  return {
      .name = "clickhouse",
      .title = "ClickHouse's system.query_log",
      .signature = {"query_duration_ms",
                    "query_start_time_microseconds|query_start_time|event_time_microseconds|"
                    "event_time",
                    "type|is_initial_query|normalized_query_hash|query_start_time_microseconds"},
      .sources = {{arrival, "query_start_time_microseconds|query_start_time"},
                  {duration, "query_duration_ms"},
                  {end, "event_time_microseconds|event_time"}},
      .rules = {pass_over("starts of queries", is("type", "QueryStart*|1")),
                pass_over("column types", is("type", "Enum8(*")),
                pass_over("parts of other queries", is("is_initial_query", zero)),
                // 201 is a quota that is used up, and 202 is too many simultaneous queries.
                refused(is("type", "ExceptionBeforeStart|3"), is("exception_code", "201|202|"))},
  };
}

Format redshift() {
  return {
      .name = "redshift",
      .title = "Redshift's SYS_QUERY_HISTORY",
      .signature = {"start_time", "elapsed_time",
                    "queue_time|execution_time|result_cache_hit|query_label|service_class_name"},
      .time_unit = microsecond,
      .sources = {{arrival, "start_time"},
                  {duration, "execution_time"},
                  {duration, "elapsed_time", "queue_time"},
                  {group, "service_class_name"},
                  {fingerprint, "generic_query_hash"}},
      .rules = {pass_over(unfinished, is("status", "planning|queued|running|returning")),
                refused(is("status", "failed|canceled"), is("execution_time", zero_or_empty),
                        is_not("queue_time", zero_or_empty))},
  };
}

Format redshift_wlm() {
  return {
      .name = "redshift-wlm",
      .title = "Redshift's STL_WLM_QUERY",
      .signature = {"queue_start_time|service_class_start_time|exec_start_time", "total_exec_time"},
      .time_unit = microsecond,
      .sources = {{arrival, "queue_start_time|service_class_start_time|exec_start_time"},
                  {duration, "total_exec_time"},
                  {end, "exec_end_time"},
                  {group, "service_class_name"}},
      .false_friend = "query",
  };
}

Format bigquery() {
  return {
      .name = "bigquery",
      .title = "BigQuery's INFORMATION_SCHEMA.JOBS",
      .signature = {"end_time", "creation_time|job_type|total_slot_ms",
                    "user_email|job_id|job_type|total_slot_ms|total_bytes_processed"},
      .sources = {{arrival, "creation_time|start_time"},
                  {start, "start_time"},
                  {end, "end_time"},
                  {user, "user_email"},
                  {query_type, "statement_type"},
                  {fingerprint, "query_info.query_hashes.normalized_literals|normalized_literals"}},
      .false_friend = "priority",
      .rules = {pass_over("other jobs", is_not("job_type", "QUERY*|")),
                pass_over("scripts that are logged again as statements",
                          is("statement_type", "SCRIPT")),
                pass_over(unfinished, is("end_time", "")),
                refused(is("error_result.reason", "rateLimitExceeded|quotaExceeded"))},
  };
}

Format snowflake() {
  return {
      .name = "snowflake",
      .title = "Snowflake's QUERY_HISTORY",
      .signature = {"start_time", "execution_time|total_elapsed_time",
                    "warehouse_name|warehouse_size|execution_status|queued_overload_time"},
      .time_unit = millisecond,
      .sources = {{arrival, "start_time"},
                  {duration, "execution_time"},
                  {duration, "total_elapsed_time", "queued_overload_time"},
                  {group, "warehouse_name"},
                  {tags, "query_tag"}},
      .rules = {pass_over(unfinished,
                          is("execution_status", "running|queued|blocked|resuming_warehouse")),
                refused(is("execution_status", "fail*"), is("execution_time", "0"),
                        is_not("queued_overload_time", zero_or_empty))},
  };
}

Format decision_log() {
  static_assert(decision_log_version == 1, "every earlier version has to stay readable");
  return {
      .name = "laneway",
      .title = "Laneway's decision log",
      .signature = {"laneway_log"},
      .is_verbatim = true,
      .sources = {{arrival, "arrival"},
                  {duration, "latency_ns", "wait_ns"},
                  {cpu_time, "cpu_ns"},
                  {priority, "priority"},
                  {lane, "lane"},
                  {group, "group"},
                  {user, "user"},
                  {source, "source"},
                  {query_type, "query_type"},
                  {original_user, "original_user"},
                  {authenticated_user, "authenticated_user"},
                  {user_groups, "user_groups"},
                  {tags, "tags"},
                  {fingerprint, "fingerprint"},
                  {cost, "cost"},
                  {width, "slots"},
                  {bypass, "bypass"},
                  {timeout, "timeout_ns"},
                  {deadline, "deadline_ns"},
                  {memory, "memory_bytes"},
                  {used_memory, "used_memory_bytes"},
                  {rows, "scan_rows"},
                  {bytes, "scan_bytes"}},
      .rules = {{RowKind::unreadable,
                 "expected \"laneway_log\": 1; a later version needs a later laneway",
                 {is_not("laneway_log", "1")}},
                {RowKind::passed_over,
                 "queries that the log had no room for",
                 {is_not("dropped", "")},
                 true},
                pass_over("invalid queries", is("reason", "invalid_query")),
                pass_over("queries to a closed scheduler", is("outcome", "refused"),
                          is("reason", "closed")),
                {RowKind::gave_up, "", {is("outcome", "refused"), is("reason", "cancelled")}},
                // One that was not let back in had not done all its work.
                refused(is("outcome", "refused|stopped")),
                {RowKind::failed, "", {is("outcome", "failed")}}},
  };
}

Format plain() {
  return {
      .name = "plain",
      .title = "a plain trace",
      .rules = {refused(is("outcome|status|state", "rejected|refused"))},
  };
}

}  // namespace
}  // namespace described

std::span<const Format> formats() {
  using namespace described;
  static const std::vector<Format> all = {
      decision_log(), doris_log(),     doris_table(), druid_log(),  druid_sql_log(), druid_events(),
      trino_events(), trino_queries(), drill_log(),   postgresql(), clickhouse(),    redshift(),
      redshift_wlm(), snowflake(),     bigquery(),    plain()};
  return all;
}

const Format& plain_format() { return formats().back(); }

}  // namespace laneway::replay
