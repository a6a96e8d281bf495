#include "cli/described_query.h"

#include <fmt/format.h>

#include "cli/parsed_option.h"
#include "config/status_macros.h"
#include "laneway/config/druid/iso8601.h"
#include "laneway/config_file.h"

namespace laneway::cli {

void DescribedQuery::add_to(CLI::App& command) {
  command.option_defaults()->group("The query");
  const auto repeatable = [](CLI::Option* option) { return option->allow_extra_args(false); };

  command.add_option("--priority", priority_, "Higher goes first");
  command.add_option("--lane", lane_, "The lane that it names");
  command.add_option("--group", group_, "The group that it names");
  command.add_option("--cost", cost_, "The planner's estimate");
  command.add_option("--slots", slots_, "How many slots it takes");
  add_parsed_option(command, "--memory", memory_, parse_size_argument, "Such as 2GiB");
  command.add_flag("--bypass", bypass_, "It skips admission");

  command.add_option("--user", user_, "Who runs it");
  command.add_option("--original-user", original_user_, "By default, the user");
  command.add_option("--authenticated-user", authenticated_user_, "By default, the user");
  repeatable(command.add_option("--user-group", user_groups_, "One of the user's groups"));
  command.add_option("--source", source_, "The client program");
  repeatable(command.add_option("--tag", tags_, "One of the client's tags"));
  command.add_option("--query-type", query_type_, "Such as SELECT, or Druid's timeseries or sql");
  command.add_option("--text", text_, "Its SQL");
  add_parsed_option(command, "--estimated-run-time", estimated_run_time_, parse_duration_argument,
                    "Such as 5m");
  add_parsed_option(command, "--estimated-cpu-time", estimated_cpu_time_, parse_duration_argument,
                    "Such as 1h");
  add_parsed_option(command, "--estimated-memory", estimated_memory_, parse_size_argument,
                    "By default, its memory");

  repeatable(command.add_option_function<std::vector<std::string>>(
      "--interval",
      [this](const std::vector<std::string>& texts) {
        for (const std::string& text : texts) {
          intervals_.push_back(value_or_usage_error("--interval", druid::parse_interval(text)));
        }
      },
      "A time range that it reads, such as 2024-01-01/P1M"));
  command.add_option("--segment-count", segment_count_, "How many segments it reads");
  add_parsed_option(command, "--segment-range", segment_range_, parse_duration_argument,
                    "The time that they cover, such as 30d");
  command.add_option("--data-source", data_source_, "Druid's data source");
  command.add_option("--broker-service", broker_service_, "Druid's brokerService");
  command.add_option("--druid-query", request_file_, "A file with a Druid query, as JSON");
}

absl::Status DescribedQuery::read_request() {
  LANEWAY_ASSIGN_OR_RETURN(const ConfigText file, read_config_text(request_file_));
  absl::StatusOr<druid::Request> request = druid::read_request(file.text);
  if (!request.ok()) {
    // The message's place starts with "request", in place of a file's name.
    const std::string_view message = detail::message_of(request.status());
    return absl::InvalidArgumentError(
        fmt::format("{}{}", file.name, message.substr(message.find(':'))));
  }
  request_ = *std::move(request);
  return absl::OkStatus();
}

absl::StatusOr<Query> DescribedQuery::build(const druid::ContextPolicy& policy) {
  if (!request_file_.empty()) LANEWAY_RETURN_IF_ERROR(read_request());
  if (priority_) request_.context.priority = priority_;
  if (lane_) request_.context.lane = lane_;
  if (query_type_) request_.type = *query_type_;
  if (data_source_) request_.data_source = *data_source_;
  if (broker_service_) request_.context.broker_service = *broker_service_;
  if (!intervals_.empty()) request_.intervals = merge_intervals(intervals_);
  user_group_views_.assign(user_groups_.begin(), user_groups_.end());
  tag_views_.assign(tags_.begin(), tags_.end());

  LANEWAY_ASSIGN_OR_RETURN(Query query, druid::to_query(request_, policy));
  query.group = group_;
  query.user = user_;
  query.cost = cost_;
  query.slots = slots_;
  query.bypass = bypass_;
  query.memory = memory_;
  query.original_user = original_user_;
  query.authenticated_user = authenticated_user_;
  query.user_groups = user_group_views_;
  query.source = source_;
  query.tags = tag_views_;
  query.segment_count = segment_count_;
  query.segment_range = segment_range_;
  query.text = text_;
  query.estimated_run_time = estimated_run_time_;
  query.estimated_cpu_time = estimated_cpu_time_;
  query.estimated_memory = estimated_memory_;
  return query;
}

}  // namespace laneway::cli
