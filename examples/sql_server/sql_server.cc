// The integration itself. Start at `run_query`.

#include "sql_server/sql_server.h"

#include <laneway/metrics.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "sql_server/page.h"
#include "sql_server/statement.h"
#include "sql_server/work_meter.h"

namespace laneway::sql_server {
namespace {

constexpr std::chrono::seconds max_run_time{30};

// A query's cost comes from its plan, so it is compiled before it is admitted. One that takes more
// work than this counts as very costly instead, and is compiled under its slot.
constexpr Bytes most_work_without_slot = 4_MiB;
constexpr double unplanned_cost = 1e9;

absl::StatusOr<Statement> prepare_without_slot(const workload::Database& database,
                                               const std::string& sql) {
  const WorkMeter meter(most_work_without_slot);
  return Statement::prepare(database, sql);
}

// A query holds a thread while it waits or runs. With a quarter of the pool for idle connections,
// this leaves an eighth for everything else.
int threads_for_queries(const Settings& settings) { return settings.threads * 5 / 8; }

Reply token_needed(std::string_view purpose) {
  return error_reply(absl::UnauthenticatedError(
      fmt::format("{}; send the server's token as \"Authorization: Bearer TOKEN\"", purpose)));
}

void send(Reply reply, httplib::Response& response) {
  response.status = reply.status;
  response.body = std::move(reply.body);
  response.set_header("Content-Type", reply.content_type);
  response.set_header("X-Content-Type-Options", "nosniff");
  if (reply.status == 401) response.set_header("WWW-Authenticate", "Bearer");
  if (reply.retry_after) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(*reply.retry_after);
    response.set_header("Retry-After", fmt::to_string(seconds.count()));
  }
}

Reply body_too_large() {
  return error_reply(absl::ResourceExhaustedError(
      fmt::format("the request is larger than the limit of {} MiB", max_body_size >> 20U)));
}

}  // namespace

Config default_config(int cores) {
  const Rule runaway{.name = "runaway",
                     .cpu_time = std::chrono::seconds(20),
                     .action = RuleAction::cancel,
                     .quarantine = std::chrono::minutes(1)};
  return {.total = {.max_concurrency = 2 * cores, .rules = {runaway}},
          .lanes = {{"heavy",
                     {.max_concurrency = cores, .max_queue_size = 4 * cores, .gives_way = true}}},
          .laning = HiLoLaning{.low_lane = "heavy"}};
}

absl::StatusOr<workload::Database> open_database() {
  if (absl::Status limited = limit_sqlite_memory(); !limited.ok()) return limited;
  return workload::Database::generate();
}

absl::StatusOr<std::unique_ptr<SqlServer>> SqlServer::start(const workload::Database& database,
                                                            Settings settings) {
  settings.options.record_timings = true;
  settings.options.handler_threads = threads_for_queries(settings);
  auto scheduler = QueryScheduler::create(settings.loaded.config, settings.options);
  if (!scheduler.ok()) return scheduler.status();
  std::unique_ptr<SqlServer> server(
      new SqlServer(database, std::move(settings), *std::move(scheduler)));
  const absl::StatusOr<int> port = server->http_.start(server->settings_.host, server->port());
  if (!port.ok()) return port.status();
  server->settings_.port = *port;
  return server;
}

SqlServer::SqlServer(const workload::Database& database, Settings settings,
                     std::unique_ptr<QueryScheduler> scheduler)
    : database_(database),
      settings_(std::move(settings)),
      scheduler_(std::move(scheduler)),
      admin_(*scheduler_, settings_.loaded, {.refuse_unknown_settings = true}),
      overview_(*scheduler_),
      http_(settings_.threads) {
  add_routes();
}

void SqlServer::add_routes() {
  using httplib::Request;
  using httplib::Response;
  const auto get = [this](const char* path, auto reply) {
    http_.Get(path, [reply](const Request& /*unused*/, Response& out) { send(reply(), out); });
  };
  for (const PageFile& file : page_files) {
    get(file.path, [&file] {
      return Reply{200, std::string(file.text),
                   fmt::format("{}; charset=utf-8", file.content_type)};
    });
  }
  http_.Get("/overview", [this](const Request& in, Response& out) { send(overview(in), out); });
  get("/health", [] { return Reply{.body = R"({"status":"ok"})"}; });
  const auto snapshot = [this] { return scheduler_->snapshot(settings_.metrics); };
  get("/metrics", [snapshot] {
    return Reply{200, to_prometheus(snapshot()), std::string(prometheus_content_type)};
  });
  get(R"(/metrics\.json)", [snapshot] { return Reply{.body = to_json(snapshot())}; });
  get("/queries", [this] { return listing_reply(scheduler_->running(), scheduler_->waiting()); });
  get("/quarantine",
      [this] { return quarantine_reply(scheduler_->quarantined(), scheduler_->now()); });
  http_.Delete(R"(/quarantine/(\d+))",
               [this](const Request& in, Response& out) { send(lift(in), out); });
  http_.Post("/sql", [this](const Request& in, Response& out) { send(post_sql(in), out); });
  http_.Delete(R"(/sql/([\s\S]+))",
               [this](const Request& in, Response& out) { send(kill(in, in.matches[1]), out); });
  // A browser cannot put an id such as ".." in a path.
  http_.Delete("/sql", [this](const Request& in, Response& out) {
    send(kill(in, in.get_param_value("id")), out);
  });
  http_.set_error_handler(HttpServer::Handler([](const Request& /*unused*/, Response& out) {
    if (out.status == 413 && out.body.empty()) send(body_too_large(), out);
  }));
}

Reply SqlServer::post_sql(const httplib::Request& http) {
  if (http.body.size() > max_body_size) return body_too_large();
  absl::StatusOr<SqlRequest> request = read_sql_request(http.body);
  if (!request.ok()) return error_reply(request.status());

  SqlConnection& connection = request->connection;
  connection.administrator = has_token(http);
  if (connection.session.bypass_workload_group && !connection.administrator) {
    return token_needed("only an administrator may bypass the queues");
  }

  // Admin statements take no slot, so they work when there is none.
  const SqlSession session = connection.session;
  absl::StatusOr<SqlResult> result = admin_.execute(connection, request->sql);
  if (sql_fault(result.status()) == SqlFault::permission && !connection.administrator) {
    return token_needed(std::string(result.status().message()));
  }
  if (!result.ok()) return error_reply(result.status());
  if (result->handling == SqlHandling::not_mine) return run_query(*request);
  if (connection.session != session) {
    return error_reply(absl::InvalidArgumentError(
        "a session lasts for one request; put Doris's variables in the query's context, and set "
        "Drill's options with ALTER SYSTEM"));
  }
  return admin_reply(*std::move(result), request->format);
}

Reply SqlServer::run_query(const SqlRequest& request) {
  // The scheduler keeps waiters within these threads, but a config may let any number run.
  const int threads_in_use = ++threads_in_queries_;
  const absl::Cleanup leave = [this] { --threads_in_queries_; };
  if (const int most = threads_for_queries(settings_);
      threads_in_use > most && !request.connection.session.bypass_workload_group) {
    return error_reply(absl::UnavailableError(
        fmt::format("all {} of the server's threads for queries are in use", most)));
  }

  absl::StatusOr<Statement> statement = prepare_without_slot(database_, request.sql);
  if (!statement.ok() && !absl::IsCancelled(statement.status())) {
    return error_reply(statement.status());
  }
  absl::StatusOr<Query> query = druid::to_query(request.druid, settings_.context_policy);
  if (!query.ok()) return error_reply(query.status());
  // As in Druid, the context's timeout covers the wait and the run together.
  const TimePoint client_deadline = saturating_add(
      scheduler_->now(), timeout_of(request.druid, settings_.context_policy).duration());
  const std::string own_id = fmt::format("query-{}", ++last_id_);
  if (query->id.empty()) query->id = own_id;
  query->cost = statement.ok() ? statement->cost() : unplanned_cost;
  // With its numbers, so that one runaway does not put its harmless kin in quarantine.
  query->fingerprint = std::hash<std::string>()(request.sql);
  admin_.prepare(request.connection, *query);

  const std::stop_token client = HttpServer::client_token();
  Slot slot = scheduler_->acquire(*query, client);
  if (!slot) return refusal_reply(slot.rejection());

  const TimePoint deadline = std::min(client_deadline, scheduler_->now() + max_run_time);
  slot.stop_at(deadline);
  const WorkMeter meter([&] {
    const Usage usage{.rows = statement.ok() ? statement->rows_scanned() : 0,
                      .memory = sqlite_memory_in_use()};
    return !slot.checkpoint(usage) || client.stop_requested();
  });
  if (!statement.ok()) statement = Statement::prepare(database_, request.sql);
  absl::StatusOr<std::string> result =
      statement.ok() ? statement->run(request.format) : statement.status();
  if (!result.ok()) slot.fail();
  if (!absl::IsCancelled(result.status())) return result_reply(std::move(result), request.format);
  if (slot.cancelled() && slot.stop_reason().limit_name() != "timeout")
    return refusal_reply(slot.stop_reason());
  if (!slot.cancelled()) return refusal_reply({Reason::cancelled, LimitKind::total, ""});
  return error_reply(absl::DeadlineExceededError(
      deadline == client_deadline
          ? "the query ran past its timeout"
          : fmt::format("the query ran past the limit of {} s", max_run_time.count())));
}

Reply SqlServer::overview(const httplib::Request& http) const {
  View view{.find = http.get_param_value("find")};
  if (http.has_param("kind")) {
    view.chosen = {http.get_param_value("kind"), http.get_param_value("name")};
  }
  for (const auto& [name, page] :
       {std::pair("limits", &view.limits_page), std::pair("waiting", &view.waiting_page),
        std::pair("running", &view.running_page)}) {
    if (http.has_param(name) && !absl::SimpleAtoi(http.get_param_value(name), page)) {
      return error_reply(
          absl::InvalidArgumentError(fmt::format("\"{}\" must be a page number, from 0", name)));
    }
  }
  return {.body = overview_.describe(view)};
}

Reply SqlServer::kill(const httplib::Request& http, const std::string& id) {
  if (!has_token(http)) return token_needed("only an administrator may kill a query");
  const std::size_t count = scheduler_->cancel(id);
  if (count == 0) return error_reply(absl::NotFoundError("no query with that id runs or waits"));
  return {.status = 202, .body = fmt::format(R"({{"cancelled":{}}})", count)};
}

Reply SqlServer::lift(const httplib::Request& http) {
  if (!has_token(http)) return token_needed("only an administrator may lift a quarantine");
  std::uint64_t fingerprint = 0;
  if (!absl::SimpleAtoi(http.matches[1].str(), &fingerprint) ||
      !scheduler_->lift_quarantine(fingerprint)) {
    return error_reply(absl::NotFoundError("no query with that fingerprint is in quarantine"));
  }
  return {.body = R"({"lifted":1})"};
}

// It looks at every byte, so its time does not tell how much of a guess was right.
bool SqlServer::has_token(const httplib::Request& http) const {
  const std::string given = http.get_header_value("Authorization");
  const std::string wanted = "Bearer " + settings_.token;
  if (settings_.token.empty() || given.size() != wanted.size()) return false;
  volatile int difference = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) difference = difference | (given[i] ^ wanted[i]);
  return difference == 0;
}

}  // namespace laneway::sql_server
