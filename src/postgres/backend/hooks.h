#pragma once

namespace laneway::postgres {

/// Has each top-level statement of a client hold a slot while it executes.
void install_hooks();

}  // namespace laneway::postgres
