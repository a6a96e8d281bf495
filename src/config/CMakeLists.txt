laneway_require(nlohmann_json::nlohmann_json nlohmann_json 3.10)
laneway_require(PCRE2::8BIT PCRE2)

laneway_add_library(laneway_config config
  admin/admin.cc
  admin/interpreter.cc
  admin/script.cc
  admin/state.cc
  admin/vocabulary.cc
  dialect.cc
  doris/editor.cc
  doris/editor_cluster.cc
  doris/editor_policies.cc
  doris/groups.cc
  doris/placement.cc
  doris/policies.cc
  doris/properties.cc
  doris/review.cc
  doris/session.cc
  doris/show.cc
  doris/sums.cc
  drill/options.cc
  drill/queues.cc
  drill/review.cc
  drill/session.cc
  effective_limits.cc
  json.cc
  json_merge.cc
  json_parser.cc
  lint_limits.cc
  lint_rules.cc
  lint_selectors.cc
  load.cc
  message.cc
  native/reader.cc
  native/writer.cc
  note.cc
  notes.cc
  quantity.cc
  regex/compiler.cc
  regex/java_syntax.cc
  regex/matcher.cc
  regex/native_syntax.cc
  review.cc
  source.cc
  sql/client_session.cc
  sql/lexer.cc
  sql/parser.cc
  sql/reader.cc
  sql/report.cc
  trino/resource_groups.cc
  trino/usage_limits.cc
  ../decision_log/decision_log.cc
  ../decision_log/entry.cc
  ../metrics/json.cc)
target_link_libraries(laneway_config
  PUBLIC laneway::laneway
  PRIVATE absl::cord absl::flat_hash_map absl::flat_hash_set absl::strings PCRE2::8BIT Threads::Threads
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_subdirectory(druid)
