varve_test_suite(query
  SOURCES evaluation_test.cpp memory_snapshot.cpp script_test.cpp syntax_test.cpp window_test.cpp
  LIBRARIES varve_query hwy::hwy)
target_compile_definitions(query_test PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)"
  VARVE_QUERY_SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}/scripts"
  VARVE_PROMQL_MANUAL="${PROJECT_SOURCE_DIR}/docs/promql.md")
