add_subdirectory(protocol)

add_library(varve_test_client STATIC client.cpp)
target_link_libraries(varve_test_client PRIVATE fmt::fmt ZLIB::ZLIB)

varve_test_suite(server_http
  SOURCES http/exchange_test.cpp http/http_server_test.cpp http/parts_test.cpp
  LIBRARIES varve_http varve_test_client)

varve_test_suite(server_api
  SOURCES api/api_server.cpp
          api/operation_test.cpp
          api/query_test.cpp
          api/retention_test.cpp
          api/write_test.cpp
          cli/memory_test.cpp
          config/aggregates_test.cpp
          config/config_test.cpp
          json/printing_test.cpp
  LIBRARIES varve_server varve_test_client nlohmann_json::nlohmann_json PkgConfig::zstd
            Snappy::snappy)

varve_test_suite(server_client
  SOURCES client/csv_cell_test.cpp client/line_cutter_test.cpp client/plot_test.cpp
          client/sequencer_test.cpp
  LIBRARIES varve_client)
