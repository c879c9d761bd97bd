add_subdirectory(page)
add_subdirectory(protocol)

# HTTP/1.1, which knows nothing of the API.
add_library(varve_http STATIC
  http/body.cpp
  http/connection.cpp
  http/exchange.cpp
  http/gzip_member.cpp
  http/http_server.cpp
  http/memory_budget.cpp
  http/message.cpp
  http/socket.cpp
  http/tls.cpp
  http/url.cpp
  http/wire_format.cpp)
target_link_libraries(varve_http
  PUBLIC varve_protocol
  PRIVATE Boost::headers OpenSSL::SSL PkgConfig::isal)

add_library(varve_server STATIC
  access/confined_database.cpp
  access/confined_snapshot.cpp
  access/credentials.cpp
  access/discreet_selection.cpp
  access/exposure.cpp
  access/token.cpp
  access/visible_metadata.cpp
  api/api.cpp
  api/arguments.cpp
  api/browser_guard.cpp
  api/cardinality.cpp
  api/deletion.cpp
  api/dialect.cpp
  api/export.cpp
  api/gate.cpp
  api/import_request.cpp
  api/influx_handshake.cpp
  api/list_reply.cpp
  api/lookup.cpp
  api/metrics.cpp
  api/operation.cpp
  api/page.cpp
  api/query.cpp
  api/query_stats.cpp
  api/read.cpp
  api/retention.cpp
  api/rules.cpp
  api/services.cpp
  api/status.cpp
  api/targets.cpp
  api/write.cpp
  cli/backup.cpp
  cli/check.cpp
  cli/check_data.cpp
  cli/demo.cpp
  cli/demo_world.cpp
  cli/memory.cpp
  cli/serve.cpp
  cli/token.cpp
  cluster/http_client.cpp
  cluster/membership.cpp
  cluster/s3_store.cpp
  cluster/settings.cpp
  config/access.cpp
  config/aggregates.cpp
  config/bucket.cpp
  config/config.cpp
  config/files.cpp
  config/forecast.cpp
  config/live_config.cpp
  config/match.cpp
  config/policies.cpp
  config/prometheus_yaml.cpp
  config/rule_files.cpp
  config/scrape_files.cpp
  config/scrape_keys.cpp
  config/setting.cpp
  config/yaml.cpp
  import/import.cpp
  import/json_lines.cpp
  import/json_record.cpp
  import/sequencer.cpp
  json/document.cpp
  json/list.cpp
  json/number.cpp
  json/result_list.cpp
  json/text.cpp
  scrape/discovery.cpp
  scrape/fetcher.cpp
  scrape/job.cpp
  scrape/recorder.cpp
  scrape/relabel.cpp
  scrape/scraper.cpp)
target_compile_definitions(varve_server PUBLIC VARVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(varve_server
  PUBLIC varve_cluster varve_http varve_page varve_query varve_recovery
  PRIVATE absl::flat_hash_map absl::node_hash_map absl::strings absl::time Boost::headers
          CURL::libcurl dragonbox::dragonbox
          nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::re2 pugixml::pugixml
          tomlplusplus::tomlplusplus yaml-cpp)

add_subdirectory(client)

add_executable(varve cli/main.cpp)
target_link_libraries(varve PRIVATE varve_client varve_server CLI11::CLI11)
