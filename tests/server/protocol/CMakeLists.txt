varve_test_suite(protocol
  SOURCES byte_search_test.cpp
          content_coding_test.cpp
          export_writer_test.cpp
          line_cases_test.cpp
          line_differential_test.cpp
          line_protocol_test.cpp
          recording_database.cpp
          reference_parser.cpp
          remote_write_test.cpp
  LIBRARIES varve_protocol absl::strings hwy::hwy nlohmann_json::nlohmann_json
            PkgConfig::zstd Snappy::snappy ZLIB::ZLIB)
target_compile_definitions(protocol_test PRIVATE VARVE_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
