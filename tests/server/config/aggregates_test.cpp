#include <doctest/doctest.h>
#include <fmt/format.h>

#include <fstream>

#include "server/config/config.h"
#include "server/config/yaml.h"
#include "tests/server/scratch_folder.h"

namespace varve::server::test {
namespace {

using doctest::Contains;
using Labels = decltype(query::AggregateRule::labels);

constexpr int64_t kMinute = 60 * kNanosPerSecond;
// Its next line is the fifth.
const std::string kOneRule = "groups:\n- rules:\n  - record: a\n    expr: sum(m)\n";
const std::string kNamed = kOneRule + "  name: g\n";

// A configuration among rule files, in a folder whose name would be a pattern.
class Files {
 public:
  void Save(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << text;
  }

  Result<Config> Parse(std::string_view toml) const { return ParseConfig(toml, path_ / "v.toml"); }

  Result<Config> ParseRules(std::string_view yaml) const {
    Save("r.yml", yaml);
    return Parse("rule_files = ['r.yml']");
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  ScratchFolder folder_;
  std::filesystem::path path_ = folder_.path() / "[etc]";
};

Config Good(Result<Config> config) {
  REQUIRE_MESSAGE(config.ok(), std::string(config.status().message()));
  return *std::move(config);
}

void CheckComplaint(const Result<Config>& config, const std::string& place, const char* remedy) {
  const doctest::String complaint = std::string(config.status().message()).c_str();
  CHECK(config.status().code() == StatusCode::kInvalid);
  CHECK(complaint == Contains((place + ": ").c_str()));
  CHECK(complaint == Contains(remedy));
}

TEST_CASE_FIXTURE(Files, "aggregates follow recording rules, in a group for each interval") {
  Save("r.yml", kNamed);
  const Config config = Good(Parse(R"(rule_files = ["r.yml"]
      [[aggregate]]
      name = "disk.io"
      query = '''
        sum(m)
      '''
      every = "5m"
      keep = "1h"
      labels = { "k.é" = "v", gone = "" }
      [[aggregate]]
      name = "b"
      query = "a"
      every = "300s")"));
  REQUIRE(config.rules.size() == 3);
  const query::AggregateRule& rule = config.rules[1];
  CHECK(rule.query == "sum(m)");
  CHECK(rule.keep_ns == 60 * kMinute);
  CHECK(rule.labels == Labels{{"gone", ""}, {"k.é", "v"}});
  CHECK(rule.place.ends_with("v.toml:4"));
  CHECK(config.aggregates[2].keep_ns == engine::kForever);
  REQUIRE(config.rule_groups.size() == 2);
  CHECK(config.rule_groups[1].name == "every 5m");
  CHECK(config.rule_groups[1].rules == std::vector<size_t>{1, 2});
}

TEST_CASE_FIXTURE(Files, "a mistake in an aggregate is told with its line and a remedy") {
  const auto check = [&](const std::string& keys, int line, const char* remedy) {
    CAPTURE(keys);
    CheckComplaint(Parse("[[aggregate]]\n" + keys), fmt::format("v.toml:{}", line), remedy);
  };
  check("query = 'm'\nevery = '1m'", 1, "add name = ");
  check("name = 'a'\nevery = '1m'", 1, "add query = ");
  check("name = 'a'\nquery = 'm'", 1, "add every = ");
  check("name = ''", 2, "is empty");
  check("name = 'a{b=\"c\"}'", 2, "under the key labels");
  check("name = 'a'\nevery = 60", 3, "in quotes");
  for (const char* every : {"1ms", "2y", "forever"}) {
    check(fmt::format("name = 'a'\nevery = '{}'", every), 3, R"("100ms" to "1y")");
  }
  const std::string whole = "name = 'a'\nquery = 'm'\nevery = '1h'\n";
  check(whole + "kep = '1y'", 5, "did you mean 'keep'?");
  check(whole + "keep = '1m'", 5, "m is minutes");
  check(whole + "rule_files = []", 5, "at the top of the file");
  check(whole + "labels = 'k=v'", 5, "must be a table");
  check(whole + "labels = { k = 1 }", 5, "in quotes");
  check(whole + "labels = { __name__ = 'b' }", 5, "cannot be set");
  check(whole + fmt::format("labels = {{ k = '{:20000}' }}", ""), 5, "16 KiB");
  check("name = 'a'\nevery = '1m'\nquery = 'sum(m'", 4, "parse error");
  CheckComplaint(Parse("[aggregate]\nname = 'a'"), "v.toml:1", "two brackets");
}

TEST_CASE_FIXTURE(Files, "patterns name each rule file once") {
  Save("rules/b.yml", kNamed);
  Save("rules/a.yml", kNamed);
  Save("rules/.#a.yml", "an editor's lock");
  Save("rules/old.yml/c.yml", kNamed);
  std::filesystem::create_symlink("a.yml", path() / "rules/link.yml");
  const Config config =
      Good(Parse("rule_files = ['rules/*.yml', './rules/../rules/b.yml',\n'none/*.yml']"));
  REQUIRE(config.rule_groups.size() == 2);
  CHECK(config.rule_groups[0].file == (path() / "rules/a.yml").string());
  CHECK(config.rule_groups[1].file == (path() / "rules/b.yml").string());
  REQUIRE(config.warnings.size() == 1);
  CHECK(config.warnings[0].contains("v.toml:2: no file matches 'none/*.yml'"));

  CheckComplaint(Parse("\nrule_files = ['none.yml']"), "v.toml:2", "No such file");
  CheckComplaint(Parse("rule_files = ['rules']"), "v.toml:1", "Is a directory");
  for (const char* value : {"'rules/a.yml'", "[1]", "['']"}) {
    CheckComplaint(Parse(fmt::format("rule_files = {}", value)), "v.toml:1", "a list of paths");
  }
}

TEST_CASE_FIXTURE(Files, "a group gives its rules their interval, limit and labels") {
  const Config config = Good(ParseRules(R"(
groups:
- name: g
  interval: 1m30s
  query_offset: 1m
  limit: 7
  labels: {team: web, tier: 1}
  rules:
  - {record: "débit.total", expr: 1e3, labels: {tier: 2.0, job: }, for: 0s, annotations: {}}
  -
- name: h
  interval: 0s
  limit: 0
  rules: [{record: b, expr: m, alert: ""}]
)"));
  REQUIRE(config.rules.size() == 2);
  CHECK(config.rules[0].name == "débit.total");
  CHECK(config.rules[0].query == "1e3");
  CHECK(config.rules[0].every_ns == 90 * kNanosPerSecond);
  CHECK(config.rules[0].max_series == 7);
  CHECK(config.rules[0].labels == Labels{{"job", ""}, {"team", "web"}, {"tier", "2.0"}});
  CHECK(config.rules[1].every_ns == kMinute);
  CHECK(config.rules[1].max_series == SIZE_MAX);
  CHECK(config.warnings.empty());
}

TEST_CASE_FIXTURE(Files, "a rule file may be empty, and only its first document counts") {
  for (const char* yaml : {"", "\xef\xbb\xbf", "# none\n", "---\n", "{}", "groups:", "groups: []",
                           "groups:\n- name: g\n  rules:\n", "---\n---\n"}) {
    CAPTURE(yaml);
    const Config config = Good(ParseRules(yaml));
    CHECK(config.rules.empty());
    CHECK(config.warnings.empty());
  }
  const Config config = Good(ParseRules(kNamed + "---\n" + kNamed));
  CHECK(config.rules.size() == 1);
  REQUIRE(config.warnings.size() == 1);
  CHECK(config.warnings[0].contains("r.yml:7: only the first document"));
}

TEST_CASE_FIXTURE(Files, "other rulers' keys pass unless they change what is recorded") {
  CHECK(Good(ParseRules("namespace: n\n" + kNamed +
                        "  partial_response_strategy: warn\n  concurrency: 2\n  type: prometheus"))
            .rules.size() == 1);
  for (const std::string key :
       {"  source_tenants: [a]", "  params: {nocache: ['1']}", "  type: vlogs"}) {
    CheckComplaint(ParseRules(kNamed + key), "r.yml:6", "would change");
    CHECK(ParseRules("groups:\n- name: g\n  rules: [{alert: A, expr: '*'}]\n" + key).ok());
  }
}

TEST_CASE_FIXTURE(Files, "a mistake in a rule file is told with its line and a remedy") {
  const auto check = [&](const std::string& yaml, int line, const char* remedy) {
    CAPTURE(yaml);
    CheckComplaint(ParseRules(yaml), fmt::format("r.yml:{}", line), remedy);
  };
  check("group:", 1, "did you mean 'groups'?");
  check("- name: g", 1, "starts with groups:");
  check("apiVersion: v1\nspec: {}", 1, "under its spec");
  check("groups: g", 1, "a dash before each");
  check(kOneRule, 2, "has no name");
  check(kNamed + "- name: g", 6, "already has a group 'g'");
  check(kNamed + "  name: h", 6, "given twice");
  check(kNamed + "  expr: m", 6, "put it in a rule");
  check(kNamed + "  interval: 60", 6, "with units");
  check(kNamed + "  interval: 1ms", 6, "100ms");
  check(kNamed + "  query_offset: soon", 6, "with units");
  check(kNamed + "  limit: many", 6, "whole number");
  check(kNamed + "  labels: [a]", 6, "must be a mapping");
  check(kNamed + "  labels: {a: [b]}", 6, "put it in quotes");
  check(kNamed + "  labels:\n    a: {{ $labels.a }}", 7, "in quotes");
  check(kNamed + "  labels: {a: caf\xe9}", 6, "save it as UTF-8");
  check(kNamed + "  labels: *none", 6, "not valid YAML");
  check(kNamed + "  labels: &own {a: *own}", 6, "its own anchor");
  check(kNamed + "  <<: text", 6, "takes a mapping");
  check(kNamed + "\tlimit: 1", 6, "not valid YAML");
  check(kNamed + "  labels:\n    a: 'b\n" + kNamed, 7, "never closed");
  check("# old line ends\rgroups: []", 1, "CR LF");
  check(",", 1, "cannot start here");

  const std::string rules = "groups:\n- name: g\n  rules:\n  - ";
  check(rules + "expr: m", 4, "either record or alert");
  check(rules + "{record: a, alert: A, expr: m}", 4, "either record or alert");
  check(rules + "alert: A", 4, "no expr");
  check(rules + "{record: a, expr: m, for: 1m}", 4, "only an alerting rule");
  check(rules + "{record: 'a{b}', expr: m}", 4, "braces");
  check(rules + "record: a\n    expr: {job=\"a\"}", 5, "in quotes");
  check(rules + "record: a\n    expr: |\n      sum(m", 5, "parse error");
}

TEST_CASE_FIXTURE(Files, "a rule file's size, depth, aliases and rules are bounded") {
  CheckComplaint(ParseRules(std::string(kMaxYamlBytes + 1, '\n')), "r.yml", "at most 8 MiB");
  CheckComplaint(ParseRules(std::string(1000, '[')), "r.yml:1", "32 deep");
  CheckComplaint(ParseRules(std::string(500'001, '[')), "r.yml", "brackets and commas");

  std::string doubling = fmt::format("- &a0 {:x<1000000}\n", "");
  for (int i = 1; i < 30; ++i) doubling += fmt::format("- &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  CheckComplaint(ParseRules(doubling), "r.yml:7", "aliases written out");

  std::string many = "groups:\n- name: g\n  rules:\n  - &r {record: a, expr: m}\n";
  for (size_t i = 0; i < Config::kMaxAggregates; ++i) many += "  - *r\n";
  CheckComplaint(ParseRules(many), "r.yml:4", "at most 10000 aggregates");
}

}  // namespace
}  // namespace varve::server::test
