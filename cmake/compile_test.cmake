include_guard()

# laneway_add_compile_test(<name> <source>...) adds a test that passes if each source compiles by
# itself against the public headers. Only the test builds its target, laneway_<name>.
function(laneway_add_compile_test name)
  set(target laneway_${name})
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  laneway_compile_options(${target})
  target_link_libraries(${target} PRIVATE laneway::laneway)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target ${target})
  set_tests_properties(${name} PROPERTIES LABELS compile RESOURCE_LOCK build_tree)
endfunction()

# Sets <result> to a source for each Markdown page, made of its cpp blocks.
function(laneway_extract_cpp result)
  set(extractor ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/extract_cpp.cmake)
  set(sources)
  foreach(page IN LISTS ARGN)
    cmake_path(GET page STEM name)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/generated/${name}.cc)
    add_custom_command(OUTPUT ${source}
      COMMAND ${CMAKE_COMMAND} -D PAGE=${page} -D SOURCE=${source} -P ${extractor}
      DEPENDS ${page} ${extractor}
      VERBATIM)
    list(APPEND sources ${source})
  endforeach()
  # An excerpt may name a value only to show its type.
  set_source_files_properties(${sources} PROPERTIES
    COMPILE_OPTIONS "-Wno-unused;-Wno-unused-parameter" SKIP_UNITY_BUILD_INCLUSION ON)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
