find_package(benchmark CONFIG REQUIRED)

add_library(varve_test_columns STATIC columns.cpp)
target_link_libraries(varve_test_columns PUBLIC varve_compression)

varve_test_suite(compression
  SOURCES format_test.cpp histogram_test.cpp property_test.cpp size_test.cpp string_test.cpp
    wire_test.cpp
  LIBRARIES varve_test_columns absl::strings hwy::hwy)

add_executable(codec_bench codec_bench.cpp line_file.cpp)
target_link_libraries(codec_bench PRIVATE varve_test_columns benchmark::benchmark)
