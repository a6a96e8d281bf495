#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "config/doris/sums.h"
#include "config/sql/report.h"
#include "config/sql/statement.h"
#include "laneway/config.h"
#include "laneway/config/doris.h"

namespace laneway::detail {

inline constexpr std::string_view default_group_property = "default_workload_group";
inline constexpr std::string_view compute_group_tag = "tag.compute_group_name";
inline constexpr std::array<std::string_view, 2> replica_property_names = {"replication_allocation",
                                                                           "replication_num"};

/// The key that a statement names.
DorisGroupKey group_key(const GroupStatement& statement);

/// Runs Doris's statements on a catalog, each in time that does not grow with the catalog's size
/// beyond a look-up. Nothing else may change the catalog meanwhile, and an error leaves both the
/// catalog and the editor fit only to be thrown away.
class DorisEditor {
 public:
  /// The groups of `base` can be referred to, but not changed.
  DorisEditor(DorisCatalog& catalog, const Config& base, Notes& notes);

  absl::Status run(const GroupStatement& statement);
  absl::Status run(const PolicyStatement& statement);
  absl::Status run(const TableStatement& statement);
  absl::StatusOr<SqlHandling> run(const BackendStatement& statement);
  DorisGlobals& globals() { return catalog_.globals; }
  /// An empty `group` takes the user's default away.
  absl::Status set_default_group(const std::string& user, const SqlText& group);

 private:
  using Groups = decltype(DorisCatalog::groups);
  /// For each group's name, the users or the policies that refer to it.
  using Referrers = absl::flat_hash_map<std::string, std::set<std::string>>;

  absl::Status create_group(const GroupStatement& statement, const DorisGroupKey& key);
  absl::Status alter_group(const GroupStatement& statement, const DorisGroupKey& key);
  absl::Status drop_group(const GroupStatement& statement, const DorisGroupKey& key);
  absl::Status count_in(const Groups::value_type& group, Place place);
  absl::Status create_policy(const PolicyStatement& statement);
  absl::Status change_policy(const PolicyStatement& statement, DorisPolicy& policy);
  /// The name without its padding, if it is empty or a group's.
  [[nodiscard]] absl::StatusOr<std::string> known_group(const SqlText& group) const;
  /// Fails if the statement at `place` has made the catalog too large.
  [[nodiscard]] absl::Status check_size(Place place) const;
  [[nodiscard]] absl::Status no_such_group(const DorisGroupKey& key, Place place) const;

  DorisCatalog& catalog_;
  Notes& notes_;
  absl::flat_hash_set<std::string> host_groups_;
  GroupSums sums_;
  Referrers users_;
  Referrers policies_;
};

}  // namespace laneway::detail
