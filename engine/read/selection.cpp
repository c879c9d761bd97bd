#include "engine/read/selection.h"

#include <absl/container/flat_hash_map.h>

#include <numeric>

#include "engine/base/error.h"
#include "engine/read/scan.h"
#include "engine/read/stitcher.h"

namespace varve::engine {
namespace {

class StoredSelection final : public Selection {
 public:
  explicit StoredSelection(Sources sources) : sources_(std::move(sources)) {}

  Status Find(std::span<const Selector> selectors, const SelectOptions& options);

  std::span<const Series> series() const override { return found_.series; }
  uint64_t estimated_samples() const override { return estimated_samples_; }
  std::unique_ptr<SeriesReader> NewReader(size_t max_samples) const override;

  const Sources& sources() const { return sources_; }
  std::span<const Part> PartsOf(size_t series) const {
    const std::span<const Part> parts = found_.parts;
    if (first_part_.empty()) return parts.subspan(series, 1);
    return parts.subspan(first_part_[series], first_part_[series + 1] - first_part_[series]);
  }

 private:
  const Sources sources_;
  Hits found_;                        // Its parts are grouped by series.
  std::vector<uint32_t> first_part_;  // Empty if each series has one part.
  uint64_t estimated_samples_ = 0;
};

// Recognizes the series that several scans find, and gathers their parts.
class SeriesJoin {
 public:
  explicit SeriesJoin(Hits& found) : found_(found) {}

  // Moves `batch` in. Sources come in order.
  void Add(Hits& batch) {
    bool pin = false;
    for (size_t i = 0; i < batch.series.size(); ++i) {
      const Series& series = batch.series[i];
      const Part& part = batch.parts[i];
      const uint32_t owner = OwnerOf(series.metric->name.fingerprint + series.tags.fingerprint());
      const uint32_t rank = part.source * 2 + (part.holds_buckets ? 1 : 0);
      if (owner == found_.series.size()) {
        found_.series.push_back(series);
        last_rank_.push_back(rank);
        pin = true;
      } else if (rank <= last_rank_[owner]) {
        continue;  // Two selectors name it.
      }
      last_rank_[owner] = rank;
      found_.series[owner].may_hold_text |= series.may_hold_text;
      parts_.push_back(part);
      owners_.push_back(owner);
    }
    if (pin) found_.pins.insert(found_.pins.end(), batch.pins.begin(), batch.pins.end());
    batch.Clear();
  }

  // Groups the parts by series, and returns where each group starts.
  std::vector<uint32_t> Finish() {
    std::vector<uint32_t> starts(found_.series.size() + 1);
    for (const uint32_t owner : owners_) ++starts[owner];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    found_.parts.resize(parts_.size());
    for (size_t i = parts_.size(); i-- > 0;) found_.parts[--starts[owners_[i]]] = parts_[i];
    return starts;
  }

 private:
  // Chunks list their series in one order, so the next is usually the one after the last.
  uint32_t OwnerOf(Fingerprint identity) {
    if (expected_ >= identities_.size() || identities_[expected_] != identity) {
      const auto [entry, added] = index_.try_emplace(identity, identities_.size());
      if (added) identities_.push_back(identity);
      expected_ = entry->second;
    }
    return expected_++;
  }

  Hits& found_;
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> index_;
  Buffer<Fingerprint> identities_;
  Buffer<uint32_t> last_rank_;  // Of the newest part of each series.
  uint32_t expected_ = 0;
  Buffer<Part> parts_;
  Buffer<uint32_t> owners_;
};

Status StoredSelection::Find(std::span<const Selector> selectors, const SelectOptions& options) {
  const bool single_scan =
      sources_.size() * selectors.size() == 1 && sources_[0]->bucket_unit_ns() == 0;
  const auto present_in = options.only_present ? std::optional(options.range) : std::nullopt;
  SeriesJoin join(found_);
  Hits batch;
  Hits& hits = single_scan ? found_ : batch;
  size_t parts_seen = 0;

  for (uint32_t source = 0; source < sources_.size(); ++source) {
    const double samples_per_part = sources_[source]->EstimateSamplesPerSeries(options.range);
    const auto after_batch = [&]() -> Status {
      const std::span<Part> fresh = std::span(hits.parts).subspan(parts_seen);
      for (Part& part : fresh) part.source = source;
      estimated_samples_ += static_cast<uint64_t>(samples_per_part * fresh.size());
      if (!single_scan) join.Add(hits);
      parts_seen = hits.parts.size();
      if (found_.series.size() <= options.max_series) return {};
      return Error(StatusCode::kLimit, "the selector matches more than the limit of {} series",
                   options.max_series);
    };
    for (const Selector& selector : selectors) {
      VARVE_TRY(Scan(*sources_[source], selector, present_in, hits, after_batch));
    }
  }
  if (!single_scan) first_part_ = join.Finish();
  return {};
}

class StoredSeriesReader final : public SeriesReader {
 public:
  StoredSeriesReader(const StoredSelection& selection, size_t max_samples)
      : selection_(selection), stitcher_(selection.sources(), max_samples) {}

  Result<NumericSamples> ReadNumbers(size_t series, TimeRange range) override {
    if (series + kPrefetchSeries < selection_.series().size()) {
      stitcher_.Prefetch(selection_.PartsOf(series + kPrefetchSeries));
    }
    return stitcher_.ReadNumbers(selection_.PartsOf(series), range, nullptr);
  }
  Result<NumericSamples> SkimNumbers(size_t series, TimeRange range,
                                     const WindowGrid& windows) override {
    return stitcher_.ReadNumbers(selection_.PartsOf(series), range, &windows);
  }
  Result<TypedSamples> ReadTyped(size_t series, TimeRange range) override {
    return stitcher_.ReadTyped(selection_.PartsOf(series), range);
  }

 private:
  const StoredSelection& selection_;
  Stitcher stitcher_;
};

std::unique_ptr<SeriesReader> StoredSelection::NewReader(size_t max_samples) const {
  return std::make_unique<StoredSeriesReader>(*this, max_samples);
}

}  // namespace

Result<std::unique_ptr<Selection>> SelectFrom(Sources sources, std::span<const Selector> selectors,
                                              const SelectOptions& options) {
  auto selection = std::make_unique<StoredSelection>(std::move(sources));
  VARVE_TRY(selection->Find(selectors, options));
  return selection;
}

}  // namespace varve::engine
