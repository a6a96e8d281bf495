include(${PROJECT_SOURCE_DIR}/cmake/compile_test.cmake)

# Pages are globbed, so that a new one cannot be missed.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
laneway_extract_cpp(sources ${pages})
laneway_add_compile_test(docs ${sources})
