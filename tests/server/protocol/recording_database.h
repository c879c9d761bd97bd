#pragma once

#include <doctest/doctest.h>

#include <bit>
#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "engine/database.h"
#include "server/protocol/line_protocol.h"

namespace varve::server::test {

// A float that compares by its bits.
struct Float {
  Float(double value) : bits(std::bit_cast<uint64_t>(value)) {}
  bool operator==(const Float&) const = default;

  uint64_t bits;
};

struct PackedHistogram {
  bool operator==(const PackedHistogram&) const = default;

  std::string bytes;
};

using Value = std::variant<Float, int64_t, uint64_t, bool, std::string, PackedHistogram>;
using Tags = std::map<std::string, std::string>;

// A point with nothing borrowed and nothing left to decode.
struct Point {
  bool operator==(const Point&) const = default;

  std::string measurement;
  Tags tags;
  std::map<std::string, Value> fields;
  Timestamp time = 0;
};

// What a request came to.
struct Written {
  std::vector<uint32_t> refused_numbers() const;

  IngestReport report;
  std::vector<Point> points;
};

// Keeps the points that it is given. Like the engine it trusts fingerprints, decodes only the keys
// that it has not met, and refuses a repeated tag. It checks what a batch and a decoder promise.
class RecordingDatabase final : public engine::Database {
 public:
  Result<engine::WriteOutcome> Write(const engine::WriteBatch& batch, engine::KeyDecoder& keys,
                                     engine::OnRefusal on_refusal) override;
  Result<engine::WriteOutcome> WriteBuckets(const engine::WriteBatch&,
                                            std::span<const engine::Bucket>,
                                            engine::KeyDecoder&) override {
    return Status(StatusCode::kInvalid, "no write protocol has buckets");
  }
  Status UpdateMetadata(std::span<const engine::MetricMetadata> updates,
                        std::string_view scope) override;
  std::vector<engine::MetricMetadata> Metadata(std::string_view = {}) const override {
    return metadata_;
  }
  std::vector<std::string> MetadataScopes() const override { return {""}; }
  std::shared_ptr<const engine::Snapshot> TakeSnapshot() override { return nullptr; }
  Status Compact() override { return {}; }
  Status CatchUp() override { return {}; }
  Result<std::optional<engine::BucketCut>> Delete(std::span<const engine::Selector>,
                                                  TimeRange) override {
    return std::nullopt;
  }
  void SetRetention(engine::Retention) override {}
  Result<engine::Preview> PreviewRetention(const std::function<Status()>&) override {
    return engine::Preview();
  }
  void SetAggregates(std::vector<engine::Aggregate>) override {}
  Result<std::vector<engine::AggregateStatus>> InspectAggregates(bool) override {
    return std::vector<engine::AggregateStatus>();
  }
  engine::Statistics GetStatistics() override { return {}; }

  std::vector<Point> points;
  size_t keys_decoded = 0;
  Status failure;  // What every write returns, unless it is success.

 private:
  Result<Point> RowOf(const engine::WriteBatch::Point& point, engine::KeyDecoder& keys);

  std::unordered_map<Fingerprint, Point, Fingerprint::Hash> rows_;
  std::vector<engine::MetricMetadata> metadata_;
};

// A copy with nothing after it, so that a sanitizer sees any read past its end.
class Unpadded {
 public:
  explicit Unpadded(std::string_view bytes) : bytes_(bytes.begin(), bytes.end()) {}
  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

// Writes line protocol to an empty database. The request as a whole must succeed.
Written WriteLines(std::string_view body, const LineProtocolOptions& options = {});

// As an export spells it.
std::string JsonOf(const PackedHistogram& histogram);

std::string Repeated(std::string_view text, size_t count);

inline bool Mentions(std::string_view text, std::string_view part) { return text.contains(part); }

std::ostream& operator<<(std::ostream& out, const Point& point);
std::ostream& operator<<(std::ostream& out, const std::vector<Point>& points);

}  // namespace varve::server::test
