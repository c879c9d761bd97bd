#pragma once

#include <memory>
#include <mutex>

#include "engine/database.h"
#include "server/scrape/job.h"

namespace varve::server::scrape {

struct TargetStatus {
  std::shared_ptr<const Target> target;
  // Of the last scrape, if there was one.
  std::optional<Timestamp> time;
  double seconds = 0;
  std::string error;
};

// Scrapes the targets of some jobs into a database. It has no thread until there is a job.
// Thread-safe.
class Scraper {
 public:
  // Of the server's `memory_bytes`, it takes a sixteenth for pages and as much for series.
  Scraper(uint64_t memory_bytes, const Clock& clock);
  ~Scraper();

  // A target that stays goes on at its pace, and the series of one that goes are marked stale.
  // `database` must be the same each time, and outlive this object.
  void Configure(Jobs jobs, engine::Database& database);

  // By job, and those that were dropped too.
  std::vector<TargetStatus> Targets() const;
  uint64_t exemplars_skipped() const;

 private:
  class Crew;

  const uint64_t memory_bytes_;
  const Clock& clock_;
  mutable std::mutex mutex_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace varve::server::scrape
