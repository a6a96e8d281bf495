#pragma once

#include <fmt/format.h>

#include <string_view>

#include "config/sql/report.h"
#include "laneway/config/statement.h"

namespace laneway::detail {

/// Who is running statements, and where their notes go.
struct SqlCaller {
  SqlConnection& connection;
  Notes& notes;
  /// A file has no session that would outlast it, and nobody to answer.
  bool is_file = false;

  [[nodiscard]] absl::Status require_administrator(Place place, std::string_view action) const {
    if (connection.administrator) return absl::OkStatus();
    return sql_error(SqlFault::permission, place,
                     fmt::format("only an administrator may {}", action));
  }
};

}  // namespace laneway::detail
