set(LANEWAY_ONLY_EXAMPLE "" CACHE STRING
  "The folder of the one example to build, so that the others' libraries are not needed")

function(laneway_add_example folder)
  if(NOT LANEWAY_ONLY_EXAMPLE OR LANEWAY_ONLY_EXAMPLE STREQUAL folder)
    add_subdirectory(${folder})
  endif()
endfunction()

laneway_add_program(quick_start SOURCES quick_start.cc LIBRARIES laneway::laneway)
if(LANEWAY_BUILD_TESTS)
  add_test(NAME quick_start COMMAND quick_start)
  set_tests_properties(quick_start PROPERTIES PASS_REGULAR_EXPRESSION
    "^report 1: running\nreport 2: 429 lane \"low\" is full[^\n]*\nlookup: running\n$")
endif()

if(NOT LANEWAY_ONLY_EXAMPLE MATCHES "^(cluster|postgres)$")
  add_subdirectory(workload)
endif()
laneway_add_example(asio_server)
laneway_add_example(overload_demo)
laneway_add_example(sql_server)
if(LANEWAY_BUILD_ZOOKEEPER AND LANEWAY_BUILD_CONFIG)
  laneway_add_example(cluster)
endif()
if(TARGET laneway_postgres_testbed)
  laneway_add_example(postgres)
endif()
