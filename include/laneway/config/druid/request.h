#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "laneway/query.h"

namespace laneway::druid {

/// The longest body or context that is read, in bytes.
inline constexpr std::size_t max_request_size = std::size_t{16} << 20U;

/// The keys of a query context that bear on admission and routing.
struct Context {
  std::optional<int> priority{};
  std::optional<std::string> lane{};
  /// Zero means that the query sets no timeout of its own.
  std::chrono::milliseconds timeout{};
  std::string broker_service{};
  /// `queryId`, or else `sqlQueryId`.
  std::string id{};

  friend bool operator==(const Context&, const Context&) = default;
};

/// The `Request::type` of a SQL query.
inline constexpr std::string_view sql_query_type = "sql";

/// What admission and routing need from a native or SQL query.
struct Request {
  /// The `queryType`, such as "timeseries".
  std::string type{};
  /// The first table that it reads.
  std::string data_source{};
  /// Without overlaps; see `merge_intervals`.
  std::vector<Interval> intervals{};
  Context context{};

  friend bool operator==(const Request&, const Request&) = default;
};

/// Reads the JSON body of a request to `/druid/v2` or `/druid/v2/sql`, or just its context object.
/// Other keys are skipped, and SET statements before a SQL query override its context.
/// `error_response` turns a failure into a reply.
absl::StatusOr<Request> read_request(std::string_view json);
absl::StatusOr<Context> read_context(std::string_view json);

/// What a broker's properties say about the context of each query.
struct ContextPolicy {
  int default_priority = 0;
  std::string default_lane{};
  /// A query that asks for a longer timeout is an error.
  std::optional<std::chrono::milliseconds> max_timeout{};
  /// For a query that sets none of its own.
  Timeout default_timeout = forever;

  friend bool operator==(const ContextPolicy&, const ContextPolicy&) = default;
};

/// The query to hand to the scheduler. It points into both arguments. The host adds
/// `segment_count` and `segment_range`, which only it knows.
absl::StatusOr<Query> to_query(const Request& request, const ContextPolicy& policy);
absl::StatusOr<Query> to_query(const Request&& request, const ContextPolicy& policy) = delete;
absl::StatusOr<Query> to_query(const Request& request, const ContextPolicy&& policy) = delete;

/// How long the query may take from its arrival, for `Slot::stop_at`.
Timeout timeout_of(const Request& request, const ContextPolicy& policy);

}  // namespace laneway::druid
