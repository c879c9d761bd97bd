# What clients send and get back, apart from HTTP itself.
add_library(varve_protocol STATIC
  content_coding.cpp
  export_writer.cpp
  line/byte_search.cpp
  line/key_fingerprints.cpp
  line/layouts.cpp
  line/names.cpp
  line/parser.cpp
  line/values.cpp
  line_protocol.cpp
  precision.cpp
  quoting.cpp
  refusals.cpp
  remote_write.cpp
  row_rules.cpp
  text.cpp
  time_text.cpp)
target_link_libraries(varve_protocol
  PUBLIC varve_base
  PRIVATE absl::flat_hash_map Boost::headers hwy::hwy PkgConfig::deflate PkgConfig::zstd
          Snappy::snappy)
