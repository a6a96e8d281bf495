#pragma once

// PostgreSQL's headers, and what differs between its versions 15 to 18.
//
// An error there is a longjmp. In a backend, no object with a destructor may be alive across a call
// that can raise one. The worker turns errors into exits, so its code is ordinary C++.

// NOLINTBEGIN(readability-identifier-naming)
#define PGDLLEXPORT __attribute__((visibility("default")))

extern "C" {
#include <postgres.h>
// The rest need that one first.
#include <access/htup_details.h>
#include <access/parallel.h>
#include <access/xact.h>
#include <catalog/pg_auth_members.h>
#include <catalog/pg_authid.h>
#include <commands/dbcommands.h>
#include <executor/executor.h>
#include <fmgr.h>
#include <funcapi.h>
#include <mb/pg_wchar.h>
#include <miscadmin.h>
#include <nodes/nodeFuncs.h>
#include <pgstat.h>
#include <postmaster/bgworker.h>
#include <postmaster/interrupt.h>
#include <postmaster/postmaster.h>
#include <storage/ipc.h>
#include <storage/latch.h>
#include <storage/lwlock.h>
#include <storage/pmsignal.h>
#include <storage/proc.h>
#include <storage/shmem.h>
#include <tcop/utility.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/catcache.h>
#include <utils/guc.h>
#include <utils/inval.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/syscache.h>
#if PG_VERSION_NUM >= 160000
#include <nodes/queryjumble.h>
#else
#include <utils/queryjumble.h>
#endif

// From <libpq/libpq.h>, which needs the headers of OpenSSL and Kerberos.
bool pq_check_connection();
}
// NOLINTEND(readability-identifier-naming)

// These macros would break the C++ headers that follow.
#undef Max
#undef Min
#undef fprintf
#undef printf
#undef qsort
#undef snprintf
#undef sprintf
#undef strerror
#undef vfprintf
#undef vprintf
#undef vsnprintf
#undef vsprintf
#undef gettext
#undef dgettext
#undef ngettext
#undef dngettext

namespace laneway::postgres {

/// Below `MaxBackends` for a client's backend.
inline int number_of(const PGPROC* process) {
  return static_cast<int>(process - ProcGlobal->allProcs);
}

/// The connections that `max_connections` leaves for ordinary roles.
inline int ordinary_connections() {
#if PG_VERSION_NUM >= 160000
  return MaxConnections - SuperuserReservedConnections - ReservedConnections;
#else
  return MaxConnections - ReservedBackends;
#endif
}

inline bool for_each_child(PlanState* node, bool (*visit)(PlanState*, void*), void* context) {
#if PG_VERSION_NUM >= 160000
  return planstate_tree_walker(node, visit, context);
#else
  return planstate_tree_walker(
      node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(visit)), context);
#endif
}

}  // namespace laneway::postgres
