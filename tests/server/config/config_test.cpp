#include "server/config/config.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <fstream>

#include "server/protocol/time_text.h"
#include "tests/server/scratch_folder.h"

namespace varve::server::test {
namespace {

using doctest::Contains;
using engine::kForever;

constexpr int64_t kMinuteNs = 60 * kNanosPerSecond;
constexpr int64_t kDayNs = 1440 * kMinuteNs;

Config Parsed(std::string_view toml) {
  Result<Config> config = ParseConfig(toml, "v.toml");
  REQUIRE_MESSAGE(config.ok(), std::string(config.status().message()));
  return *std::move(config);
}

doctest::String Complaint(const Result<Config>& config) {
  CHECK(config.status().code() == StatusCode::kInvalid);
  return std::string(config.status().message()).c_str();
}

TEST_CASE("a configuration reads the same however it was saved") {
  for (const auto& [start, newline] : {std::pair("", "\n"), std::pair("\xef\xbb\xbf", "\r\n")}) {
    const Config config = Parsed(fmt::format(
        "{0}max_disk = '500GiB'{1}{1}[[policy]]  # hosts{1}match = '{{db=\"telegraf\"}}'{1}"
        "raw = '1w'{1}tiers = [{{ every = '1m', keep = '90d' }}, {{ every = '1h', keep = '2y' "
        "}}]{1}"
        "[[policy]]{1}lookback = '1h30m'",
        start, newline));
    CHECK(config.retention.max_disk_bytes == uint64_t{500} << 30);
    const engine::Policy hosts = {
        {*engine::Matcher::Make("db", engine::MatchType::kEqual, "telegraf")},
        7 * kDayNs,
        {{kMinuteNs, 90 * kDayNs}, {60 * kMinuteNs, 730 * kDayNs}}};
    CHECK(config.retention.policies == std::vector{hosts, {{}, kForever, {}}});
    CHECK(config.details[1].line == 7);
    REQUIRE(config.lookback_rules.size() == 2);
    CHECK(config.lookback_rules[0].lookback_ns == 5 * kMinuteNs);
    CHECK(config.lookback_rules[1].lookback_ns == 90 * kMinuteNs);
    CHECK(config.warnings.empty());
  }
}

TEST_CASE("what a configuration leaves out keeps everything") {
  CHECK(Parsed("").retention.max_disk_bytes == UINT64_MAX);
  CHECK(Parsed("policy = []").retention.policies.empty());
  CHECK(Parsed("[[policy]]\nraw = '1d'\nlookback = '300s'").lookback_rules.empty());
}

TEST_CASE("a policy may name every series, and one that it shadows gets a warning") {
  const auto before_cpu = [](std::string_view match) {
    return Parsed(
        fmt::format("[[policy]]\nmatch = '{}'\n[[policy]]\nmatch = 'cpu{{a=\"b\"}}'", match));
  };
  for (const char* all :
       {"{}", R"({__name__=~".*"})", R"({__name__=~".+"})", R"({__name__!=""})", R"({a=~".*"})"}) {
    CAPTURE(all);
    const Config config = before_cpu(all);
    CHECK(config.retention.policies[0].match.empty());
    REQUIRE(config.warnings.size() == 1);
    CHECK(config.warnings[0].starts_with("v.toml:3: this policy never applies"));
  }
  CHECK(before_cpu("cpu").warnings.size() == 1);
  for (const char* some : {R"({env!="prod"})", R"({a=~".+"})", R"({a=""})", R"({a!~".*"})"}) {
    CAPTURE(some);
    CHECK(before_cpu(some).retention.policies[0].match.size() == 1);
    CHECK(before_cpu(some).warnings.empty());
  }
}

TEST_CASE("a mistake in a configuration is told with its line and a remedy") {
  const auto check = [](const std::string& toml, int line, const char* remedy) {
    CAPTURE(toml);
    const doctest::String complaint = Complaint(ParseConfig(toml, "v.toml"));
    CHECK(complaint == Contains(fmt::format("v.toml:{}: ", line).c_str()));
    CHECK(complaint == Contains(remedy));
  };
  check("\nmaxdisk = '1GiB'", 2, "did you mean 'max_disk'?");
  check("[[policies]]", 1, "did you mean 'policy'?");
  check("raw = '7d'", 1, "below a [[policy]] line");
  check("[policy]\nraw = '7d'", 1, "two brackets");
  check("[[view]]\nname = 'a'", 1, "the keys here are max_disk, ");
  check("max_disk = 500", 1, R"(max_disk = "500GiB")");
  check("max_disk = 'much'", 1, "not a size");
  check(std::string("\xff\xfem\0", 4), 1, "save it as UTF-8");

  const std::string policy = "[[policy]]\n";
  check(policy + "mtach = 'cpu'", 2, "did you mean 'match'?");
  check(policy + "max_disk = '1GiB'", 2, "above the first [[policy]]");
  check(policy + "raw = 7d", 2, R"(raw = "7d")");
  check(policy + "raw = '1d'\nraw = '2d'", 3, "given once");
  check(policy + "raw = 7", 2, "in quotes");
  check(policy + "raw = '0s'", 2, "must not be zero");
  check(policy + "raw = '1000y'", 2, "292 years");
  for (const char* duration : {"7", "7 days", "1.5h", "-1d", "1M", ""}) {
    check(policy + fmt::format("lookback = '{}'", duration), 2, "m (minutes)");
  }
  for (const char* match : {"", "{a=b}", "{a=~\"(\"}", "cpu[5m]", "{} or cpu", "{,}"}) {
    check(policy + fmt::format("match = '{}'", match), 2, "write a PromQL selector");
  }
  check(policy + "tiers = [{ every = '1m', keep = '1y' }]", 2, "raw data is kept forever");
  check(policy + "tiers = ['1m']", 2, "list of tables");

  const std::string tiers = policy + "raw = '7d'\ntiers = [\n";
  check(tiers + "{ every = '1m', keep = '6d' }]", 4, R"(make it "7d" or more)");
  check(tiers + "{ every = '1m' }]", 4, "both every and keep");
  check(tiers + "{ evry = '1m', keep = '1y' }]", 4, "did you mean 'every'?");
  for (const char* every : {"999ms", "366d", "forever"}) {
    check(tiers + fmt::format("{{ every = '{}', keep = '9y' }}]", every), 4, R"("1s" to "1y")");
  }
  const std::string second = tiers + "{ every = '2m', keep = '90d' },\n";
  check(second + "{ every = '1m', keep = '1y' }]", 5, "out of order");
  check(second + "{ every = '2m', keep = '1y' }]", 5, "out of order");
  check(second + "{ every = '5m', keep = '1y' }]", 5, R"(try "6m")");
  check(second + "{ every = '1h', keep = '30d' }]", 5, R"(make it "90d" or more)");
  check(tiers + "{ every = '1m', keep = 'forever' },\n{ every = '1h', keep = 'forever' }]", 5,
        "would never be used");

  std::string many;
  for (size_t i = 0; i <= Config::kMaxPolicies; ++i) many += policy;
  check(many, Config::kMaxPolicies + 1, "at most 1000 policies");
}

TEST_CASE("a key of any depth is refused without exhausting the stack") {
  std::string key;
  while (key.size() < 40'000) key += "a.";
  CHECK(Complaint(ParseConfig(key + "a = 1", "v.toml")) == Contains("unknown key"));
  CHECK(Complaint(ParseConfig(key + "a.a = 1", "v.toml")) == Contains("at most 20000 dots"));
}

TEST_CASE("a configuration that cannot be read whole is an error") {
  const ScratchFolder folder;
  const std::string path = folder.path() / "varve.toml";
  CHECK(Complaint(LoadConfig(path)) == Contains("No such file"));
  CHECK(Complaint(LoadConfig(folder.path())) == Contains("Is a directory"));
  std::ofstream(path) << std::string(Config::kMaxFileBytes, '\n');
  CHECK(LoadConfig(path).ok());
  std::ofstream(path, std::ios::app) << "[[policy]]";
  CHECK(Complaint(LoadConfig(path)) == Contains("at most 1 MiB"));
}

TEST_CASE("times and durations are spelled exactly") {
  for (const std::string text : {"1ms", "1m30s", "7d", "2y", "366d", "1d1h1m1s1ms"}) {
    CHECK(FormatDuration(*query::ParseDuration(text)) == text);
  }
  CHECK(FormatSeconds(-1) == "-0.000000001");
  CHECK(FormatSeconds(kMinTimestamp) == "-9223372036.854775808");
  CHECK(FormatTime(-1) == "1969-12-31T23:59:59.999999999Z");
}

}  // namespace
}  // namespace varve::server::test
