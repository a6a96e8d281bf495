// The input is the body of a Druid query, its context or one of its intervals.

#include "laneway/config/druid/request.h"

#include "fuzzing.h"
#include "laneway/config/druid/error_response.h"
#include "laneway/config/druid/iso8601.h"
#include "laneway/config/druid/router.h"

void laneway::fuzz::try_input(std::string_view input) {
  if (const absl::StatusOr<Interval> interval = druid::parse_interval(input); interval.ok()) {
    require(druid::parse_interval(druid::format_interval(*interval)) == interval,
            "an interval survives being written and read");
  }

  if (const absl::Status fault = druid::read_context(input).status(); !fault.ok()) {
    require(druid::error_response(fault).http_status == 400, "a bad context is the client's fault");
  }

  const absl::StatusOr<druid::Request> request = druid::read_request(input);
  if (!request.ok()) {
    require(druid::error_response(request.status()).http_status == 400, "it is the client's fault");
    return;
  }
  const druid::ContextPolicy policy{.max_timeout = std::chrono::seconds(5)};
  druid::to_query(*request, policy).IgnoreError();
  const druid::Router router{.brokers = {{"hot", "fast"}, {"cold", "slow"}}};
  const druid::RuleBook rules{
      .unlisted = {{.scope = druid::Rule::Recent{{.months = 1}}, .replicas = {{"hot", 1}}},
                   {.replicas = {{"cold", 1}}}}};
  require(!druid::route(router, rules, *request, absl::UnixEpoch()).service.empty(),
          "every query has a route");
}
