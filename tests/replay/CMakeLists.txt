laneway_require(nlohmann_json::nlohmann_json nlohmann_json)

laneway_add_test(replay
  SOURCES
    command_test.cc
    contention_test.cc
    decision_log_test.cc
    formats_test.cc
    governing_test.cc
    queries_test.cc
    recommend_test.cc
    simulation_test.cc
    trace_test.cc
  LIBRARIES laneway_cli nlohmann_json::nlohmann_json)
