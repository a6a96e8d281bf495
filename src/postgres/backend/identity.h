#pragma once

#include <string_view>

#include "postgres/desk.h"

namespace laneway::postgres {

/// Whether this process's statements go past the scheduler.
bool is_exempt();

/// Brings `identity` up to date for a statement with this text, and sets `has_changed` if it was
/// not. It reads the catalogs only after they have changed, and may then raise an error.
void refresh(Identity& identity, std::string_view text, bool& has_changed);

/// Call once, while the library is being preloaded.
void watch_catalogs();

}  // namespace laneway::postgres
