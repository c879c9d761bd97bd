#include "server/scrape/job.h"

#include <absl/strings/ascii.h>

#include "engine/base/error.h"
#include "query/query.h"
#include "server/config/files.h"
#include "server/http/text.h"
#include "server/protocol/line/source.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"
#include "server/protocol/time_text.h"

namespace varve::server::scrape {
namespace {

constexpr std::string_view kParameterPrefix = "__param_";
// Keeps the time of the next scrape in range.
constexpr int64_t kMaxIntervalNs = 365 * 86'400 * kNanosPerSecond;

// Percent-encodes all but letters, digits and `kept`.
std::string Escaped(std::string_view text, std::string_view kept = "-._~") {
  std::string escaped;
  for (const char byte : text) {
    const bool is_plain = absl::ascii_isalnum(byte) || kept.contains(byte);
    escaped += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", uint8_t(byte));
  }
  return escaped;
}

std::string ResourceOf(const Job& job, const Labels& labels) {
  auto parameters = job.parameters;
  for (const auto& [label, value] : labels) {
    if (!label.starts_with(kParameterPrefix)) continue;
    std::vector<std::string>& values = parameters[label.substr(kParameterPrefix.size())];
    (values.empty() ? values.emplace_back() : values[0]) = value;
  }
  const std::string_view path = ValueOf(labels, "__metrics_path__");
  std::string resource = (path.starts_with('/') ? "" : "/") + Escaped(path, "-._~/$&+,:;=@");
  char separator = '?';
  for (const auto& [name, values] : parameters) {
    for (const std::string& value : values) {
      resource += std::exchange(separator, '&') + Escaped(name) + '=' + Escaped(value);
    }
  }
  return resource;
}

Result<int64_t> DurationOf(const Labels& labels, std::string_view name) {
  Result<int64_t> duration_ns = query::ParseDuration(ValueOf(labels, name));
  if (duration_ns.ok() && *duration_ns > 0 && *duration_ns <= kMaxIntervalNs) return duration_ns;
  return Error(StatusCode::kInvalid, "{} is {}, and must be a duration from 1ms to 1y", name,
               Quoted(ValueOf(labels, name)));
}

}  // namespace

Result<std::string> Secret::Read() const {
  constexpr size_t kMaxBytes = 64 << 10;
  if (file.empty()) return text;
  VARVE_ASSIGN(const std::string content, ReadStart(file, kMaxBytes, "the secret in"));
  std::string_view secret = content;
  TakePrefix(secret, line::kByteOrderMark);
  if (content.size() <= kMaxBytes) return std::string(Trim(secret));
  return Error(StatusCode::kInvalid, "{:?} is longer than the limit of {} bytes", file, kMaxBytes);
}

Result<Target> Target::Of(std::shared_ptr<const Job> job, Labels listed) {
  listed.insert({{"job", job->name},
                 {"__scheme__", job->scheme},
                 {"__metrics_path__", job->path},
                 {"__scrape_interval__", FormatDuration(job->interval_ns)},
                 {"__scrape_timeout__", FormatDuration(job->timeout_ns)}});
  for (const auto& [name, values] : job->parameters) {
    if (!values.empty() && !values[0].empty())
      listed.emplace(std::string(kParameterPrefix) + name, values[0]);
  }
  Target target{.job = std::move(job), .discovered = listed};
  target.dropped = !Relabel(target.job->target_rules, listed);
  if (target.dropped) return target;

  target.scheme = ValueOf(listed, "__scheme__");
  target.address = ValueOf(listed, "__address__");
  target.resource = ResourceOf(*target.job, listed);
  if (target.scheme != "http" && target.scheme != "https") {
    return Error(StatusCode::kInvalid, "the scheme {} is not http or https", Quoted(target.scheme));
  }
  // The next message would show the password.
  if (target.address.contains('@')) {
    return Status(StatusCode::kInvalid, "its address holds an @: give credentials in basic_auth");
  }
  if (target.address.empty() || target.address.find_first_of("/?# \t\r\n") != std::string::npos) {
    return Error(StatusCode::kInvalid, "{} is not a host and port, as in localhost:9100",
                 Quoted(target.address));
  }
  VARVE_ASSIGN(target.interval_ns, DurationOf(listed, "__scrape_interval__"));
  VARVE_ASSIGN(target.timeout_ns, DurationOf(listed, "__scrape_timeout__"));
  if (target.timeout_ns > target.interval_ns) {
    return Status(StatusCode::kInvalid, "its timeout is longer than its interval");
  }
  listed.emplace("instance", target.address);
  std::erase_if(listed, [](const auto& label) { return label.first.starts_with("__"); });
  for (const auto& [name, value] : listed) {
    VARVE_TRY(CheckName("label name", name));
    VARVE_TRY(CheckName("label value", value));
  }
  target.labels = std::move(listed);
  return target;
}

}  // namespace varve::server::scrape
