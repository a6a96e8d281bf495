# The PostgreSQL extension. It is installed only on request, since pg_config's folders lie outside
# the prefix: cmake --install BUILD --component postgres
add_library(laneway_postgres MODULE
  backend/admission.cc
  backend/giving_way.cc
  backend/hooks.cc
  backend/identity.cc
  backend/own_desk.cc
  backend/statement.cc
  backend/views.cc
  module.cc
  office.cc
  settings.cc
  worker/account.cc
  worker/caller.cc
  worker/configuration.cc
  worker/deadlocks.cc
  worker/decisions.cc
  worker/lender.cc
  worker/process.cc
  worker/reports.cc
  worker/widths.cc
  worker/worker.cc)
laneway_compile_options(laneway_postgres)
# PostgreSQL's nodes are cast to each other.
target_compile_options(laneway_postgres PRIVATE -fno-strict-aliasing)
target_include_directories(laneway_postgres PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(laneway_postgres SYSTEM PRIVATE ${PostgresServer_INCLUDE_DIRS} compat)
target_link_libraries(laneway_postgres
  PRIVATE laneway::config absl::flat_hash_map absl::function_ref absl::strings)
# Extensions are loaded into one namespace, and another may have its own Laneway.
target_link_options(laneway_postgres PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(laneway_postgres PROPERTIES
  PREFIX "" OUTPUT_NAME laneway CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS laneway_postgres
  LIBRARY DESTINATION ${PostgresServer_PKGLIBDIR} COMPONENT postgres EXCLUDE_FROM_ALL)
install(FILES laneway.control laneway--1.sql
  DESTINATION ${PostgresServer_SHAREDIR}/extension COMPONENT postgres EXCLUDE_FROM_ALL)
