#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>

#include "engine/database.h"
#include "server/access/exposure.h"
#include "server/config/config.h"
#include "server/config/forecast.h"
#include "server/scrape/scraper.h"

namespace varve::server {

// The state of each aggregate of a configuration.
struct AggregateReport {
  std::shared_ptr<const Config> config;
  std::vector<engine::AggregateStatus> statuses;  // One for each of its rules.
};

// The configuration that a server runs on. Thread-safe.
class LiveConfig {
 public:
  LiveConfig(Config config, Exposure exposure, scrape::Scraper& scraper);
  ~LiveConfig();

  // Call once, before any method that needs the database. `database` has the configuration's
  // retention and aggregates, and must outlive this object. Logs the forecast in the background.
  void Start(engine::Database& database);

  // Reads the file again, and logs the outcome and, if the policies changed, their forecast. A
  // failure is kInvalid and changes nothing.
  Status Reload();

  std::shared_ptr<const Config> current() const;
  bool last_reload_ok() const { return last_reload_ok_; }
  // `poll` is as in Database::PreviewRetention.
  Result<Forecast> MakeForecast(const std::function<Status()>& poll) const;
  // `with_holds` is as in Database::InspectAggregates.
  Result<AggregateReport> InspectAggregates(bool with_holds) const;

 private:
  // The current one, once the database has its settings.
  std::shared_ptr<const Config> Settled() const;
  void BeginAnnouncement();
  void EndAnnouncement();

  const Exposure exposure_;
  scrape::Scraper& scraper_;
  engine::Database* database_ = nullptr;
  // Under it, the database's settings are those of `current_`. Changing them may have to wait.
  mutable std::mutex settings_mutex_;
  mutable std::mutex mutex_;  // Every request takes this one.
  std::shared_ptr<const Config> current_;
  std::atomic<bool> last_reload_ok_ = true;

  std::mutex reload_mutex_;  // Orders reloads, and guards `announcement_`.
  std::future<void> announcement_;
  std::atomic<bool> announcement_canceled_ = false;
};

}  // namespace varve::server
