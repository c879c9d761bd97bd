add_library(varve_test_rig STATIC rig.cpp)
target_link_libraries(varve_test_rig PUBLIC varve_test_database varve_query)
target_compile_options(varve_test_rig PRIVATE -O0)

varve_test_suite(retention
  SOURCES
    bucket_import_test.cpp
    crash_test.cpp
    delete_test.cpp
    expiry_test.cpp
    long_window_test.cpp
    seam_test.cpp
    tier_test.cpp
    years_test.cpp
  LIBRARIES varve_test_rig)
