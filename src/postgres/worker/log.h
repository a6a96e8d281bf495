#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "postgres/server.h"

namespace laneway::postgres {

/// Writes a line to the server's log. `level` is below `ERROR`.
template <class... Arguments>
void log_line(int level, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const std::string line = fmt::format(format, std::forward<Arguments>(arguments)...);
  ereport(level, errmsg_internal("laneway: %s", line.c_str()));
}

}  // namespace laneway::postgres
