include(${PROJECT_SOURCE_DIR}/cmake/compile_test.cmake)

# Each public header is compiled alone. They are globbed, so that a new one cannot be missed.
set(include_dir ${PROJECT_SOURCE_DIR}/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${include_dir} ${include_dir}/*.h)
list(FILTER headers EXCLUDE REGEX "/detail/")
set(sources)
foreach(header IN LISTS headers)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/generated/${header}.cc)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n")
  list(APPEND sources ${source})
endforeach()
laneway_add_compile_test(headers ${sources})

# A host of the scheduler alone must not meet the declarations of the other libraries.
add_test(NAME scheduler_headers_stand_alone
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -I . -MM -MG -DLANEWAY_HEADER_ONLY -x c++
    laneway/laneway.h laneway/coroutine.h laneway/metrics.h laneway/manual_clock.h
  WORKING_DIRECTORY ${include_dir})
set_tests_properties(scheduler_headers_stand_alone PROPERTIES
  FAIL_REGULAR_EXPRESSION "laneway/(config[/_]|regex|zookeeper)" LABELS compile)

# Hosts keep a Slot in their query context, so its header must stay light.
add_test(NAME slot_header_is_light
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -I . -M -x c++ laneway/slot.h
  WORKING_DIRECTORY ${include_dir})
set_tests_properties(slot_header_is_light PROPERTIES
  FAIL_REGULAR_EXPRESSION "/(absl|fmt)/" LABELS compile)
