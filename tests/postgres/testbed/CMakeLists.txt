laneway_require(fmt::fmt fmt)
find_package(PostgreSQL QUIET)
if(NOT PostgreSQL_FOUND OR NOT EXISTS ${PostgresServer_BINDIR}/initdb)
  message(WARNING "The extension's tests and demo need libpq and ${PostgresServer_BINDIR}/initdb.")
  return()
endif()

add_library(laneway_postgres_testbed STATIC
  cluster.cc installation.cc session.cc ../../cluster/testbed/process.cc)
laneway_compile_options(laneway_postgres_testbed)
add_dependencies(laneway_postgres_testbed laneway_postgres)
target_compile_definitions(laneway_postgres_testbed PRIVATE
  SERVER_VERSION=${PostgresServer_VERSION}
  BINDIR="${PostgresServer_BINDIR}"
  PKGLIBDIR="${PostgresServer_PKGLIBDIR}"
  SHAREDIR="${PostgresServer_SHAREDIR}"
  CMAKE_PROGRAM="${CMAKE_COMMAND}"
  INSTALL_SCRIPT="${PROJECT_BINARY_DIR}/src/postgres/cmake_install.cmake")
target_include_directories(laneway_postgres_testbed PUBLIC .. ../../cluster)
target_link_libraries(laneway_postgres_testbed PUBLIC fmt::fmt PostgreSQL::PostgreSQL)
