laneway_require(absl::status absl)
laneway_require(fmt::fmt fmt)
laneway_require(Threads::Threads Threads)

set(api_needs absl::inlined_vector absl::status absl::statusor absl::time fmt::fmt)
set(detail_needs absl::algorithm_container absl::fixed_array absl::flat_hash_map absl::flat_hash_set
  absl::function_ref absl::strings Threads::Threads)

laneway_add_library(laneway laneway scheduler.cc)
target_link_libraries(laneway PUBLIC ${api_needs} PRIVATE ${detail_needs})

laneway_add_library(laneway_header_only header_only INTERFACE)
target_compile_definitions(laneway_header_only INTERFACE LANEWAY_HEADER_ONLY)
target_link_libraries(laneway_header_only INTERFACE ${api_needs} ${detail_needs})

if(LANEWAY_BUILD_ZOOKEEPER)
  add_subdirectory(cluster)
endif()
if(LANEWAY_BUILD_CONFIG)
  add_subdirectory(config)
  if(PostgresServer_FOUND AND LANEWAY_BUILD_POSTGRES)
    add_subdirectory(postgres)
  endif()
  if(LANEWAY_BUILD_COMMAND)
    add_subdirectory(cli)
    add_subdirectory(replay)
  endif()
endif()
