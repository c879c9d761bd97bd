varve_test_suite(retention
  SOURCES
    crash_test.cpp
    delete_test.cpp
    expiry_test.cpp
    long_window_test.cpp
    memory_disk.cpp
    rig.cpp
    seam_test.cpp
    tier_test.cpp
    years_test.cpp
  LIBRARIES varve_test_database varve_query)
