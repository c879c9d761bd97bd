# What clients send and get back, apart from HTTP itself.
add_library(varve_protocol STATIC
  content_coding.cpp
  export_writer.cpp
  exposition.cpp
  histogram_draft.cpp
  histogram_json.cpp
  label_key.cpp
  line/byte_search.cpp
  line/key_fingerprints.cpp
  line/layouts.cpp
  line/names.cpp
  line/parser.cpp
  line/values.cpp
  line_protocol.cpp
  otlp/attributes.cpp
  otlp/json.cpp
  otlp/naming.cpp
  otlp/otlp.cpp
  precision.cpp
  quoting.cpp
  refusals.cpp
  remote_write.cpp
  row_rules.cpp
  series_batch.cpp
  text.cpp
  time_text.cpp)
target_link_libraries(varve_protocol
  PUBLIC varve_base varve_compression
  PRIVATE varve_query absl::flat_hash_map absl::strings Boost::headers hwy::hwy
          nlohmann_json::nlohmann_json PkgConfig::deflate PkgConfig::zstd Snappy::snappy)
