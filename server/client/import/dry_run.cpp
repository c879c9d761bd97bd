#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/model/metric.h"
#include "server/client/import/destination.h"
#include "server/client/promql_text.h"
#include "server/client/terminal.h"
#include "server/protocol/refusals.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/time_text.h"

namespace varve::client {
namespace {

using engine::WriteBatch;

// Bounds memory. Samples of further series are checked and counted, but not listed.
constexpr size_t kMaxSeries = 100'000;

class DryRun final : public Destination, private server::ImportTarget {
 public:
  DryRun(std::span<const engine::Label> labels, Tally& tally) : labels_(labels), tally_(tally) {}

  Status Add(Piece& piece) override {
    server::ImportOptions options = {
        .format = piece.format, .now = piece.now, .database = piece.database, .labels = labels_};
    VARVE_ASSIGN(options.precision, server::ParseImportPrecision(piece.precision));
    const Result<server::ImportReport> report =
        server::Import(piece.text.view(), options, batch_, *this);
    if (!report.ok()) {
      return Error(report.status().code(), "{}: {}", tally_.PlaceOf(piece),
                   report.status().message());
    }
    tally_.Add(piece, *report);
    return {};
  }

  Status Finish() override {
    std::vector<const Series*> sorted;
    sorted.reserve(series_.size());
    for (const auto& [identity, series] : series_) sorted.push_back(&series);
    std::ranges::sort(sorted, {}, &Series::name);
    Table table({"SERIES", ">SAMPLES", "FIRST", "LAST", ">LAST VALUE"});
    for (const Series* series : sorted) {
      table.Add({series->name, FormatCount(series->samples),
                 server::FormatTime(series->times.first), server::FormatTime(series->times.last),
                 series->LastValue()});
    }
    if (overflowed_) Tell(fmt::format("note: only {} series are listed", FormatCount(kMaxSeries)));
    return table.empty() ? Status() : Print(table.Draw(Terminal::Of(stdout)));
  }

 private:
  struct Series {
    std::string LastValue() const {
      if (last_type == engine::ValueType::kString) return "text";
      if (last_type == engine::ValueType::kHistogram) return "histogram";
      return fmt::format("{}", last_value);
    }

    std::string name;
    uint64_t samples = 0;
    TimeRange times = TimeRange::Empty();
    engine::ValueType last_type = engine::ValueType::kFloat;
    double last_value = 0;
  };

  Result<engine::WriteOutcome> Store(const WriteBatch& batch,
                                     std::span<const engine::Bucket> buckets,
                                     engine::KeyDecoder& keys) override {
    engine::WriteOutcome outcome;
    const engine::Word* words = batch.words.data();
    for (const WriteBatch::Point& point : batch.points) {
      const Status decoded = server::DecodeSorted(point.key, keys, row_);
      server::CountPoint(point, decoded, outcome);
      for (const WriteBatch::Field& field : batch.layouts[point.layout]) {
        const engine::Word word = *words++;
        if (!decoded.ok()) continue;
        ++outcome.samples_stored;
        Series* const series = Find(field.name);
        if (series == nullptr) continue;
        const bool is_sample = buckets.empty();
        const engine::Bucket run =
            is_sample ? engine::Bucket::Of(point.time, AsNumber(field.type, word)) : buckets[word];
        series->samples += run.count;
        series->times.Include({run.first_time, run.last_time});
        if (series->times.last != run.last_time) continue;
        series->last_type = field.type;
        series->last_value = run.last;
      }
    }
    return outcome;
  }

  // The series of `row_` and this field. Null if there is no room for it.
  Series* Find(std::string_view field) {
    const std::string name =
        engine::MetricName(row_.measurement, field.empty() ? engine::kValueField : field);
    Fingerprint identity = FingerprintOf(name);
    for (const engine::Label& tag : row_.tags) identity += tag.fingerprint;
    if (const auto known = series_.find(identity); known != series_.end()) return &known->second;
    overflowed_ = series_.size() == kMaxSeries;
    if (overflowed_) return nullptr;
    Labels labels = {{std::string(engine::kNameLabel), name}};
    for (const engine::Label& tag : row_.tags) labels.emplace(tag.name, tag.value);
    return &(series_[identity] = {Printable(SpellSeries(labels))});
  }

  const std::span<const engine::Label> labels_;
  Tally& tally_;
  WriteBatch batch_;
  engine::RowLabels row_;
  absl::flat_hash_map<Fingerprint, Series, Fingerprint::Hash> series_;
  bool overflowed_ = false;
};

}  // namespace

std::unique_ptr<Destination> NewDryRun(std::span<const engine::Label> labels, Tally& tally) {
  return std::make_unique<DryRun>(labels, tally);
}

}  // namespace varve::client
