#pragma once

#include "absl/functional/function_ref.h"
#include "postgres/office.h"

// This backend's end of its line to the worker.
namespace laneway::postgres {

/// The first call takes the desk over, until the process exits.
Desk& own_desk();

inline void flag_own_desk() { office->flag(number_of(MyProc)); }
inline void ring_own_desk() { office->ring(number_of(MyProc)); }

/// Ends the session if its client has gone.
void check_client();

/// Waits until `is_done`, which is called under the desk's lock. Returns false instead if the
/// worker has given no sign of life for five seconds. It raises an error on a cancel, a timeout, a
/// termination or the loss of the client.
bool await_worker(absl::FunctionRef<bool(Desk&)> is_done);

}  // namespace laneway::postgres
