laneway_require(CLI11::CLI11 CLI11 2.1)

laneway_add_program(postgres_demo
  SOURCES demos.cc main.cc overhead.cc overload.cc pgbench.cc pooler.cc
  LIBRARIES laneway_postgres_testbed CLI11::CLI11)
if(LANEWAY_BUILD_TESTS)
  add_test(NAME postgres_demo COMMAND postgres_demo --seconds 1 --scale 1 --report-clients 4)
  set_tests_properties(postgres_demo PROPERTIES
    LABELS postgres TIMEOUT 600 PASS_REGULAR_EXPRESSION "\nLaneway[^\n]* [1-9][0-9]*\n")
endif()
