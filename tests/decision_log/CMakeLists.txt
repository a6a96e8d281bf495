laneway_require(nlohmann_json::nlohmann_json nlohmann_json)

laneway_add_test(decision_log
  SOURCES decision_log_test.cc
  LIBRARIES laneway::config nlohmann_json::nlohmann_json
  LABELS threads)
