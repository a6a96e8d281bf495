laneway_require(CLI11::CLI11 CLI11 2.1)
laneway_require(nlohmann_json::nlohmann_json nlohmann_json)

# Everything but main(), so that tests can run the command in their own process.
add_library(laneway_cli STATIC
  check.cc
  command.cc
  config_arguments.cc
  described_query.cc
  explain.cc
  reasons.cc
  recommend.cc
  replay/chart.cc
  replay/json.cc
  replay/page.cc
  replay/page_charts.cc
  replay/replay.cc
  replay/tables.cc
  replay/text.cc
  report.cc
  trace_arguments.cc)
laneway_compile_options(laneway_cli)
target_compile_definitions(laneway_cli PRIVATE LANEWAY_VERSION="${PROJECT_VERSION}")
target_include_directories(laneway_cli PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(laneway_cli
  PUBLIC laneway::config laneway_replay
  PRIVATE absl::flat_hash_map absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json)
if(LANEWAY_BUILD_ZOOKEEPER)
  target_sources(laneway_cli PRIVATE cluster.cc)
  target_compile_definitions(laneway_cli PRIVATE LANEWAY_HAS_ZOOKEEPER)
  target_link_libraries(laneway_cli PRIVATE laneway::zookeeper)
endif()

laneway_add_program(laneway_command SOURCES main.cc LIBRARIES laneway_cli)
set_target_properties(laneway_command PROPERTIES OUTPUT_NAME laneway)
