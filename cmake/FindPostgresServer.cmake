# Finds the headers and folders of the PostgreSQL server that pg_config names. PG_CONFIG, in the
# cache or else the environment, chooses another pg_config than the first on the path.
#
# Sets PostgresServer_VERSION, _INCLUDE_DIRS, _BINDIR, _PKGLIBDIR and _SHAREDIR.
set(PG_CONFIG "" CACHE STRING "The pg_config of the server to build the extension for")
find_program(pg_config NAMES ${PG_CONFIG} $ENV{PG_CONFIG} NO_CACHE)
if(NOT PG_CONFIG AND NOT DEFINED ENV{PG_CONFIG})
  find_program(pg_config pg_config NO_CACHE)
endif()

if(pg_config)
  foreach(key version includedir-server bindir pkglibdir sharedir)
    string(TOUPPER ${key} name)
    string(REPLACE - _ name ${name})
    execute_process(COMMAND ${pg_config} --${key}
      OUTPUT_VARIABLE PostgresServer_${name} OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endforeach()
  string(REGEX MATCH "[0-9]+" PostgresServer_VERSION "${PostgresServer_VERSION}")
  if(EXISTS ${PostgresServer_INCLUDEDIR_SERVER}/postgres.h)
    set(PostgresServer_INCLUDE_DIRS ${PostgresServer_INCLUDEDIR_SERVER})
  endif()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(PostgresServer
  REQUIRED_VARS PostgresServer_INCLUDE_DIRS pg_config
  VERSION_VAR PostgresServer_VERSION HANDLE_VERSION_RANGE)
