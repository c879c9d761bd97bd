#pragma once

#include "engine/database.h"
#include "server/access/token.h"

namespace varve::server {

// The database as a token with a `match` has it. The endpoints of such a token's requests get no
// other, so none of them can forget the match. For one request; both arguments must outlive it.
class ConfinedDatabase final : public engine::Database {
 public:
  ConfinedDatabase(engine::Database& whole, const Grant& grant) : whole_(whole), grant_(grant) {}

  // Whether a write failed for the match alone.
  bool denied() const { return denied_; }

  // Refuses each point that has a series outside the match. If that leaves none it fails, and is
  // denied(): the sender's settings are then at fault and not its data.
  Result<engine::WriteOutcome> Write(const engine::WriteBatch& batch, engine::KeyDecoder& keys,
                                     engine::OnRefusal on_refusal) override;
  Result<engine::WriteOutcome> WriteBuckets(const engine::WriteBatch& batch,
                                            std::span<const engine::Bucket> buckets,
                                            engine::KeyDecoder& keys) override;
  std::shared_ptr<const engine::Snapshot> TakeSnapshot() override;
  Result<std::optional<engine::BucketCut>> Delete(std::span<const engine::Selector> selectors,
                                                  TimeRange range) override;

  // Descriptions have no labels. They are stored with the match as their scope, and are for
  // VisibleMetadata to choose from.
  Status UpdateMetadata(std::span<const engine::MetricMetadata> updates, std::string_view) override;
  std::vector<engine::MetricMetadata> Metadata(std::string_view scope) const override {
    return whole_.Metadata(scope);
  }
  std::vector<std::string> MetadataScopes() const override { return whole_.MetadataScopes(); }

  // The rest concerns the whole server, so it fails, does nothing or tells nothing.
  Status Compact() override { return Refusal(); }
  Status CatchUp() override { return Refusal(); }
  void SetRetention(engine::Retention) override {}
  Result<engine::Preview> PreviewRetention(const std::function<Status()>&) override {
    return Refusal();
  }
  void SetAggregates(std::vector<engine::Aggregate>) override {}
  Result<std::vector<engine::AggregateStatus>> InspectAggregates(bool) override {
    return Refusal();
  }
  // Only what admission needs, which no reply shows.
  engine::Statistics GetStatistics() override {
    return {.lingering_head_bytes = whole_.GetStatistics().lingering_head_bytes};
  }

 private:
  Status Refusal() const { return grant_.Check(need::kAdminAll); }

  engine::Database& whole_;
  const Grant& grant_;
  bool denied_ = false;
};

}  // namespace varve::server
