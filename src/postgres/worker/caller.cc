#include "postgres/worker/caller.h"

#include <fmt/format.h>

#include "absl/strings/str_split.h"

namespace laneway::postgres {

void Caller::update(const Desk& desk) {
  if (version_ == desk.identity_version) return;
  version_ = desk.identity_version;
  identity_ = desk.identity;
  id_ = fmt::to_string(identity_.pid);
  database_tag_ = fmt::format("database:{}", identity_.database.view());
  tag_ = database_tag_;
  memberships_.clear();
  const std::string_view names = identity_.memberships.view();
  for (const absl::string_view name :
       absl::StrSplit(absl::string_view(names.data(), names.size()), '\0', absl::SkipEmpty())) {
    memberships_.emplace_back(name.data(), name.size());
  }
}

Query Caller::query_for(const Statement& statement) const {
  return {.priority = identity_.priority,
          .lane = identity_.lane.view(),
          .group = identity_.group.view(),
          .user = identity_.user.view(),
          .cost = statement.cost,
          .slots = statement.width,
          .id = id_,
          .fingerprint = statement.query_id,
          .user_groups = memberships_,
          .source = identity_.application.view(),
          .tags = {&tag_, 1},
          .query_type = GetCommandTagName(statement.command),
          .text = identity_.text.view()};
}

}  // namespace laneway::postgres
