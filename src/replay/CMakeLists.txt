laneway_require(libcsv::libcsv libcsv)
laneway_require(simdjson::simdjson simdjson)

add_library(laneway_replay STATIC
  caveats.cc
  governing.cc
  log/body.cc
  log/cells.cc
  log/columns.cc
  log/decimal_marks.cc
  log/estimates.cc
  log/formats.cc
  log/glob.cc
  log/header.cc
  log/layout.cc
  log/logged_load.cc
  log/remarks.cc
  log/row_filter.cc
  log/row_reader.cc
  log/timestamps.cc
  processors.cc
  quarters.cc
  queries.cc
  recommend/foresight.cc
  recommend/parts.cc
  recommend/plan.cc
  recommend/recommend.cc
  recommend/score.cc
  recommend/search.cc
  recommend/splits.cc
  simulation.cc
  sweep.cc
  syntax/csv_reader.cc
  syntax/json_reader.cc
  syntax/keys.cc
  syntax/line_reader.cc
  syntax/pair_reader.cc
  syntax/record_reader.cc
  syntax/tab_reader.cc
  tally.cc
  timeline.cc
  trace.cc)
laneway_compile_options(laneway_replay)
target_include_directories(laneway_replay PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(laneway_replay
  PUBLIC laneway::config absl::flat_hash_map absl::flat_hash_set absl::node_hash_map
  PRIVATE absl::strings libcsv::libcsv simdjson::simdjson)
