#include "laneway/config/druid/error_response.h"

#include <nlohmann/json.hpp>
#include <string_view>

namespace laneway::druid {
namespace {

struct ErrorKind {
  std::string_view error;
  std::string_view exception;
  std::string_view category;
};

constexpr ErrorKind capacity_error{"Query capacity exceeded", "QueryCapacityExceededException",
                                   "CAPACITY_EXCEEDED"};
constexpr ErrorKind timeout_error{"Query timeout", "QueryTimeoutException", "TIMEOUT"};
constexpr ErrorKind context_error{"Query context parse failed", "BadQueryContextException",
                                  "INVALID_INPUT"};
constexpr ErrorKind cancelled_error{"Query cancelled", "QueryInterruptedException", "CANCELED"};

ErrorResponse respond(int http_status, const ErrorKind& kind, const std::string& message) {
  const std::string error_class = "org.apache.druid.query." + std::string(kind.exception);
  const nlohmann::ordered_json body = {
      {"error", kind.error},
      {"errorCode", "legacyQueryException"},
      {"persona", "OPERATOR"},
      {"category", kind.category},
      {"errorMessage", message},
      {"errorClass", error_class},
      {"host", nullptr},
      {"context",
       {{"host", nullptr}, {"errorClass", error_class}, {"legacyErrorCode", kind.error}}}};
  // A message can quote a client's bytes, which need not be UTF-8.
  return {http_status, body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)};
}

}  // namespace

ErrorResponse error_response(const Rejection& rejection) {
  const int status = rejection.http_status();
  const std::string message = rejection.message();
  if (rejection.reason() == Reason::cancelled) return respond(500, cancelled_error, message);
  if (rejection.reason() == Reason::runaway) return respond(504, timeout_error, message);
  if (rejection.reason() == Reason::timed_out) return respond(status, timeout_error, message);
  return respond(status, status == 400 ? context_error : capacity_error, message);
}

ErrorResponse error_response(const absl::Status& bad_request) {
  return respond(400, context_error, std::string(bad_request.message()));
}

}  // namespace laneway::druid
