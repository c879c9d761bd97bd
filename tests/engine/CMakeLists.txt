add_library(varve_test_database STATIC
  ../retention/memory_disk.cpp
  ../retention/memory_file.cpp
  test_database.cpp)
target_link_libraries(varve_test_database PUBLIC varve_engine doctest::doctest)
target_compile_options(varve_test_database PRIVATE -O0)

varve_test_suite(engine
  SOURCES
    format_test.cpp
    matcher_test.cpp
    model_test.cpp
    planner_test.cpp
    recovery_test.cpp
    selection_test.cpp
    write_test.cpp
  LIBRARIES varve_test_database PkgConfig::re2)
