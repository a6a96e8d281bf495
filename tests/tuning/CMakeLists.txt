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
