#include "postgres/backend/hooks.h"
#include "postgres/office.h"
#include "postgres/server.h"
#include "postgres/settings.h"
#include "postgres/worker/process.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init() {
  using namespace laneway::postgres;
  // Loaded later, it has only its functions, which say what is missing.
  if (!process_shared_preload_libraries_in_progress) return;
  define_settings();
  EnableQueryId();
  Office::reserve();
  install_hooks();
  register_worker();
}
}
// NOLINTEND(readability-identifier-naming)
