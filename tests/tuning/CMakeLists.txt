laneway_add_test(tuning
  SOURCES
    auto_limit_test.cc
    engine.cc
    learning_test.cc
    memory_test.cc
    mixes_test.cc
    safety_test.cc
    saving_test.cc
    sleepers_test.cc
  LIBRARIES laneway_test_rig)

foreach(processors 1 16)
  add_test(NAME tuning_on_${processors} COMMAND tuning_test [sizes])
  set_tests_properties(tuning_on_${processors} PROPERTIES
    ENVIRONMENT LANEWAY_PROCESSORS=${processors} LABELS model TIMEOUT 600)
endforeach()
