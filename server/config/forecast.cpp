#include "server/config/forecast.h"

#include "engine/base/logging.h"
#include "server/protocol/time_text.h"

namespace varve::server {

std::string FormatSize(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::string_view kPrefixes = "KMGTPE";
  size_t prefix = 0;
  double size = bytes / 1024.0;
  for (; size >= 1024; ++prefix) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, kPrefixes[prefix]);
}

std::string DescribeLife(const engine::Policy& policy) {
  const auto until = [](int64_t age_ns) {
    return age_ns == engine::kForever ? "forever"
                                      : fmt::format("until {} old", FormatDuration(age_ns));
  };
  std::string text = "raw " + until(policy.raw_ns);
  for (const engine::Tier& tier : policy.tiers) {
    text += fmt::format(", then every {} {}", FormatDuration(tier.every_ns), until(tier.keep_ns));
  }
  return policy.longest_ns() == engine::kForever ? text : text + ", then deleted";
}

void LogForecast(const Forecast& forecast) {
  const auto& [config, preview] = forecast;
  for (size_t i = 0; i < config->details.size(); ++i) {
    const engine::PolicyPreview& policy = preview.policies[i];
    const std::string name = config->NameOfPolicy(i);
    Log(Severity::kInfo, "{} has {} series: {}", name, policy.series,
        DescribeLife(config->retention.policies[i]));
    const auto announce = [&](const std::optional<engine::PolicyPreview::Event>& event,
                              std::string_view fate) {
      if (!event) return;
      // What only the hold still keeps may be the work of a mistake.
      const bool overdue = event->at <= forecast.preview.held_until;
      Log(overdue ? Severity::kWarning : Severity::kInfo,
          "{}: about {} of data up to {} will {} at {}", name, FormatSize(event->bytes),
          FormatTime(event->through), fate, FormatTime(FloorTo(event->at, kNanosPerSecond)));
    };
    announce(policy.next_downsampling, "be downsampled");
    announce(policy.next_expiry, "expire");
  }
}

}  // namespace varve::server
