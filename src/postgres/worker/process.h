#pragma once

namespace laneway::postgres {

/// Has the postmaster run the worker, and start it again at once whenever it exits.
void register_worker();

}  // namespace laneway::postgres
