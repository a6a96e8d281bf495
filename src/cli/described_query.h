#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/subcommand.h"
#include "laneway/config/druid/request.h"
#include "laneway/query.h"

namespace laneway::cli {

/// A query as the command line describes it, with the text that a `Query` only points to. Parsing
/// writes to this object, so it must stay where it is.
class DescribedQuery {
 public:
  void add_to(CLI::App& command);

  /// The query, which points into this object and `policy`. A flag overrides `--druid-query`, which
  /// overrides `policy`.
  absl::StatusOr<Query> build(const druid::ContextPolicy& policy);

  /// What Druid's router would see. Set by `build`.
  [[nodiscard]] const druid::Request& request() const { return request_; }

 private:
  absl::Status read_request();

  std::string request_file_;
  std::optional<int> priority_;
  std::optional<std::string> lane_;
  std::optional<std::string> query_type_;
  std::optional<std::string> data_source_;
  std::optional<std::string> broker_service_;
  std::vector<Interval> intervals_;
  druid::Request request_;

  std::string group_;
  std::string user_;
  std::string original_user_;
  std::string authenticated_user_;
  std::string source_;
  std::string text_;
  std::vector<std::string> user_groups_;
  std::vector<std::string> tags_;
  std::vector<std::string_view> user_group_views_;
  std::vector<std::string_view> tag_views_;

  double cost_ = 0;
  int slots_ = 1;
  Bytes memory_;
  bool bypass_ = false;
  std::int64_t segment_count_ = 0;
  absl::Duration segment_range_;
  absl::Duration estimated_run_time_;
  absl::Duration estimated_cpu_time_;
  Bytes estimated_memory_;
};

}  // namespace laneway::cli
