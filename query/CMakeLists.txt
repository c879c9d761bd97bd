add_library(varve_query STATIC
  answer.cpp
  functions/buckets.cpp
  functions/calendar.cpp
  functions/histogram_calls.cpp
  functions/label_calls.cpp
  functions/range_calls.cpp
  functions/table.cpp
  functions/value_calls.cpp
  kernels/rows.cpp
  kernels/samples.cpp
  nearest_word.cpp
  operators/aggregate.cpp
  operators/join.cpp
  operators/partials.cpp
  operators/ranking.cpp
  operators/set_ops.cpp
  operators/transform.cpp
  planner.cpp
  query.cpp
  runtime/context.cpp
  runtime/groups.cpp
  runtime/labels.cpp
  runtime/operator.cpp
  runtime/table.cpp
  syntax/duration.cpp
  syntax/formatter.cpp
  syntax/label_parser.cpp
  syntax/lexer.cpp
  syntax/literals.cpp
  syntax/parser.cpp
  syntax/type_check.cpp
  tiers/bucket_evaluator.cpp
  tiers/bucket_windows.cpp
  windows/change_functions.cpp
  windows/edge_functions.cpp
  windows/quantile_function.cpp
  windows/source.cpp
  windows/summary_functions.cpp
  windows/text_series.cpp
  windows/window_operator.cpp)
target_link_libraries(varve_query
  PUBLIC varve_base
  PRIVATE absl::flat_hash_map hwy::hwy PkgConfig::re2)
target_compile_definitions(varve_query PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")
