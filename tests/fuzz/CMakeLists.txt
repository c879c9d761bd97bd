add_library(varve_fuzz_main OBJECT fuzz.cpp)
target_link_libraries(varve_fuzz_main PUBLIC doctest::doctest fmt::fmt)
target_compile_options(varve_fuzz_main PRIVATE -O0)

# varve_fuzzer(NAME SOURCES... LIBRARIES...) builds NAME_fuzz from NAME_fuzz.cpp and the sources.
function(varve_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_fuzz ${name}_fuzz.cpp ${fuzzer_SOURCES})
  target_link_libraries(${name}_fuzz PRIVATE varve_fuzz_main ${fuzzer_LIBRARIES})
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
endfunction()

varve_fuzzer(codecs LIBRARIES varve_test_columns hwy::hwy)
target_compile_definitions(codecs_fuzz PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")

varve_fuzzer(line_protocol LIBRARIES varve_test_protocol)
varve_fuzzer(remote_write LIBRARIES varve_test_protocol)
varve_fuzzer(otlp LIBRARIES varve_test_protocol nlohmann_json::nlohmann_json)
varve_fuzzer(histogram LIBRARIES varve_test_protocol nlohmann_json::nlohmann_json)
varve_fuzzer(scrape LIBRARIES varve_server varve_test_protocol)

varve_fuzzer(promql SOURCES ../query/memory_snapshot.cpp LIBRARIES varve_query hwy::hwy)
target_compile_definitions(promql_fuzz PRIVATE
  VARVE_QUERY_SCRIPTS="${PROJECT_SOURCE_DIR}/tests/query/scripts")

varve_fuzzer(chunk LIBRARIES varve_test_folder)
varve_fuzzer(log LIBRARIES varve_test_folder)
