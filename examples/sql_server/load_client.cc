#include "sql_server/load_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "workload/calibration.h"

namespace laneway::sql_server {

httplib::Result post_query(httplib::Client& client, const std::string& sql, int priority,
                           std::string_view format) {
  const std::string body = fmt::format(
      R"({{"query":"{}","context":{{"priority":{}}},"resultFormat":"{}"}})", sql, priority, format);
  return client.Post("/sql", body, "application/json");
}

absl::StatusOr<Overload> Overload::plan(std::chrono::seconds length) {
  constexpr double light_per_second = 250;
  constexpr double overload = 3;

  fmt::print("Generating a SQLite database, and measuring this machine...\n");
  absl::StatusOr<workload::Database> database = open_database();
  if (!database.ok()) return database.status();
  const absl::StatusOr<workload::Capacity> capacity = calibrate(*database);
  if (!capacity.ok()) return capacity.status();

  const workload::Rates rates{.light_per_second = light_per_second,
                              .heavy_per_second = overload * capacity->heavy_per_second};
  const int connections = std::max(64, 8 * capacity->cores);
  fmt::print(
      "The machine can run {:.1f} heavy queries a second, on {} cores.\n"
      "Each run sends {:.0f} light and {:.1f} heavy queries a second over {} connections, for {} "
      "s.\n",
      capacity->heavy_per_second, capacity->cores, rates.light_per_second, rates.heavy_per_second,
      connections, length.count());
  return Overload{*std::move(database), capacity->cores, connections, plan_traffic(rates, length)};
}

absl::StatusOr<demo::Result> Overload::send_to(const Settings& settings) const {
  using workload::Outcome;
  using workload::QueryKind;

  const auto server = SqlServer::start(database, settings);
  if (!server.ok()) return server.status();
  std::deque<httplib::Client> clients;
  for (int i = 0; i < connections; ++i) {
    httplib::Client& client = clients.emplace_back("127.0.0.1", (*server)->port());
    client.set_keep_alive(true);
    client.set_tcp_nodelay(true);
    client.set_read_timeout(std::chrono::minutes(2));
  }
  const auto send = [&](const workload::Arrival& arrival, std::size_t thread,
                        const std::stop_token& stop) {
    const std::stop_callback hang_up(stop, [&] { clients[thread].stop(); });
    const httplib::Result reply = post_query(clients[thread], sql_for(arrival.kind, arrival.key),
                                             arrival.kind == QueryKind::heavy ? -1 : 0);
    if (!reply) return stop.stop_requested() ? Outcome::unfinished : Outcome::failed;
    if (reply->has_header("Retry-After")) return Outcome::refused;
    return reply->status == 200 ? Outcome::finished : Outcome::failed;
  };
  const auto endings =
      send_traffic(traffic, clients.size(), send, [&](Duration elapsed, std::size_t backlog) {
        demo::show_progress(elapsed, traffic.length, backlog);
      });
  demo::Result result{.name = "",
                      .light = summarize(traffic, endings, QueryKind::light),
                      .heavy = summarize(traffic, endings, QueryKind::heavy)};
  if (const auto failed = result.light.failed + result.heavy.failed; failed > 0) {
    return absl::UnknownError(fmt::format("{} queries failed", failed));
  }
  return result;
}

}  // namespace laneway::sql_server
