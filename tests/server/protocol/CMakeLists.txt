add_library(varve_test_protocol STATIC recording_database.cpp reference_parser.cpp)
target_link_libraries(varve_test_protocol
  PUBLIC varve_protocol doctest::doctest PkgConfig::zstd Snappy::snappy ZLIB::ZLIB)
target_compile_options(varve_test_protocol PRIVATE -O0)

varve_test_suite(protocol
  SOURCES byte_search_test.cpp
          content_coding_test.cpp
          export_writer_test.cpp
          line_cases_test.cpp
          line_differential_test.cpp
          line_protocol_test.cpp
          remote_write_test.cpp
  LIBRARIES varve_test_protocol absl::strings hwy::hwy nlohmann_json::nlohmann_json)
target_compile_definitions(protocol_test PRIVATE VARVE_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
