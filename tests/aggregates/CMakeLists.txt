varve_test_suite(aggregates
  SOURCES aging_test.cpp mix_test.cpp reading_test.cpp reuse_test.cpp
  LIBRARIES varve_test_rig)
