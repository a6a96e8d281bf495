include(${PROJECT_SOURCE_DIR}/cmake/tool_test.cmake)

# The tests leave their screenshots in this folder of the build.
laneway_add_program(browser_test
  SOURCES browser.cc live_page_test.cc ../cluster/testbed/process.cc
  LIBRARIES laneway_sql_server laneway_test_main)
target_include_directories(browser_test PRIVATE ../cluster)
target_compile_definitions(browser_test PRIVATE LANEWAY_SQL_SERVER="$<TARGET_FILE:sql_server>")
add_dependencies(browser_test sql_server)
laneway_add_tool_test(browser browser_test chromium chromium-browser)

if(TARGET laneway_command)
  target_sources(browser_test PRIVATE report_test.cc)
  target_compile_definitions(browser_test PRIVATE LANEWAY_COMMAND="$<TARGET_FILE:laneway_command>")
  add_dependencies(browser_test laneway_command)
endif()
