#pragma once

#include <absl/container/node_hash_map.h>

#include <atomic>

#include "server/protocol/exposition.h"
#include "server/protocol/series_batch.h"
#include "server/scrape/job.h"

namespace varve::server::scrape {

// What the recorders of all targets may remember between scrapes.
struct SeriesAllowance {
  const size_t max_bytes;
  std::atomic<size_t> used_bytes = 0;
};

// Turns the pages of one target into samples. It remembers the target's series, so that each one's
// labels are worked out once, and so that it gets a staleness marker when it vanishes. For one
// thread at a time.
class Recorder {
 public:
  struct Scrape {
    Timestamp time;
    double seconds;
    Status status;  // Of fetching.
    std::string_view body;
    bool is_open_metrics;
  };

  explicit Recorder(SeriesAllowance& allowance) : allowance_(allowance) {}
  Recorder(const Recorder&) = delete;
  ~Recorder() { allowance_.used_bytes -= used_bytes_; }

  // Adds the page's samples, and those that describe the scrape. If it returns a failure, `up` is 0
  // and nothing of the page was added. The batch borrows from this object until its next call.
  Status Record(const Target& target, const Scrape& scrape, SeriesBatch& batch);
  // Marks every series as stale, for a target that is gone.
  void Retire(const Target& target, Timestamp time, SeriesBatch& batch);

 private:
  struct Series {
    std::string key;           // Empty if the rules drop it.
    uint64_t last_scrape = 0;  // In which it was seen.
    bool is_live = false;      // A marker is due when it vanishes.
  };
  using Table = absl::node_hash_map<Fingerprint, Series, Fingerprint::Hash>;  // By spelling.
  struct Sample {
    Series* series;
    std::optional<Timestamp> time;
    double value;
  };
  struct Counts {
    size_t scraped = 0;
    size_t distinct = 0;
    size_t kept = 0;
    size_t added = 0;
  };

  Status ReadPage(const Target& target, const Scrape& scrape, std::vector<Sample>& samples,
                  Counts& counts, SeriesBatch& batch);
  Result<Table::pointer> Find(const Target& target, std::string_view spelled, Counts& counts,
                              SeriesBatch& batch);
  Result<std::string> KeyOf(const Target& target, std::string_view spelled, SeriesBatch& batch);
  void Describe(std::span<const std::string_view> descriptions, SeriesBatch& batch);
  // Forgets those that the present scrape lacks.
  void Sweep(Timestamp time, SeriesBatch& batch);
  static void AddReport(const Target& target, Timestamp time, std::span<const double> values,
                        SeriesBatch& batch);
  static size_t BytesOf(const std::string& key);

  SeriesAllowance& allowance_;
  size_t used_bytes_ = 0;
  size_t outdated_bytes_ = 0;  // Of those, the series of earlier rules, which are about to go.
  Table series_;
  // As on the last page. The next is most often the same, which saves cache misses in the table.
  std::vector<Table::pointer> order_;
  uint64_t scrapes_ = 0;
  // Under other rules, the same spelling may be another series.
  std::shared_ptr<const Job> job_;
  uint64_t jobs_ = 0;
  Fingerprint descriptions_;
};

}  // namespace varve::server::scrape
