laneway_add_test(postgres
  SOURCES
    access_test.cc configs_test.cc endings_test.cc fixture.cc loans_test.cc locks_test.cc
    restarts_test.cc rules_test.cc soak_test.cc statements_test.cc
  LIBRARIES laneway_postgres_testbed
  LABELS postgres)
