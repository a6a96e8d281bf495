#include "laneway/config/druid/request.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "config/druid/set_statements.h"
#include "config/json.h"
#include "config/status_macros.h"
#include "laneway/config/druid/iso8601.h"

namespace laneway::druid {
namespace {

using detail::Json;

// The context's keys come first. What is not here, such as a filter, may nest to any depth.
constexpr std::size_t context_key_count = 6;
constexpr auto keys_read = std::to_array<std::string_view>(
    {"priority", "lane", "timeout", "brokerService", "queryId", "sqlQueryId", "context",
     "queryType", "query", "dataSource", "dataSources", "name", "base", "left", "right",
     "intervals", "segments", "itvl"});
constexpr detail::JsonBounds bounds{.max_depth = 256, .wanted_keys = keys_read};

absl::StatusOr<std::optional<std::string>> optional_text(const Json& object, std::string_view key) {
  const Json* value = object.find_set(key);
  if (value == nullptr) return std::nullopt;
  if (const auto* text = value->get_if<std::string>()) return *text;
  return value->expected(fmt::format("text for {}", key));
}

// A number is cut to a whole one, but text must hold one.
absl::StatusOr<std::optional<std::int64_t>> optional_integer(const Json& object,
                                                             std::string_view key, std::int64_t min,
                                                             std::int64_t max) {
  const Json* value = object.find_set(key);
  if (value == nullptr) return std::nullopt;
  Json number = value->unquoted_number().value_or(*value);
  if (const auto* real = value->get_if<double>()) number.value = std::trunc(*real);
  if (const absl::StatusOr<std::int64_t> whole = number.as_integer(min, max); whole.ok()) {
    return *whole;
  }
  return value->expected(fmt::format("a whole number from {} to {} for {}", min, max, key));
}

absl::StatusOr<Context> context_from(const Json& json) {
  using Int = std::numeric_limits<int>;
  if (json.is_null()) return Context{};
  LANEWAY_RETURN_IF_ERROR(json.as_object().status());
  LANEWAY_ASSIGN_OR_RETURN(auto priority,
                           optional_integer(json, "priority", Int::min(), Int::max()));
  LANEWAY_ASSIGN_OR_RETURN(auto lane, optional_text(json, "lane"));
  LANEWAY_ASSIGN_OR_RETURN(
      auto timeout, optional_integer(json, "timeout", 0, std::numeric_limits<std::int64_t>::max()));
  LANEWAY_ASSIGN_OR_RETURN(auto service, optional_text(json, "brokerService"));
  LANEWAY_ASSIGN_OR_RETURN(
      auto id, optional_text(json, json.find_set("queryId") ? "queryId" : "sqlQueryId"));
  return Context{.priority = priority ? std::optional(static_cast<int>(*priority)) : std::nullopt,
                 .lane = std::move(lane),
                 .timeout = std::chrono::milliseconds(timeout.value_or(0)),
                 .broker_service = service.value_or(""),
                 .id = id.value_or("")};
}

// Empty for a data source that reads no table, such as a lookup.
std::string first_table(const Json& source) {
  if (const auto* name = source.get_if<std::string>()) return *name;
  std::vector<const Json*> parts;
  if (const auto* items = source.get_if<Json::Array>()) {
    for (const Json& item : *items) parts.push_back(&item);
  }
  for (const char* key : {"name", "dataSources", "query", "dataSource", "base", "left", "right"}) {
    if (const Json* part = source.find(key)) parts.push_back(part);
  }
  for (const Json* part : parts) {
    if (std::string name = first_table(*part); !name.empty()) return name;
  }
  return "";
}

// One interval, a list of them, or an object that has such a list or a list of segments.
absl::Status collect_intervals(const Json& json, std::vector<Interval>& intervals) {
  if (const auto* text = json.get_if<std::string>()) {
    const absl::StatusOr<Interval> interval = parse_interval(*text);
    if (!interval.ok()) return json.place.locate(interval.status());
    intervals.push_back(*interval);
    return absl::OkStatus();
  }
  if (const auto* items = json.get_if<Json::Array>()) {
    for (const Json& item : *items) LANEWAY_RETURN_IF_ERROR(collect_intervals(item, intervals));
    return absl::OkStatus();
  }
  for (const char* key : {"intervals", "segments", "itvl"}) {
    if (const Json* part = json.find(key)) return collect_intervals(*part, intervals);
  }
  return json.expected("intervals");
}

// Druid prunes segments by the innermost query, so that is what a nested query reads.
const Json& innermost_query(const Json& query) {
  const Json* source = query.find("dataSource");
  const Json* inner = source != nullptr ? source->find("query") : nullptr;
  return inner != nullptr ? innermost_query(*inner) : query;
}

absl::StatusOr<Request> sql_request_from(const Json& json, const Json& query) {
  Json::Object members;
  if (const Json* context = json.find_set("context")) {
    LANEWAY_ASSIGN_OR_RETURN(const auto given, context->as_object());
    members.assign(given.begin(), given.end());
  }
  LANEWAY_ASSIGN_OR_RETURN(const std::string_view sql, query.as_string());
  LANEWAY_RETURN_IF_ERROR(apply_set_statements(
      sql, query.place, std::span(keys_read).first(context_key_count), members));
  LANEWAY_ASSIGN_OR_RETURN(Context context, context_from({std::move(members), json.place}));
  return Request{.type = std::string(sql_query_type), .context = std::move(context)};
}

absl::StatusOr<Request> request_from(const Json& json) {
  LANEWAY_RETURN_IF_ERROR(json.as_object().status());
  if (const Json* query = json.find("query");
      query != nullptr && json.find("queryType") == nullptr) {
    return sql_request_from(json, *query);
  }
  Request request;
  if (const Json* context = json.find("context")) {
    LANEWAY_ASSIGN_OR_RETURN(request.context, context_from(*context));
  }
  LANEWAY_ASSIGN_OR_RETURN(const Json* type, json.require("queryType"));
  LANEWAY_ASSIGN_OR_RETURN(request.type, type->as_string());
  if (const Json* source = json.find("dataSource")) request.data_source = first_table(*source);
  if (const Json* intervals = innermost_query(json).find_set("intervals")) {
    LANEWAY_RETURN_IF_ERROR(collect_intervals(*intervals, request.intervals));
    request.intervals = merge_intervals(std::move(request.intervals));
  }
  return request;
}

template <class Value>
absl::StatusOr<Value> read_json_text(std::string name, std::string_view text,
                                     absl::StatusOr<Value> (*convert)(const Json&)) {
  if (text.size() > max_request_size) {
    return absl::InvalidArgumentError(
        fmt::format("{}: is larger than the limit of {} MiB", name, max_request_size >> 20U));
  }
  LANEWAY_ASSIGN_OR_RETURN(const auto source, detail::Source::create(std::move(name), text));
  detail::Notes repeated_keys;
  LANEWAY_ASSIGN_OR_RETURN(const Json json, detail::parse_json(source, repeated_keys, bounds));
  return convert(json);
}

}  // namespace

absl::StatusOr<Request> read_request(std::string_view json) {
  return read_json_text("request", json, request_from);
}

absl::StatusOr<Context> read_context(std::string_view json) {
  return read_json_text("context", json, context_from);
}

absl::StatusOr<Query> to_query(const Request& request, const ContextPolicy& policy) {
  const Context& context = request.context;
  if (policy.max_timeout && context.timeout > *policy.max_timeout) {
    return absl::InvalidArgumentError(
        fmt::format("the timeout of {} ms is above the maxQueryTimeout of {} ms",
                    context.timeout.count(), policy.max_timeout->count()));
  }
  return Query{.priority = context.priority.value_or(policy.default_priority),
               .lane = context.lane ? *context.lane : policy.default_lane,
               .timeout = context.timeout.count() > 0 ? Timeout(context.timeout) : forever,
               .id = context.id,
               .query_type = request.type,
               .intervals = request.intervals};
}

Timeout timeout_of(const Request& request, const ContextPolicy& policy) {
  const std::chrono::milliseconds own = request.context.timeout;
  return own.count() > 0 ? Timeout(own) : policy.default_timeout;
}

}  // namespace laneway::druid
