#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/database.h"
#include "server/api/api.h"
#include "tests/server/client.h"
#include "tests/server/running_server.h"
#include "tests/server/scratch_folder.h"

namespace varve::server::test {

inline const std::string kFormType = "Content-Type: application/x-www-form-urlencoded\r\n";

class StoppedClock final : public Clock {
 public:
  Timestamp Now() const override { return 1'700'000'000'123'456'789; }
  int64_t Uptime() const override { return 0; }
};

// The real engine, with a place for a test to fail a write or hold up a read.
class HookedDatabase final : public engine::Database {
 public:
  HookedDatabase(const std::string& directory, const Clock& clock)
      : real_(*Open({.directory = directory, .clock = &clock})) {}

  Result<engine::WriteOutcome> Write(const engine::WriteBatch& batch, engine::KeyDecoder& keys,
                                     engine::OnRefusal on_refusal) override {
    if (disk_full) return Status(StatusCode::kUnavailable, "No space left on device");
    return real_->Write(batch, keys, on_refusal);
  }
  Result<engine::WriteOutcome> WriteBuckets(const engine::WriteBatch& batch,
                                            std::span<const engine::Bucket> buckets,
                                            engine::KeyDecoder& keys) override {
    return real_->WriteBuckets(batch, buckets, keys);
  }
  std::shared_ptr<const engine::Snapshot> TakeSnapshot() override {
    ++snapshots;
    Eventually([&] { return !reads_held; });
    return real_->TakeSnapshot();
  }
  Status Compact() override { return real_->Compact(); }
  Status CatchUp() override { return real_->CatchUp(); }
  Result<std::optional<engine::BucketCut>> Delete(std::span<const engine::Selector> selectors,
                                                  TimeRange range) override {
    return real_->Delete(selectors, range);
  }
  void SetRetention(engine::Retention retention) override {
    real_->SetRetention(std::move(retention));
  }
  Result<engine::Preview> PreviewRetention(const std::function<Status()>& poll) override {
    return real_->PreviewRetention(poll);
  }
  void SetAggregates(std::vector<engine::Aggregate> aggregates) override {
    real_->SetAggregates(std::move(aggregates));
  }
  Result<std::vector<engine::AggregateStatus>> InspectAggregates(bool with_holds) override {
    return real_->InspectAggregates(with_holds);
  }
  Status UpdateMetadata(std::span<const engine::MetricMetadata> updates,
                        std::string_view scope = {}) override {
    return real_->UpdateMetadata(updates, scope);
  }
  std::vector<engine::MetricMetadata> Metadata(std::string_view scope) const override {
    return real_->Metadata(scope);
  }
  std::vector<std::string> MetadataScopes() const override { return real_->MetadataScopes(); }
  engine::Statistics GetStatistics() override { return real_->GetStatistics(); }

  std::atomic<bool> disk_full = false;
  std::atomic<bool> reads_held = false;
  std::atomic<int> snapshots = 0;

 private:
  std::unique_ptr<engine::Database> real_;
};

// The whole server on an empty folder, and a client of it.
struct ApiServer {
  explicit ApiServer(const std::function<void(ApiOptions&)>& adjust = nullptr);

  // Saves `toml` as the configuration file, and reloads it.
  Reply Configure(std::string_view toml);
  // Line protocol in seconds, which must be accepted.
  void Write(std::string_view lines);
  // The lines of an export, sorted.
  std::string Export(std::string_view selector = R"({__name__!=""})", std::string_view more = "");
  // `more` is further parameters, each with its &.
  Reply Query(std::string_view expression, std::string_view more = "");
  // What a GET under /api/v1/ gives as "data", or else its whole reply.
  std::string Data(std::string_view target);
  // The value on this line of /metrics, or -1.
  double Metric(std::string_view series);

  StoppedClock clock;
  ScratchFolder folder;
  HookedDatabase database{folder.path() / "data", clock};
  Api api;
  RunningServer server{api};
  Client client{server.port()};
};

}  // namespace varve::server::test
