include(${PROJECT_SOURCE_DIR}/cmake/compile_test.cmake)
laneway_require(nlohmann_json::nlohmann_json nlohmann_json 3.10)

# pages/ has the code in the docs of version 0.1.0, and configs/ has files as its
# `laneway check --json` wrote them. Neither may be edited. Its board is in tests/cluster/files/.
file(GLOB pages ${CMAKE_CURRENT_SOURCE_DIR}/pages/*.md)
laneway_extract_cpp(programs ${pages})
set(quick_start ${CMAKE_CURRENT_BINARY_DIR}/generated/README.cc)
list(REMOVE_ITEM programs ${quick_start})
laneway_add_test(released
  SOURCES configs_test.cc programs_test.cc ${programs}
  LIBRARIES laneway::config laneway::zookeeper laneway_test_rig nlohmann_json::nlohmann_json)

laneway_add_program(released_quick_start SOURCES ${quick_start} LIBRARIES laneway::laneway)
add_test(NAME released_quick_start COMMAND released_quick_start)
set_tests_properties(released_quick_start PROPERTIES
  PASS_REGULAR_EXPRESSION "report 1: running\nreport 2: 429 [^\n]*\nlookup: running")
