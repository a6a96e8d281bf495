# HttpServer extends the library through a protected member whose signature changes in 0.18.
find_package(PkgConfig)
pkg_check_modules(httplib IMPORTED_TARGET cpp-httplib>=0.11.4 cpp-httplib<0.18)
if(NOT httplib_FOUND OR NOT LANEWAY_BUILD_CONFIG)
  message(WARNING "Leaving out sql_server: it needs laneway::config and cpp-httplib 0.11.4 to 0.17")
  return()
endif()
laneway_require(absl::strings absl)
laneway_require(nlohmann_json::nlohmann_json nlohmann_json)

function(embed_page_file file path type)
  file(READ page/${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
  set(page_files "${page_files}{\"${path}\", \"${type}\", R\"page(${text})page\"},\n" PARENT_SCOPE)
endfunction()
embed_page_file(page.html / text/html)
embed_page_file(page.css /page.css text/css)
foreach(module actions dom history limits lists page words)
  embed_page_file(${module}.js /${module}.js text/javascript)
endforeach()
configure_file(page.h.in generated/sql_server/page.h @ONLY)

add_library(laneway_sql_server STATIC
  history.cc
  http_server.cc
  messages.cc
  overview.cc
  result_writer.cc
  slow_functions.cc
  sql_server.cc
  statement.cc
  work_meter.cc)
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
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/browser ${PROJECT_BINARY_DIR}/tests/browser)
endif()
