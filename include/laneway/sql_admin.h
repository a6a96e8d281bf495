#pragma once

// Needs the library laneway::config.

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "laneway/config/sql_state.h"
#include "laneway/config/statement.h"
#include "laneway/config_file.h"
#include "laneway/query_scheduler.h"

namespace laneway {

struct SqlAdminOptions {
  /// For a host with no settings of its own: SET or RESET of any name that Laneway does not know is
  /// an error, where it would otherwise be `SqlHandling::not_mine`.
  bool refuse_unknown_settings = false;
  /// As `LoadOptions::has_coordinator`, for a scheduler whose config came from no statements.
  bool has_coordinator = false;
};

/// Runs Drill's and Doris's statements against a live scheduler, on top of the config it began
/// with.
///
/// Every member may be called from any thread, and from callbacks and observers. Changes run one at
/// a time. The scheduler must outlive this object, and be reconfigured only through it.
/// Changes are kept in memory, and only those to cluster-wide limits reach other processes.
class SqlAdmin {
 public:
  /// Builds on the scheduler's present config.
  explicit SqlAdmin(QueryScheduler& scheduler, SqlAdminOptions options = {});
  /// For a scheduler made from `loaded.config`. If that came from Drill or Doris statements, later
  /// ones carry on from them.
  SqlAdmin(QueryScheduler& scheduler, const LoadedConfig& loaded, SqlAdminOptions options = {});

  SqlAdmin(const SqlAdmin&) = delete;
  SqlAdmin& operator=(const SqlAdmin&) = delete;
  ~SqlAdmin();

  /// Runs one statement, if it is about admission; other SQL is turned away at its first words. A
  /// statement that fails changes nothing, and `sql_fault` tells why it failed.
  absl::StatusOr<SqlResult> execute(SqlConnection& connection, std::string_view sql);

  /// Applies the connection's user and settings to a query that the host has described, cost and
  /// all. The query then points into `connection`. This never waits for a change.
  void prepare(const SqlConnection& connection, Query& query) const;

  /// Swaps the config that the statements are laid over, and keeps what they have set.
  absl::Status rebase(Config base);
  /// Starts again from `loaded`, and forgets what statements have set for everyone.
  absl::Status reload(const LoadedConfig& loaded);

  /// The state as of now, which later statements leave untouched.
  [[nodiscard]] std::shared_ptr<const SqlState> state() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace laneway
