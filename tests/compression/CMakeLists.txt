add_library(varve_test_columns STATIC columns.cpp)
target_link_libraries(varve_test_columns PUBLIC varve_compression)

varve_test_suite(compression
  SOURCES property_test.cpp
  LIBRARIES varve_test_columns hwy::hwy)
