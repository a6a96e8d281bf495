#pragma once

// The scheduler, laneway::laneway. In the order to read them:
//
//   query_scheduler.h                   What a host calls
//   query.h, slot.h, rejection.h        What it asks, and the two answers
//   status.h                            A refusal as a status, or as text
//   config.h, limit.h                   The total, lanes and groups, and their bounds
//   strategies.h, selector.h, rule.h    Where a query goes, and what stops it
//   options.h, clock.h, observer.h      How it fits into its host
//   waiter.h, loan.h                    For hosts that do not block, or have several processes
//   snapshot.h, listing.h               What an operator sees
//
// The same library has coroutine.h, metrics.h, manual_clock.h and coordinator.h, which this leaves
// out. What is under config/ needs laneway::config, and any other header names its library.

#include "laneway/config.h"
#include "laneway/query_scheduler.h"
#include "laneway/status.h"

#ifdef LANEWAY_HEADER_ONLY
#include "laneway/detail/definitions.h"
#endif
