#pragma once

#include <string>

#include "absl/status/status.h"
#include "laneway/rejection.h"

namespace laneway::druid {

/// An HTTP reply that Druid's clients understand.
struct ErrorResponse {
  int http_status = 0;
  /// JSON, with both the older fields (`error`, `errorClass`) and the newer (`category`).
  std::string body{};
};

/// For a query that the scheduler refused.
ErrorResponse error_response(const Rejection& rejection);

/// For a failure of `read_request`, `read_context` or `to_query`.
ErrorResponse error_response(const absl::Status& bad_request);

}  // namespace laneway::druid
