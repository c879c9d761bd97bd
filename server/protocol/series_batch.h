#pragma once

#include "engine/base/arena.h"
#include "engine/database.h"
#include "server/protocol/histogram_draft.h"
#include "server/protocol/ingest.h"
#include "server/protocol/label_key.h"

namespace varve::server {

// Fills a WriteBatch for the protocols that name a series by its labels alone, and reports on it.
class SeriesBatch {
 public:
  // Clears `batch`. All are borrowed, and the first two are as for a RowFinisher.
  SeriesBatch(std::string_view database, std::span<const engine::Label> labels,
              engine::WriteBatch& batch);

  // Name the series of the samples that follow, by a key as in label_key.h. `origin` must not fall.
  // The first borrows the key.
  void Name(std::string_view key, uint32_t origin) {
    point_ = {.key_fingerprint = FingerprintOf(key) + context_, .key = key, .origin = origin};
  }
  void NameByCopy(std::string_view key, uint32_t origin) {
    batch_.decoder_bytes += key.size();
    Name(keys_.Copy(key), origin);
  }

  // `type` is a float or an integer.
  void Add(Timestamp time, engine::Word word, engine::ValueType type = engine::ValueType::kFloat) {
    point_.time = time;
    point_.layout = static_cast<uint32_t>(type);
    batch_.points.push_back(point_);
    batch_.words.push_back(word);
  }
  void AddFloat(Timestamp time, double value) { Add(time, std::bit_cast<engine::Word>(value)); }
  // Refuses one that is inconsistent, and returns whether it did not.
  bool AddHistogram(Timestamp time, HistogramDraft& histogram);
  // Counts a sample of the series as refused.
  void Refuse(std::string_view cause);
  // Of two for one name, the later wins.
  void Describe(engine::MetricMetadata metadata);

  // To be called after each series or sample. Fails as WriteBatch::Reserve does.
  Status Pace() {
    const size_t bytes =
        batch_.points.size() * kPointBytes + batch_.text_pool.size() + batch_.decoder_bytes;
    if (bytes < next_reserve_bytes_) [[likely]]
      return {};
    next_reserve_bytes_ = bytes + kBytesPerReserve;
    return batch_.Reserve();
  }

  // Stores the metadata, and the samples whose labels are sound. If a key is broken protobuf, it
  // throws and stores nothing.
  Status Store(engine::Database& database);
  // Visits the samples that the database then refused, all of them and in order. `match` is what it
  // is confined to.
  void ForEachRefused(std::span<const engine::Matcher> match,
                      const std::function<void(const engine::WriteBatch::Point&)>& visit);

  engine::KeyDecoder& keys() { return decoder_; }
  IngestReport& report() { return report_; }

 private:
  static constexpr size_t kPointBytes = 64;
  static constexpr size_t kBytesPerReserve = 64 << 10;

  Status StoreSamples(engine::Database& database);
  Status StoreMetadata(engine::Database& database);

  const Fingerprint context_;
  LabelKeyDecoder decoder_;
  engine::WriteBatch& batch_;
  engine::Arena keys_;
  engine::WriteBatch::Point point_{};
  size_t next_reserve_bytes_ = kBytesPerReserve;
  std::vector<engine::MetricMetadata> metadata_;
  IngestReport report_;
};

}  // namespace varve::server
