// One scrape_config of a Prometheus file, and the targets that it comes to.

#pragma once

#include <memory>

#include "engine/base/status.h"
#include "engine/base/time.h"
#include "server/scrape/relabel.h"

namespace varve::server::scrape {

// Given in the configuration, or else in a file that is read anew for each scrape.
struct Secret {
  std::string text;
  std::string file;

  bool empty() const { return text.empty() && file.empty(); }
  Result<std::string> Read() const;
};

struct Job {
  std::string name;
  std::string file;  // That it was read from. Paths in it start in that one's folder.
  int64_t interval_ns = 60 * kNanosPerSecond;
  int64_t timeout_ns = 0;
  uint64_t sample_limit = 0;  // 0 for none, as is the next.
  uint64_t body_limit_bytes = 0;

  std::string scheme = "http";
  std::string path = "/metrics";
  std::map<std::string, std::vector<std::string>> parameters;
  bool follow_redirects = true;
  bool enable_compression = true;
  std::string proxy_url;

  Secret username;
  Secret password;
  std::string credentials_type = "Bearer";
  Secret credentials;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string server_name;
  bool insecure_skip_verify = false;

  std::vector<Labels> static_targets;     // Each has __address__.
  std::vector<std::string> target_files;  // Patterns.
  std::vector<RelabelRule> target_rules;
  std::vector<RelabelRule> sample_rules;
  bool honor_labels = false;
  bool honor_timestamps = true;
};

using Jobs = std::vector<std::shared_ptr<const Job>>;

struct Target {
  // Applies the job's defaults and rules. Fails with kInvalid.
  static Result<Target> Of(std::shared_ptr<const Job> job, Labels listed);

  std::shared_ptr<const Job> job;
  Labels discovered;  // Before the rules.
  bool dropped = false;

  // Unless it was dropped.
  Labels labels;
  std::string scheme;
  std::string address;
  std::string resource;  // The path and the query.
  int64_t interval_ns = 0;
  int64_t timeout_ns = 0;

  std::string url() const { return scheme + "://" + address + resource; }
};

}  // namespace varve::server::scrape
