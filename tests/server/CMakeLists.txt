add_subdirectory(protocol)

add_library(varve_test_client STATIC client.cpp)
target_link_libraries(varve_test_client PRIVATE fmt::fmt ZLIB::ZLIB)

varve_test_suite(server_http
  SOURCES http/exchange_test.cpp http/http_server_test.cpp http/parts_test.cpp
  LIBRARIES varve_http varve_test_client)
