laneway_require(absl::strings absl)
laneway_require(benchmark::benchmark benchmark)
find_path(CONCURRENTQUEUE_INCLUDE_DIR lightweightsemaphore.h REQUIRED
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel)

laneway_add_program(laneway_bench
  SOURCES
    busy_scheduler.cc
    full_queries.cc
    harness/open_loop.cc
    harness/ratio_reporter.cc
    harness/timing.cc
    harness/turns.cc
    main.cc
    topics/blocking.cc
    topics/callbacks.cc
    topics/checkpoint.cc
    topics/full.cc
    topics/memory_waiters.cc
    topics/plain.cc
    topics/pool.cc
    topics/recovery.cc
    topics/refusal.cc
    topics/stalls.cc
  LIBRARIES
    laneway::laneway absl::flat_hash_map absl::flat_hash_set absl::strings benchmark::benchmark)
target_include_directories(laneway_bench PRIVATE .)
target_include_directories(laneway_bench SYSTEM PRIVATE ${CONCURRENTQUEUE_INCLUDE_DIR})

if(TARGET laneway_replay)
  laneway_add_program(laneway_sweep
    SOURCES
      harness/timing.cc
      sweep/admission.cc
      sweep/calls.cc
      sweep/control.cc
      sweep/dialects.cc
      sweep/holding.cc
      sweep/main.cc
      sweep/queues.cc
      sweep/replay.cc
      sweep/routing.cc
    LIBRARIES laneway::config laneway_replay benchmark::benchmark)
  target_include_directories(laneway_sweep PRIVATE .)
endif()

if(LANEWAY_BUILD_ZOOKEEPER)
  target_sources(laneway_bench PRIVATE topics/cluster.cc)
  target_compile_definitions(laneway_bench PRIVATE LANEWAY_BENCH_CLUSTER)
  target_link_libraries(laneway_bench PRIVATE laneway_cluster_testbed ZooKeeper::zookeeper_mt)
  laneway_add_program(cluster_load SOURCES cluster_load.cc LIBRARIES laneway_cluster_testbed)
  laneway_add_program(cluster_waits SOURCES cluster_waits.cc LIBRARIES laneway_cluster_testbed)
endif()
