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
  bool has_buckets() const override { return has_buckets_; }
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
  bool has_buckets_ = false;
};

// Recognizes the series that several scans find, and gathers their parts.
class SeriesJoin {
 public:
  // `may_repeat` is whether one source may give a part twice, as two selectors can make it.
  SeriesJoin(Hits& found, bool may_repeat) : found_(found), may_repeat_(may_repeat) {}

  // Moves `batch` in. Sources come in order.
  void Add(Hits& batch) {
    const size_t known = found_.series.size();
    FindOwners(batch);
    for (size_t i = 0; i < batch.series.size(); ++i) {
      const Part& part = batch.parts[i];
      const uint32_t owner = batch_owners_[i];
      if (owner == found_.series.size()) found_.series.push_back(batch.series[i]);
      if (may_repeat_ && IsRepeat(owner, part)) continue;
      if (batch.series[i].may_hold_text) found_.series[owner].may_hold_text = true;
      parts_.push_back(part);
      owners_.push_back(owner);
    }
    const bool pin = found_.series.size() > known;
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
  // A loop of its own for each kind of memory access lets the processor overlap their cache misses.
  void FindOwners(const Hits& batch) {
    constexpr size_t kPrefetch = 8;
    const size_t count = batch.series.size();
    batch_identities_.resize(count);
    batch_owners_.resize(count);
    Fingerprint tags;
    for (size_t i = 0; i < count; ++i) {
      const Series& series = batch.series[i];
      if (i == 0 || series.tags.ids().data() != batch.series[i - 1].tags.ids().data()) {
        tags = series.tags.fingerprint();
      }
      batch_identities_[i] = series.metric->name.fingerprint + tags;
    }
    // Chunks list their series in one order, so the next is usually the one after the last.
    for (size_t i = 0; i < count; ++i) {
      const Fingerprint identity = batch_identities_[i];
      if (expected_ >= identities_.size() || identities_[expected_] != identity) {
        index_.prefetch(batch_identities_[std::min(i + kPrefetch, count - 1)]);
        const auto [entry, added] = index_.try_emplace(identity, identities_.size());
        if (added) identities_.push_back(identity);
        expected_ = entry->second;
      }
      batch_owners_[i] = expected_++;
    }
  }

  bool IsRepeat(uint32_t owner, const Part& part) {
    const uint32_t rank = part.source * 2 + (part.holds_buckets ? 2 : 1);
    if (owner == last_rank_.size()) last_rank_.push_back(0);
    if (rank <= last_rank_[owner]) return true;
    last_rank_[owner] = rank;
    return false;
  }

  Hits& found_;
  const bool may_repeat_;
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> index_;
  Buffer<Fingerprint> identities_;
  uint32_t expected_ = 0;
  Buffer<uint32_t> last_rank_;  // Of the newest part of each series.
  Buffer<Fingerprint> batch_identities_;
  Buffer<uint32_t> batch_owners_;
  Buffer<Part> parts_;
  Buffer<uint32_t> owners_;
};

Status StoredSelection::Find(std::span<const Selector> selectors, const SelectOptions& options) {
  const bool single_scan =
      sources_.size() * selectors.size() == 1 && sources_[0]->bucket_unit_ns() == 0;
  const auto present_in = options.only_present ? std::optional(options.range) : std::nullopt;
  SeriesJoin join(found_, selectors.size() > 1);
  Hits batch;
  Hits& hits = single_scan ? found_ : batch;
  size_t parts_seen = 0;

  for (uint32_t source = 0; source < sources_.size(); ++source) {
    const double samples_per_part = sources_[source]->EstimateSamplesPerSeries(options.range);
    const auto after_batch = [&]() -> Status {
      const std::span<Part> fresh = std::span(hits.parts).subspan(parts_seen);
      for (Part& part : fresh) {
        part.source = source;
        has_buckets_ |= part.holds_buckets;
      }
      estimated_samples_ += static_cast<uint64_t>(samples_per_part * fresh.size());
      if (!single_scan) join.Add(hits);
      parts_seen = hits.parts.size();
      if (found_.series.size() <= options.max_series) return {};
      return TooManySeries(options.max_series);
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

Status TooManySeries(size_t max_series) {
  return Error(StatusCode::kLimit, "the selector matches more than the limit of {} series",
               max_series);
}

}  // namespace varve::engine
