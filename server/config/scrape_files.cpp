#include "server/config/scrape_files.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "server/cli/memory.h"
#include "server/config/files.h"
#include "server/config/prometheus_yaml.h"
#include "server/config/yaml.h"
#include "server/http/text.h"
#include "server/protocol/text.h"
#include "server/scrape/fetcher.h"

namespace varve::server {
namespace {

using scrape::Job;
using scrape::RelabelRule;

constexpr int64_t kDefaultTimeoutNs = 10 * kNanosPerSecond;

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

enum ScrapeLevel : uint8_t { kFile, kGlobal, kJob, kBasic, kBearer, kTls, kGroup, kFileSd, kRule };

Status CheckKeys(const Setting& table, ScrapeLevel level) {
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

// Reads the keys of one mapping into their places, which keep their values where a key is absent.
// After the first failure it does nothing.
class Keys {
 public:
  Keys(const Setting& table, ScrapeLevel level, const std::string& origin = {})
      : table_(table),
        folder_(std::filesystem::path(origin).parent_path()),
        status_(CheckKeys(table, level)) {}

  Status status() const { return status_; }

  Keys& Text(std::string_view key, std::string& out) {
    return With(key, Setting::kText, [&](const Setting& given) { out = given.text; });
  }
  Keys& Path(std::string_view key, std::string& out) {
    return With(key, Setting::kText, [&](const Setting& given) { out = folder_ / given.text; });
  }
  Keys& Secret(const std::string& key, scrape::Secret& out) {
    Text(key, out.text).Path(key + "_file", out.file);
    return Check(out.text.empty() || out.file.empty(), key,
                 fmt::format("give {0} or {0}_file, not both", key));
  }
  Keys& Flag(std::string_view key, bool& out) {
    return With(key, Setting::kText, [&](const Setting& given) {
      const std::string word = absl::AsciiStrToLower(given.text);
      out = word == "true" || word == "yes" || word == "on";
      Check(out || word == "false" || word == "no" || word == "off", key,
            fmt::format("{} must be true or false", key));
    });
  }
  Keys& Count(std::string_view key, uint64_t& out) {
    return With(key, Setting::kText, [&](const Setting& given) {
      const std::optional<uint64_t> count = ParseInteger<uint64_t>(given.text);
      Check(count.has_value(), key, fmt::format("{} must be a whole number", key));
      out = count.value_or(0);
    });
  }
  Keys& Duration(std::string_view key, int64_t& out) {
    const Result<int64_t> duration_ns = ReadDuration(table_, key);
    if (duration_ns.ok() && *duration_ns != 0) out = *duration_ns;
    return Note(duration_ns.status());
  }
  // To Prometheus, MB and MiB are the same.
  Keys& Size(std::string_view key, uint64_t& out) {
    return With(key, Setting::kText, [&](const Setting& given) {
      const Result<uint64_t> bytes = ParseSize(Trim(given.text, "B"));
      Check(bytes.ok() || Trim(given.text, "B") == "0", key,
            fmt::format("{} must be a size, as in 10MB", key));
      out = bytes.ok() ? *bytes : 0;
    });
  }
  Keys& Texts(std::string_view key, std::vector<std::string>& out) {
    return Each(key, [&](const Setting& item) {
      out.push_back(item.text);
      return item.kind == Setting::kText ? Status()
                                         : item.Fail(fmt::format("{} must list text", key));
    });
  }
  // read(item) returns a Status, as does that of the next.
  Keys& Each(std::string_view key, const auto& read) {
    return status_.ok() ? Note(ForEachItem(table_, key, read)) : *this;
  }
  Keys& Table(std::string_view key, const auto& read) {
    return With(key, Setting::kTable, [&](const Setting& given) { Note(read(given)); });
  }
  // A failure has the line of `key`, or else that of the mapping.
  Keys& Check(bool holds, std::string_view key, std::string_view cause) {
    const Setting* place = table_.Find(key);
    return holds ? *this : Note((place == nullptr ? table_ : *place).Fail(cause));
  }

 private:
  Keys& Note(const Status& status) {
    if (status_.ok()) status_ = status;
    return *this;
  }
  Keys& With(std::string_view key, Setting::Kind kind, const auto& read) {
    const Result<const Setting*> given = Find(table_, key, kind);
    if (Note(given.status()).status_.ok() && *given != nullptr) read(**given);
    return *this;
  }

  const Setting& table_;
  const std::filesystem::path folder_;
  Status status_;
};

Status ReadGroup(const Setting& table, std::vector<scrape::Labels>& out) {
  std::vector<std::string> addresses;
  scrape::Labels labels;
  const auto read_labels = [&](const Setting& given) {
    for (const Setting& label : given.parts) {
      if (label.kind != Setting::kText && !label.IsNull()) {
        return label.Fail(fmt::format("the label {} must be text", Quoted(label.key)));
      }
      scrape::Set(labels, label.key, label.text);
    }
    return Status();
  };
  VARVE_TRY(Keys(table, kGroup).Texts("targets", addresses).Table("labels", read_labels).status());
  for (const std::string& address : addresses) {
    scrape::Set(out.emplace_back(labels), "__address__", address);
  }
  return {};
}

Status ReadRule(const Setting& table, std::vector<RelabelRule>& out) {
  std::string action = "replace";
  std::string target;
  std::vector<std::string> sources;
  uint64_t modulus = 0;
  Keys keys(table, kRule);
  keys.Text("action", action).Text("target_label", target).Texts("source_labels", sources);
  keys.Count("modulus", modulus);
  // For these, an empty value is not the default.
  const auto text_or = [&](std::string_view key, std::string fallback) {
    std::string text;
    keys.Text(key, text);
    return table.Find(key) == nullptr ? std::move(fallback) : text;
  };
  const auto value =
      query::Replacement::Make(text_or("regex", "(.*)"), text_or("replacement", "$1"));
  std::string separator = text_or("separator", ";");

  const auto& names = RelabelRule::kActionNames;
  const auto kind = static_cast<RelabelRule::Action>(
      std::ranges::find(names, absl::AsciiStrToLower(action)) - names.begin());
  keys.Check(kind < names.size(), "action",
             fmt::format("action must be one of {}", fmt::join(names, ", ")))
      .Check(value.ok(), "regex",
             fmt::format("the regex is malformed: {}", Quoted(value.status().message())))
      .Check(kind > RelabelRule::kDropEqual || !target.empty(), "action",
             fmt::format("the action {} needs a target_label", Quoted(action)))
      .Check(kind != RelabelRule::kHashMod || modulus != 0, "action",
             "hashmod needs a modulus above 0")
      .Check(kind < RelabelRule::kLabelDrop || sources.empty(), "source_labels",
             fmt::format("the action {} takes no source_labels: its regex names the labels",
                         Quoted(action)));
  VARVE_TRY(keys.status());
  out.push_back({*value, value->Giving(target), target, kind, std::move(sources),
                 std::move(separator), modulus});
  return {};
}

// Those that `global` gives defaults for.
void ReadPace(Keys& keys, Job& job) {
  int64_t own_timeout_ns = 0;
  keys.Duration("scrape_interval", job.interval_ns).Duration("scrape_timeout", own_timeout_ns);
  keys.Count("sample_limit", job.sample_limit).Size("body_size_limit", job.body_limit_bytes);
  keys.Check(own_timeout_ns <= job.interval_ns, "scrape_timeout",
             "scrape_timeout must not be longer than scrape_interval");
  job.timeout_ns = own_timeout_ns != 0 ? own_timeout_ns : std::min(job.timeout_ns, job.interval_ns);
}

void ReadAccess(Keys& keys, Job& job) {
  keys.Secret("bearer_token", job.credentials);
  keys.Table("authorization", [&](const Setting& table) {
    Keys inner(table, kBearer, job.file);
    inner.Check(job.credentials.empty(), "", "give authorization or bearer_token, not both");
    return inner.Text("type", job.credentials_type).Secret("credentials", job.credentials).status();
  });
  keys.Table("basic_auth", [&](const Setting& table) {
    Keys inner(table, kBasic, job.file);
    inner.Check(job.credentials.empty(), "", "give basic_auth or a token, not both");
    return inner.Secret("username", job.username).Secret("password", job.password).status();
  });
  keys.Table("tls_config", [&](const Setting& table) {
    Keys inner(table, kTls, job.file);
    inner.Path("ca_file", job.ca_file)
        .Path("cert_file", job.cert_file)
        .Path("key_file", job.key_file);
    inner.Text("server_name", job.server_name)
        .Flag("insecure_skip_verify", job.insecure_skip_verify);
    return inner
        .Check(job.cert_file.empty() == job.key_file.empty(), "",
               "cert_file and key_file go together")
        .status();
  });
}

Status ReadParameters(const Setting& table, Job& job) {
  for (const Setting& parameter : table.parts) {
    VARVE_TRY(ForEachItem(table, parameter.key, [&](const Setting& value) {
      job.parameters[parameter.key].push_back(value.text);
      return value.kind == Setting::kText ? Status() : value.Fail("a parameter must list text");
    }));
  }
  return {};
}

Status ReadTargetPatterns(const Setting& table, Job& job, Config& config) {
  std::vector<std::string> patterns;
  Keys keys(table, kFileSd);
  keys.Texts("files", patterns);
  keys.Check(!patterns.empty(), "files", "an item of file_sd_configs needs files");
  const auto exists = [](const std::string& path) {
    std::error_code unknown;
    return std::filesystem::exists(path, unknown);
  };
  for (const std::string& pattern : patterns) {
    job.target_files.push_back(pattern);
    const Result<std::vector<std::string>> found = FindFiles(pattern, job.file);
    if (found.ok() && std::ranges::any_of(*found, exists)) continue;
    config.warnings.push_back(table.Remark(fmt::format(
        "no file matches {} yet; a relative path starts in this file's folder", Quoted(pattern))));
  }
  return keys.status();
}

Status ReadJob(const Setting& table, Job job, Config& config) {
  Keys keys(table, kJob, job.file);
  keys.Text("job_name", job.name).Text("scheme", job.scheme).Text("metrics_path", job.path);
  keys.Flag("honor_labels", job.honor_labels).Flag("honor_timestamps", job.honor_timestamps);
  keys.Flag("follow_redirects", job.follow_redirects).Text("proxy_url", job.proxy_url);
  keys.Flag("enable_compression", job.enable_compression);
  ReadPace(keys, job);
  ReadAccess(keys, job);
  keys.Table("params", [&](const Setting& given) { return ReadParameters(given, job); });
  keys.Each("static_configs",
            [&](const Setting& group) { return ReadGroup(group, job.static_targets); });
  keys.Each("file_sd_configs",
            [&](const Setting& item) { return ReadTargetPatterns(item, job, config); });
  keys.Each("relabel_configs",
            [&](const Setting& rule) { return ReadRule(rule, job.target_rules); });
  keys.Each("metric_relabel_configs",
            [&](const Setting& rule) { return ReadRule(rule, job.sample_rules); });
  keys.Check(job.scheme == "http" || job.scheme == "https", "scheme",
             "scheme must be http or https");
  keys.Check(job.proxy_url.empty() || scrape::IsProxyUrl(job.proxy_url), "proxy_url",
             "proxy_url must be a URL with the scheme http, https, socks5 or socks5h");
  keys.Check(!job.name.empty(), "job_name", "a job needs a job_name");
  keys.Check(!std::ranges::contains(config.scrape_jobs, job.name, &Job::name), "job_name",
             fmt::format("another job is named {}", Quoted(job.name)));
  VARVE_TRY(keys.status());

  const auto whole = std::make_shared<const Job>(std::move(job));
  for (const scrape::Labels& listed : whole->static_targets) {
    const Status usable = scrape::Target::Of(whole, listed).status();
    keys.Check(usable.ok(), "static_configs",
               fmt::format("a target cannot be scraped: {}", usable.message()));
  }
  config.scrape_jobs.push_back(whole);
  return keys.status();
}

Status ReadFile(const std::string& path, const std::string& yaml, Config& config) {
  const std::string file = Excerpt(path, path.size());
  VARVE_ASSIGN(const std::vector<Setting> documents, ParseYaml(yaml, file));
  if (documents.size() > 1) return documents[1].Fail("put all jobs in the file's first document");
  if (documents[0].IsNull()) return {};
  Job defaults{.file = path, .timeout_ns = kDefaultTimeoutNs};
  Keys keys(documents[0], kFile);
  keys.Table("global", [&](const Setting& table) {
    Keys global(table, kGlobal);
    ReadPace(global, defaults);
    return global.status();
  });
  return keys
      .Each("scrape_configs", [&](const Setting& job) { return ReadJob(job, defaults, config); })
      .status();
}

// JSON is YAML, except that it escapes a character beyond U+FFFF as two halves.
std::string JoinSurrogates(std::string_view json) {
  constexpr size_t kHalfBytes = 6;
  const auto half_at = [&](size_t at, uint32_t first) -> std::optional<uint32_t> {
    if (json.size() < at + kHalfBytes || json.substr(at, 2) != "\\u") return std::nullopt;
    const uint32_t bits = ParseInteger<uint32_t>(json.substr(at + 2, 4), 16).value_or(0) - first;
    return bits < 0x400 ? std::optional(bits) : std::nullopt;
  };
  std::string yaml;
  while (!json.empty()) {
    size_t size = json[0] == '\\' ? std::min<size_t>(2, json.size()) : 1;
    if (const auto high = half_at(0, 0xD800), low = half_at(kHalfBytes, 0xDC00); high && low) {
      yaml += fmt::format("\\U{:08X}", 0x10000 + (*high << 10) + *low);
      size = 2 * kHalfBytes;
    } else {
      yaml += json.substr(0, size);
    }
    json.remove_prefix(size);
  }
  return yaml;
}

}  // namespace

Status ReadScrapeFiles(const Setting& list, Config& config) {
  return ForEachYamlFile(list, R"("prometheus.yml")", "the scrape file", config,
                         [&](const std::string& path, const std::string& yaml) {
                           return ReadFile(path, yaml, config);
                         });
}

Result<std::vector<scrape::Labels>> ParseTargetFile(const std::string& text,
                                                    const std::string& path) {
  const std::string file = Excerpt(path, path.size());
  const bool is_json = path.ends_with(".json");
  // A file that is over the limit was cut short, and must stay over it.
  const bool joins = is_json && text.size() <= kMaxYamlBytes;
  VARVE_ASSIGN(const std::vector<Setting> documents,
               ParseYaml(joins ? JoinSurrogates(text) : text, file));
  if (documents.size() > 1) return documents[1].Fail("put all groups in the file's first document");
  const Setting& groups = documents[0];
  // Empty JSON is a file that is being written.
  if (groups.IsNull() ? is_json : groups.kind != Setting::kList) {
    return groups.Fail(R"(expected a list of groups, as in [{"targets": ["localhost:9100"]}])");
  }
  std::vector<scrape::Labels> targets;
  for (const Setting& group : groups.parts) VARVE_TRY(ReadGroup(group, targets));
  for (scrape::Labels& labels : targets) labels["__meta_filepath"] = path;
  return targets;
}

}  // namespace varve::server
