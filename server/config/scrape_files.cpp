#include "server/config/scrape_files.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "server/config/files.h"
#include "server/config/prometheus_yaml.h"
#include "server/config/scrape_keys.h"
#include "server/config/yaml.h"
#include "server/http/text.h"
#include "server/protocol/text.h"
#include "server/scrape/fetcher.h"

namespace varve::server {
namespace {

using scrape::Job;
using scrape::RelabelRule;

constexpr int64_t kDefaultTimeoutNs = 10 * kNanosPerSecond;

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

Status ReadRelabelRule(const Setting& table, std::vector<RelabelRule>& out) {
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

void ReadJobAccess(Keys& keys, Job& job) {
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
  ReadJobAccess(keys, job);
  keys.Table("params", [&](const Setting& given) { return ReadParameters(given, job); });
  keys.Each("static_configs",
            [&](const Setting& group) { return ReadGroup(group, job.static_targets); });
  keys.Each("file_sd_configs",
            [&](const Setting& item) { return ReadTargetPatterns(item, job, config); });
  keys.Each("relabel_configs",
            [&](const Setting& rule) { return ReadRelabelRule(rule, job.target_rules); });
  keys.Each("metric_relabel_configs",
            [&](const Setting& rule) { return ReadRelabelRule(rule, job.sample_rules); });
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
