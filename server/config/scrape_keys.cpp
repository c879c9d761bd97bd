#include "server/config/scrape_keys.h"

#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Prometheus has these, so they are not to be taken for slips of the pen.
constexpr auto kLackingKeys = std::to_array<std::string_view>({"always_scrape_classic_histograms",
                                                               "ca",
                                                               "cert",
                                                               "convert_classic_histograms_to_nhcb",
                                                               "extra_scrape_metrics",
                                                               "fallback_scrape_protocol",
                                                               "http_headers",
                                                               "keep_dropped_targets",
                                                               "key",
                                                               "label_limit",
                                                               "label_name_length_limit",
                                                               "label_value_length_limit",
                                                               "max_version",
                                                               "metric_name_escaping_scheme",
                                                               "metric_name_validation_scheme",
                                                               "min_version",
                                                               "native_histogram_bucket_limit",
                                                               "native_histogram_min_bucket_factor",
                                                               "no_proxy",
                                                               "oauth2",
                                                               "proxy_connect_header",
                                                               "proxy_from_environment",
                                                               "scrape_classic_histograms",
                                                               "scrape_config_files",
                                                               "scrape_failure_log_file",
                                                               "scrape_native_histograms",
                                                               "scrape_protocols",
                                                               "target_limit",
                                                               "track_timestamps_staleness"});

}  // namespace

Status CheckScrapeKeys(const Setting& table, ScrapeLevel level) {
  // The tolerated keys have no bearing on what is scraped.
  static const Section kSections[] = {
      {"at the top of the file",
       {"global", "scrape_configs"},
       {"alerting", "otlp", "remote_read", "remote_write", "rule_files", "runtime", "storage",
        "tracing"}},
      {"below global:",
       {"scrape_interval", "scrape_timeout", "sample_limit", "body_size_limit"},
       {"evaluation_interval", "external_labels", "query_log_file", "rule_query_offset"}},
      {"in a job, beside its job_name",
       {"job_name",          "scrape_interval",
        "scrape_timeout",    "sample_limit",
        "body_size_limit",   "scheme",
        "metrics_path",      "params",
        "honor_labels",      "honor_timestamps",
        "follow_redirects",  "enable_compression",
        "proxy_url",         "basic_auth",
        "authorization",     "bearer_token",
        "bearer_token_file", "tls_config",
        "static_configs",    "file_sd_configs",
        "relabel_configs",   "metric_relabel_configs"},
       {"enable_http2"}},
      {"below basic_auth:", {"username", "username_file", "password", "password_file"}},
      {"below authorization:", {"type", "credentials", "credentials_file"}},
      {"below tls_config:",
       {"ca_file", "cert_file", "key_file", "server_name", "insecure_skip_verify"}},
      {"in a group of targets", {"targets", "labels"}},
      {"in an item of file_sd_configs", {"files"}, {"refresh_interval"}},
      {"in a relabelling rule",
       {"source_labels", "separator", "regex", "modulus", "target_label", "replacement", "action"}},
  };
  if (table.kind != Setting::kTable) {
    return table.Fail(
        fmt::format("expected a mapping with keys such as {}", kSections[level].keys[0]));
  }
  for (const Setting& part : table.parts) {
    if (std::ranges::contains(kLackingKeys, part.key)) {
      return part.Fail(fmt::format("Varve lacks {}: remove it", Quoted(part.key)));
    }
    if (!part.key.ends_with("_sd_configs") || part.key == "file_sd_configs") continue;
    return part.Fail(
        fmt::format("Varve lacks {}: list the targets in static_configs, or have a "
                    "program write them to a file of file_sd_configs",
                    Quoted(part.key)));
  }
  return table.CheckKeys(kSections[level], kSections);
}

}  // namespace varve::server
