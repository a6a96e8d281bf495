// Overloads the server over HTTP, with admission off and on. It starts its own servers, on free
// ports of 127.0.0.1.

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "overload_demo/report.h"
#include "sql_server/load_client.h"

namespace laneway::sql_server {
namespace {

using workload::QueryKind;

absl::Status compare_formats(const workload::Database& database) {
  const auto server = SqlServer::start(database, {});
  if (!server.ok()) return server.status();
  httplib::Client client("127.0.0.1", (*server)->port());
  const std::vector<std::pair<const char*, std::string>> queries = {
      {"A light query", sql_for(QueryKind::light, 0)},
      {"A heavy query", sql_for(QueryKind::heavy, 0)},
      {"10,000 orders", "SELECT * FROM orders LIMIT 10000"}};
  fmt::print("\n{:16}{:>10}{:>10}{:>10}\n", "Bytes of body", "JSON", "CSV", "saved");
  for (const auto& [name, sql] : queries) {
    const httplib::Result json = post_query(client, sql, 0);
    const httplib::Result csv = post_query(client, sql, 0, "csv");
    if (!json || !csv || json->status != 200 || csv->status != 200) {
      return absl::UnknownError("a query failed");
    }
    const double share =
        static_cast<double>(csv->body.size()) / static_cast<double>(json->body.size());
    fmt::print("{:16}{:>10}{:>10}{:>9.0f}%\n", name, json->body.size(), csv->body.size(),
               100 * (1 - share));
  }
  return absl::OkStatus();
}

absl::Status run_load(std::chrono::seconds length) {
  const absl::StatusOr<Overload> overload = Overload::plan(length);
  if (!overload.ok()) return overload.status();

  std::vector<demo::Result> results;
  for (const bool admits : {false, true}) {
    const char* name = admits ? "Admission on" : "Admission off";
    fmt::print("\n{}\n", name);
    const Config config = admits ? default_config(overload->cores) : Config{};
    const absl::StatusOr<demo::Result> sent = overload->send_to({.loaded = {.config = config}});
    if (!sent.ok()) return sent.status();
    demo::Result& result = results.emplace_back(*sent);
    result.name = name;
    result.role = admits ? demo::Role::contender : demo::Role::baseline;
  }
  print_results(results);
  return compare_formats(overload->database);
}

}  // namespace
}  // namespace laneway::sql_server

int main(int argc, char** argv) {
  int seconds = 60;
  if (argc > 2 || (argc == 2 && !absl::SimpleAtoi(argv[1], &seconds)) || seconds < 1 ||
      seconds > 600) {
    fmt::print(stderr, "Usage: sql_server_load [SECONDS], from 1 to 600 for each of two runs\n");
    return 2;
  }
  const absl::Status status = laneway::sql_server::run_load(std::chrono::seconds(seconds));
  if (!status.ok()) fmt::print(stderr, "sql_server_load: {}\n", std::string(status.message()));
  return status.ok() ? 0 : 1;
}
