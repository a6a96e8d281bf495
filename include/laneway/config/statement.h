#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "laneway/config/drill.h"
#include "laneway/config/note.h"

namespace laneway {

/// What a connection's own SET statements have changed. Assign `{}` to reset it.
struct SqlSession {
  /// Empty for the user's default.
  std::string workload_group{};
  bool bypass_workload_group = false;
  std::optional<int> query_slot_count{};
  DrillOverrides drill{};

  friend bool operator==(const SqlSession&, const SqlSession&) = default;
};

/// One client's state, which the host keeps with its connection and uses from one thread at a time.
struct SqlConnection {
  std::string user{};
  /// Lets it change what everyone shares, and get around the queues.
  bool administrator = false;
  SqlSession session{};
};

/// What the host has left to do with a statement.
enum class SqlHandling : std::uint8_t {
  not_mine,  ///< Everything: it is not about admission.
  done,      ///< Nothing but reply.
  shared,    ///< Run it too. Laneway took only its part, such as a new table's replica allocation.
};

struct SqlResult {
  SqlHandling handling = SqlHandling::not_mine;
  /// Empty unless the statement is a question, such as SHOW WORKLOAD GROUPS.
  std::vector<std::string> columns{};
  std::vector<std::vector<std::string>> rows{};
  /// For the client's warnings.
  std::vector<Note> notes{};
};

/// Why a statement failed.
enum class SqlFault : std::uint8_t {
  syntax,
  unknown_name,  ///< Of an option, a variable or a property.
  invalid_value,
  permission,    ///< It needs an administrator, or another scope.
  sum_exceeded,  ///< Groups would be promised more than 100% between them.
  already_exists,
  not_found,
  protected_group,   ///< `normal`, or a group of the host's own config.
  in_use,            ///< The group is a user's default, or a policy is bound to it.
  missing_location,  ///< A backend's tags have no `tag.location`.
};

/// The fault behind an error from a statement, live or in a file. Unset for any other status.
std::optional<SqlFault> sql_fault(const absl::Status& status);

}  // namespace laneway
