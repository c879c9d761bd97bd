# The verbs that talk to a server.
add_library(varve_client STATIC
  connection.cpp
  csv/converter.cpp
  csv/layout.cpp
  csv/numbers.cpp
  csv/records.cpp
  csv/row_writer.cpp
  csv/time_reader.cpp
  csv/written_time.cpp
  export.cpp
  import/dry_run.cpp
  import/import.cpp
  import/input.cpp
  import/line_cutter.cpp
  import/progress.cpp
  import/tally.cpp
  import/uploader.cpp
  plot.cpp
  promql_text.cpp
  query.cpp
  status.cpp
  terminal.cpp
  verbs.cpp)
target_link_libraries(varve_client
  PUBLIC varve_server absl::time nlohmann_json::nlohmann_json
  PRIVATE absl::flat_hash_map absl::strings Boost::headers CLI11::CLI11 CURL::libcurl ZLIB::ZLIB)
# Optimizing these takes long, and gains nothing that a user could notice.
set_source_files_properties(export.cpp plot.cpp query.cpp status.cpp verbs.cpp
  PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
