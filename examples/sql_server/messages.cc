#include "sql_server/messages.h"

#include <fmt/format.h>
#include <laneway/config/druid/error_response.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/match.h"

namespace laneway::sql_server {
namespace {

using nlohmann::json;

/// Reads the keys that are set, and keeps the first error.
class FieldReader {
 public:
  void read(const json& object, const char* key, std::string& text) {
    if (const json* value = find(object, key, &json::is_string, "text")) value->get_to(text);
  }
  void read(const json& object, const char* key, bool& flag) {
    if (const json* value = find(object, key, &json::is_boolean, "true or false"))
      value->get_to(flag);
  }
  void read(const json& object, const char* key, std::optional<int>& count) {
    if (const json* value =
            find(object, key, &json::is_number_unsigned, "a whole number above 0")) {
      count = std::min<json>(*value, std::numeric_limits<int>::max()).get<int>();
    }
  }

  absl::Status status;

 private:
  const json* find(const json& object, const char* key, bool (json::*is_right)() const noexcept,
                   const char* wanted) {
    const auto value = object.find(key);
    if (value == object.end() || value->is_null()) return nullptr;
    if (((*value).*is_right)()) return &*value;
    status.Update(absl::InvalidArgumentError(fmt::format("\"{}\" must be {}", key, wanted)));
    return nullptr;
  }
};

int http_status_of(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kResourceExhausted:
      return 413;
    case absl::StatusCode::kUnknown:
      return 500;
    case absl::StatusCode::kUnavailable:
      return 503;
    case absl::StatusCode::kDeadlineExceeded:
      return 504;
    default:
      return 400;
  }
}

json describe(const QueryInfo& query) {
  return {{"id", query.id},
          {"user", query.user},
          {"lane", query.lane},
          {"group", query.group},
          {"priority", query.priority},
          {"slots", query.slots},
          {"age_ms", std::chrono::duration<double, std::milli>(query.age).count()}};
}

}  // namespace

absl::StatusOr<SqlRequest> read_sql_request(const std::string& body) {
  // Druid's reader names the place of a mistake, and bounds the nesting.
  absl::StatusOr<druid::Request> druid = druid::read_request(body);
  json fields = json::parse(body, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  if (!fields.contains("query") && (druid.ok() || fields.is_object())) {
    return absl::InvalidArgumentError("\"query\" is missing");
  }
  if (!druid.ok()) return druid.status();

  SqlRequest request{.druid = *std::move(druid)};
  std::string format = "object";
  FieldReader reader;
  reader.read(fields, "query", request.sql);
  reader.read(fields, "resultFormat", format);
  const json& context = fields["context"];
  SqlSession& session = request.connection.session;
  reader.read(context, "user", request.connection.user);
  reader.read(context, "workload_group", session.workload_group);
  reader.read(context, "query_slot_count", session.query_slot_count);
  reader.read(context, "bypass_workload_group", session.bypass_workload_group);
  if (!reader.status.ok()) return reader.status;

  if (absl::EqualsIgnoreCase(format, "csv")) {
    request.format = ResultFormat::csv;
  } else if (!absl::EqualsIgnoreCase(format, "object")) {
    return absl::InvalidArgumentError(R"("resultFormat" must be "object" or "csv")");
  }
  return request;
}

Reply result_reply(absl::StatusOr<std::string> result, ResultFormat format) {
  if (!result.ok()) return error_reply(result.status());
  Reply reply{.body = *std::move(result)};
  if (format == ResultFormat::csv) reply.content_type = "text/csv; charset=utf-8";
  return reply;
}

Reply admin_reply(SqlResult result, ResultFormat format) {
  if (result.columns.empty()) {
    result.columns = {"note"};
    for (const Note& note : result.notes) result.rows.push_back({to_string(note)});
    if (result.handling == SqlHandling::shared) {
      result.rows.push_back({"only the part about admission was applied"});
    }
  }
  ResultWriter writer(format, result.columns);
  for (const std::vector<std::string>& row : result.rows) {
    for (const std::string& cell : row) {
      if (const absl::Status added = writer.add(cell); !added.ok()) return error_reply(added);
    }
  }
  return result_reply(std::move(writer).finish(), format);
}

Reply refusal_reply(const Rejection& rejection) {
  druid::ErrorResponse response = druid::error_response(rejection);
  return {.status = response.http_status,
          .body = std::move(response.body),
          .retry_after = rejection.retry_after()};
}

Reply error_reply(const absl::Status& error) {
  Reply reply{.status = http_status_of(error.code()),
              .body = json_text({{"error", absl::StatusCodeToString(error.code())},
                                 {"errorMessage", std::string(error.message())}})};
  if (absl::IsUnavailable(error)) reply.retry_after = std::chrono::seconds(1);
  return reply;
}

json running_json(const RunningQuery& query) {
  json row = describe(query);
  row["bypass"] = query.bypass;
  row["cancelled"] = query.cancelled;
  return row;
}

json waiting_json(const WaitingQuery& query) {
  json row = describe(query);
  row["place"] = query.place;
  row["held_by"] = query.held_by.message();
  return row;
}

Reply listing_reply(std::span<const RunningQuery> running, std::span<const WaitingQuery> waiting) {
  json listing = {{"running", json::array()}, {"waiting", json::array()}};
  for (const RunningQuery& query : running) listing["running"].push_back(running_json(query));
  for (const WaitingQuery& query : waiting) listing["waiting"].push_back(waiting_json(query));
  return {.body = json_text(listing)};
}

Reply quarantine_reply(std::span<const Quarantine> entries, TimePoint now) {
  json listing = json::array();
  for (const Quarantine& entry : entries) {
    // As text, since JavaScript would round it.
    listing.push_back(
        {{"fingerprint", fmt::to_string(entry.fingerprint)},
         {"cause", entry.cause},
         {"seconds_left", std::chrono::ceil<std::chrono::seconds>(entry.until - now).count()}});
  }
  return {.body = json_text(listing)};
}

}  // namespace laneway::sql_server
