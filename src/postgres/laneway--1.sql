\echo Use "CREATE EXTENSION laneway" to load this file. \quit

-- Each function leaves out the rows that pg_stat_activity would not show to its caller.

CREATE FUNCTION laneway_limits() RETURNS TABLE (
  kind text, name text, max_concurrency bigint, slots_in_use bigint, running bigint,
  waiting bigint, max_queue_size bigint, queue_timeout interval, admitted bigint, queued bigint,
  forced bigint, refused bigint, shadow_queued bigint, shadow_refused bigint, rules_fired bigint,
  quota_used double precision)
AS 'MODULE_PATHNAME' LANGUAGE C PARALLEL RESTRICTED ROWS 10;

CREATE FUNCTION laneway_waiting() RETURNS TABLE (
  pid integer, usename text, query_id bigint, lane text, group_name text, priority integer,
  slots integer, waited interval, place bigint, expected_wait interval, reason text)
AS 'MODULE_PATHNAME' LANGUAGE C PARALLEL RESTRICTED ROWS 100;

CREATE FUNCTION laneway_running() RETURNS TABLE (
  pid integer, usename text, query_id bigint, lane text, group_name text, priority integer,
  slots integer, run_time interval, cpu_time interval, "rows" bigint, cancelled boolean)
AS 'MODULE_PATHNAME' LANGUAGE C PARALLEL RESTRICTED ROWS 100;

CREATE FUNCTION laneway_shapes() RETURNS TABLE (
  query_id bigint, lane text, runs bigint, typical_time interval, mean_time interval)
AS 'MODULE_PATHNAME' LANGUAGE C PARALLEL RESTRICTED;

CREATE FUNCTION laneway_status() RETURNS TABLE (
  worker_pid integer, mode text, config_source text, config_error text, reloads bigint,
  decisions_logged bigint, decisions_dropped bigint)
AS 'MODULE_PATHNAME' LANGUAGE C PARALLEL RESTRICTED ROWS 1;

CREATE FUNCTION laneway_metrics() RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE C PARALLEL RESTRICTED;

CREATE VIEW laneway_limits AS SELECT * FROM laneway_limits();
CREATE VIEW laneway_waiting AS SELECT * FROM laneway_waiting();
CREATE VIEW laneway_running AS SELECT * FROM laneway_running();
CREATE VIEW laneway_shapes AS SELECT * FROM laneway_shapes();
CREATE VIEW laneway_status AS SELECT * FROM laneway_status();

GRANT SELECT ON laneway_limits, laneway_waiting, laneway_running TO PUBLIC;

REVOKE ALL ON FUNCTION laneway_shapes(), laneway_status(), laneway_metrics() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION laneway_shapes(), laneway_status(), laneway_metrics()
  TO pg_read_all_stats;
GRANT SELECT ON laneway_shapes, laneway_status TO pg_read_all_stats;
