add_library(varve_test_folder STATIC folder.cpp)
target_link_libraries(varve_test_folder PUBLIC varve_test_rig varve_recovery)
target_compile_options(varve_test_folder PRIVATE -O0)

varve_test_suite(recovery
  SOURCES aggregate_test.cpp backup_test.cpp check_test.cpp malformed_test.cpp
  LIBRARIES varve_test_folder)
