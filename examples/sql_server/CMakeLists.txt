# HttpServer extends the library through a protected member whose signature changes in 0.18.
find_package(PkgConfig)
pkg_check_modules(httplib IMPORTED_TARGET cpp-httplib>=0.11.4 cpp-httplib<0.18)
if(NOT httplib_FOUND OR NOT LANEWAY_BUILD_CONFIG)
  message(WARNING "Leaving out sql_server: it needs laneway::config and cpp-httplib 0.11.4 to 0.17")
  return()
endif()
laneway_require(absl::strings absl)
laneway_require(nlohmann_json::nlohmann_json nlohmann_json)

file(READ page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
configure_file(page.h.in generated/sql_server/page.h @ONLY)

add_library(laneway_sql_server STATIC
  http_server.cc
  messages.cc
  result_writer.cc
  sql_server.cc
  statement.cc)
laneway_compile_options(laneway_sql_server)
target_include_directories(laneway_sql_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(laneway_sql_server PUBLIC
  laneway::config laneway_example_workload absl::cleanup absl::strings nlohmann_json::nlohmann_json
  PkgConfig::httplib)

laneway_add_program(sql_server SOURCES main.cc LIBRARIES laneway_sql_server absl::flags_parse)
add_library(laneway_load_client STATIC load_client.cc ../overload_demo/report.cc)
laneway_compile_options(laneway_load_client)
target_link_libraries(laneway_load_client PUBLIC laneway_sql_server)
laneway_add_program(sql_server_load SOURCES load.cc LIBRARIES laneway_load_client)
if(TARGET laneway_replay)
  laneway_add_program(sql_server_predict
    SOURCES predict.cc LIBRARIES laneway_load_client laneway_replay)
endif()

if(LANEWAY_BUILD_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/sql_server ${PROJECT_BINARY_DIR}/tests/sql_server)
endif()
