varve_test_suite(engine
  SOURCES
    matcher_test.cpp
    model_test.cpp
    planner_test.cpp
    recovery_test.cpp
    test_database.cpp
    write_test.cpp
  LIBRARIES varve_engine PkgConfig::re2)
