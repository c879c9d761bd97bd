// The first byte says what the rest is: what a target exposes in either format, a Prometheus
// configuration, or a file of targets. Nothing is scraped. Labels come back from their plain
// spelling, and a target that is kept can be scraped on time.

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/config/scrape_files.h"
#include "server/http/text.h"
#include "server/protocol/exposition.h"
#include "server/protocol/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/server/protocol/recording_database.h"

namespace varve::fuzz {
namespace {

using namespace server;

enum Kind : uint8_t { kPrometheusText, kOpenMetrics, kConfiguration, kTargetFile, kKindCount };

bool IsRefusal(const Status& status) {
  if (status.ok()) return false;
  REQUIRE((status.code() == StatusCode::kInvalid && !status.message().empty()));
  return true;
}

std::string InQuotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

void TestLabels(std::string_view series, bool is_open_metrics) {
  ExposedLabels labels;
  if (IsRefusal(ReadExposedLabels(series, labels))) return;
  REQUIRE(std::ranges::is_sorted(labels));
  std::string spelled = "{";
  for (const auto& [name, value] : labels) spelled += InQuotes(name) + '=' + InQuotes(value) + ',';
  spelled += "} 1.5 2";

  const Result<ExposedLine> line = ExposedLine::Parse(spelled, is_open_metrics);
  REQUIRE(line.ok());
  REQUIRE(line->value == 1.5);
  REQUIRE((line->time == 2 * (is_open_metrics ? kNanosPerSecond : kNanosPerMilli)));
  ExposedLabels again;
  REQUIRE(ReadExposedLabels(line->series, again).ok());
  REQUIRE((again == labels));
}

void TestExposition(std::string_view body, bool is_open_metrics) {
  std::vector<engine::MetricMetadata> families;
  while (!body.empty()) {
    const test::Unpadded text(TakeUntil(body, '\n'));
    const Result<ExposedLine> line = ExposedLine::Parse(text.view(), is_open_metrics);
    if (IsRefusal(line.status())) {
      REQUIRE(IsUtf8(line.status().message()));
      continue;
    }
    REQUIRE(text.view().contains(line->series));
    if (line->kind == ExposedLine::kSample) TestLabels(line->series, is_open_metrics);
    if (line->kind == ExposedLine::kDescription) AddDescription(line->series, families);
  }
}

void TestTargets(const std::shared_ptr<const scrape::Job>& job,
                 const std::vector<scrape::Labels>& listed) {
  for (const scrape::Labels& labels : listed) {
    const Result<scrape::Target> target = scrape::Target::Of(job, labels);
    if (IsRefusal(target.status()) || target->dropped) continue;
    REQUIRE((target->scheme == "http" || target->scheme == "https"));
    REQUIRE(!target->address.empty());
    REQUIRE((target->timeout_ns > 0 && target->timeout_ns <= target->interval_ns));
  }
}

Result<Config> ReadConfiguration(std::string_view yaml) {
  static const int file = memfd_create("prometheus.yml", 0);
  REQUIRE(ftruncate(file, 0) == 0);
  REQUIRE(pwrite(file, yaml.data(), yaml.size(), 0) == std::ssize(yaml));
  return ParseConfig(fmt::format(R"(scrape_files = ["/proc/self/fd/{}"])", file), "varve.toml");
}

void TestConfiguration(std::string_view yaml) {
  const Result<Config> config = ReadConfiguration(yaml);
  if (IsRefusal(config.status())) return;
  for (const auto& job : config->scrape_jobs) TestTargets(job, job->static_targets);
}

void TestTargetFile(std::string_view text) {
  static const auto kJob =
      std::make_shared<const scrape::Job>(scrape::Job{.name = "j", .timeout_ns = kNanosPerSecond});
  const auto listed = ParseTargetFile(std::string(text), "targets.yml");
  if (!IsRefusal(listed.status())) TestTargets(kJob, *listed);
}

constexpr std::string_view kExposed = R"(# HELP a_total What "a\n" is.
# TYPE a_total counter
# UNIT "a.b" seconds
a_total 1e3
a_bucket{le="+Inf", b="}\"\\\n",} +Inf 1700000000 # {trace="x"} 1 2
{"a.b", "c d"=""} NaN -1.25
# EOF
)";

constexpr std::string_view kConfigured = R"yaml(global: {scrape_interval: 15s, scrape_timeout: 5s}
scrape_configs:
  - job_name: node
    params: {module: [a, b]}
    basic_auth: {username: u, password: p}
    body_size_limit: 10MB
    static_configs:
      - {targets: ["localhost:9100", "[::1]"], labels: &shared {site: a}}
    relabel_configs:
      - {source_labels: [__address__], regex: "(.*):(?P<n>.*)", target_label: x, replacement: "$1${n}"}
      - {action: hashmod, source_labels: [x], modulus: 3, target_label: shard}
      - {action: labelmap, regex: "s(.+)"}
      - {action: keep, source_labels: [site], regex: a}
    metric_relabel_configs:
      - {action: labeldrop, regex: x}
)yaml";

}  // namespace

std::vector<std::string> Seeds() {
  REQUIRE(ReadConfiguration(kConfigured).ok());
  const auto seed = [](Kind kind, std::string_view text) { return char(kind) + std::string(text); };
  return {seed(kPrometheusText, kExposed), seed(kOpenMetrics, kExposed),
          seed(kConfiguration, kConfigured),
          seed(kTargetFile, R"([{"targets": ["a:1"], "labels": {"__scrape_interval__": "2m"}}])")};
}

void TestOne(std::string_view input) {
  if (input.empty()) return;
  const auto kind = static_cast<Kind>(static_cast<uint8_t>(input[0]) % kKindCount);
  if (kind == kConfiguration) return TestConfiguration(input.substr(1));
  if (kind == kTargetFile) return TestTargetFile(input.substr(1));
  TestExposition(input.substr(1), kind == kOpenMetrics);
}

}  // namespace varve::fuzz
