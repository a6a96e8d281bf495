#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "config/doris/editor.h"
#include "config/sql/caller.h"
#include "config/sql/statement.h"
#include "laneway/config/sql_state.h"

namespace laneway::detail {

/// Runs statements, from a file or a connection, on a copy of `state` that it makes at the first
/// change. After an error, both that copy and the caller's session are to be thrown away.
class SqlInterpreter {
 public:
  SqlInterpreter(const SqlState& state, SqlCaller caller) : original_(state), caller_(caller) {}
  SqlInterpreter(const SqlInterpreter&) = delete;
  SqlInterpreter& operator=(const SqlInterpreter&) = delete;

  /// SHOW WORKLOAD GROUPS is done but has no rows, since those need a scheduler.
  absl::StatusOr<SqlResult> run(const SqlStatement& statement, Place start);

  /// Unset if nothing that is shared has changed.
  std::optional<SqlState> take_changed_state() && { return std::move(changed_); }

 private:
  [[nodiscard]] const SqlState& state() const { return changed_ ? *changed_ : original_; }
  SqlState& change();
  DorisEditor& doris();

  absl::StatusOr<SqlHandling> apply(const ForeignStatement& statement);
  absl::StatusOr<SqlHandling> apply(const SetStatement& statement);
  absl::StatusOr<SqlHandling> apply(const ResetAllStatement& statement);
  absl::StatusOr<SqlHandling> apply(const GroupStatement& statement);
  absl::StatusOr<SqlHandling> apply(const PolicyStatement& statement);
  absl::StatusOr<SqlHandling> apply(const TableStatement& statement);
  absl::StatusOr<SqlHandling> apply(const UserStatement& statement);
  absl::StatusOr<SqlHandling> apply(const BackendStatement& statement);
  absl::StatusOr<SqlHandling> apply(const ShowGroupsStatement& statement);
  absl::StatusOr<SqlHandling> apply(const ShowPoliciesStatement& statement);

  absl::Status apply_drill(const Setting& setting);
  absl::Status apply_doris(const Setting& setting);
  void answer(const Setting& setting, std::string value);

  const SqlState& original_;
  SqlCaller caller_;
  std::optional<SqlState> changed_;
  std::optional<DorisEditor> doris_;

  // Of the statement being run.
  Place start_;
  SqlResult result_;
};

}  // namespace laneway::detail
