#include "server/config/live_config.h"

#include <chrono>

#include "engine/base/logging.h"
#include "server/config/access.h"

namespace varve::server {
namespace {

// Most forecasts take less, and are then in the log by the time that a reload returns.
constexpr std::chrono::seconds kAnnouncementPatience(1);

void LogWarnings(const Config& config) {
  for (const std::string& warning : config.warnings) LogLine(Severity::kWarning, warning);
}

Result<Config> LoadSuccessor(const Config& running, Exposure exposure) {
  if (running.path.empty()) {
    return Status(StatusCode::kInvalid, "the server was started without --config");
  }
  VARVE_ASSIGN(Config next, LoadConfig(running.path));
  VARVE_TRY(CheckAccessChange(running, next, exposure));
  if (next.bucket != running.bucket)
    return Status(StatusCode::kInvalid, "a change to [bucket] takes a restart");
  if (next.tokens.empty() && !running.tokens.empty()) {
    next.warnings.push_back(running.path + ": the last token is gone, so no request needs one");
  }
  return next;
}

}  // namespace

LiveConfig::LiveConfig(Config config, Exposure exposure, scrape::Scraper& scraper)
    : exposure_(exposure),
      scraper_(scraper),
      current_(std::make_shared<const Config>(std::move(config))) {}

LiveConfig::~LiveConfig() { EndAnnouncement(); }

void LiveConfig::Start(engine::Database& database) {
  const std::lock_guard reloading(reload_mutex_);
  database_ = &database;
  scraper_.Configure(current()->scrape_jobs, database);
  LogWarnings(*current());
  BeginAnnouncement();
}

Status LiveConfig::Reload() {
  const std::lock_guard reloading(reload_mutex_);
  const std::shared_ptr<const Config> old = current();
  Result<Config> loaded = LoadSuccessor(*old, exposure_);
  last_reload_ok_ = loaded.ok();
  if (!loaded.ok()) {
    Log(Severity::kError, "cannot reload, so the running settings stay: {}",
        loaded.status().message());
    return loaded.status();
  }

  const auto config = std::make_shared<const Config>(*std::move(loaded));
  const bool changed = config->retention.policies != old->retention.policies;
  if (changed) EndAnnouncement();
  {
    const std::lock_guard settling(settings_mutex_);
    std::unique_lock lock(mutex_);
    current_ = config;
    lock.unlock();
    database_->SetAggregates(config->aggregates);
    database_->SetRetention(config->retention);
  }
  scraper_.Configure(config->scrape_jobs, *database_);
  Log(Severity::kInfo, "reloaded {:?}{}", config->path,
      changed ? "; the policies changed, so nothing is downsampled or expires for an hour" : "");
  LogWarnings(*config);
  if (changed) BeginAnnouncement();
  if (changed && announcement_.valid()) announcement_.wait_for(kAnnouncementPatience);
  return {};
}

std::shared_ptr<const Config> LiveConfig::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

std::shared_ptr<const Config> LiveConfig::Settled() const {
  const std::lock_guard settling(settings_mutex_);
  return current();
}

Result<Forecast> LiveConfig::MakeForecast(const std::function<Status()>& poll) const {
  while (true) {
    const std::shared_ptr<const Config> before = Settled();
    VARVE_ASSIGN(engine::Preview preview, database_->PreviewRetention(poll));
    // After a reload there is no telling which policies the preview saw.
    if (current() == before) return Forecast{before, std::move(preview)};
  }
}

Result<AggregateReport> LiveConfig::InspectAggregates(bool with_holds) const {
  while (true) {
    const std::shared_ptr<const Config> before = Settled();
    VARVE_ASSIGN(auto statuses, database_->InspectAggregates(with_holds));
    if (current() == before) return AggregateReport{before, std::move(statuses)};
  }
}

void LiveConfig::BeginAnnouncement() {
  if (current()->retention.policies.empty()) return;
  announcement_canceled_ = false;
  announcement_ = std::async(std::launch::async, [this] {
    const Result<Forecast> forecast = MakeForecast([this] {
      return announcement_canceled_ ? Status(StatusCode::kCanceled, "canceled") : Status();
    });
    if (forecast.ok()) return LogForecast(*forecast);
    if (forecast.status().code() == StatusCode::kCanceled) return;
    Log(Severity::kError, "cannot tell what the policies will do: {}", forecast.status().message());
  });
}

void LiveConfig::EndAnnouncement() {
  announcement_canceled_ = true;
  if (announcement_.valid()) announcement_.wait();
}

}  // namespace varve::server
