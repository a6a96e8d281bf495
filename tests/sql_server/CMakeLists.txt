laneway_add_test(sql_server
  SOURCES history_test.cc overload_test.cc requests_test.cc rules_test.cc stopping_test.cc
  LIBRARIES laneway_sql_server)
