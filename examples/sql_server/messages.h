#pragma once

#include <laneway/config/druid/request.h>
#include <laneway/config/statement.h>
#include <laneway/listing.h>
#include <laneway/rule.h>

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sql_server/result_writer.h"

// What clients send and what they get back.
namespace laneway::sql_server {

/// The body of a `POST /sql`.
struct SqlRequest {
  std::string sql{};
  ResultFormat format = ResultFormat::object;
  /// The context's keys that are Druid's.
  druid::Request druid{};
  /// The context's user and Doris variables. Each request is a session of its own.
  SqlConnection connection{};
};

absl::StatusOr<SqlRequest> read_sql_request(const std::string& body);

struct Reply {
  int status = 200;
  std::string body{};
  std::string content_type = "application/json";
  std::optional<std::chrono::milliseconds> retry_after{};
};

Reply result_reply(absl::StatusOr<std::string> result, ResultFormat format);
/// The rows of a SHOW, or else a row for each note on the change.
Reply admin_reply(SqlResult result, ResultFormat format);
Reply refusal_reply(const Rejection& rejection);
Reply error_reply(const absl::Status& error);

nlohmann::json running_json(const RunningQuery& query);
nlohmann::json waiting_json(const WaitingQuery& query);
Reply listing_reply(std::span<const RunningQuery> running, std::span<const WaitingQuery> waiting);

Reply quarantine_reply(std::span<const Quarantine> entries, TimePoint now);

}  // namespace laneway::sql_server
