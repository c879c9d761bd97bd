add_library(varve_compression STATIC
  decimal_codec.cpp
  entropy_coder.cpp
  float_codec.cpp
  float_dictionary.cpp
  gorilla.cpp
  histogram_codec.cpp
  integer_decoder.cpp
  integer_encoder.cpp
  kernels.cpp
  string_codec.cpp
  timestamp_codec.cpp
  token_histogram.cpp
  zstd_frame.cpp)
target_link_libraries(varve_compression PRIVATE absl::flat_hash_map hwy::hwy PkgConfig::zstd)
# Processors without AVX2 are too rare to be worth the build time: they run the portable code.
target_compile_definitions(varve_compression PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")
# The coder's interleaved states belong in scalar registers, and the compiler would shuffle them
# through vector ones.
set_source_files_properties(entropy_coder.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
