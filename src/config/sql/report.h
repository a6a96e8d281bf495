#pragma once

#include <string_view>

#include "config/notes.h"
#include "config/source.h"
#include "laneway/config/statement.h"

namespace laneway::detail {

/// "file:line:column: cause", under the fault's status code and with the fault attached.
absl::Status sql_error(SqlFault fault, Place place, std::string_view cause);

/// The `SqlFault::invalid_value` error `<subject> must be <wanted>, not "text"`.
absl::Status wrong_value(Place place, std::string_view subject, std::string_view wanted,
                         std::string_view text);

/// For something that only StarRocks has. It grew out of Doris, so its files look alike.
absl::Status starrocks_error(Place place, std::string_view what);

}  // namespace laneway::detail
