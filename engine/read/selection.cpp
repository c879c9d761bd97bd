#include "engine/read/selection.h"

#include <absl/container/flat_hash_map.h>

#include <numeric>

#include "engine/aggregate.h"
#include "engine/base/error.h"
#include "engine/read/label_keeper.h"
#include "engine/read/scan.h"
#include "engine/read/stitcher.h"

namespace varve::engine {
namespace {

class StoredSelection final : public Selection {
 public:
  class Finder;

  explicit StoredSelection(size_t max_bytes) : labels_(max_bytes / 4) {}

  std::span<const Series> series() const override { return found_.series; }
  uint64_t estimated_samples() const override { return estimated_samples_; }
  bool has_buckets() const override { return has_buckets_; }
  size_t memory_bytes() const override {
    return found_.series.capacity() * sizeof(Series) + found_.parts.size() * sizeof(Part) +
           first_part_.size() * sizeof(uint32_t) + labels_.memory_bytes();
  }
  std::unique_ptr<SeriesReader> NewReader(size_t max_samples) const override;

  const Sources& sources() const { return sources_; }
  std::span<const Part> PartsOf(size_t series) const {
    const std::span<const Part> parts = found_.parts;
    if (first_part_.empty()) return parts.subspan(series, 1);
    return parts.subspan(first_part_[series], first_part_[series + 1] - first_part_[series]);
  }

 private:
  Sources sources_;  // Those that have a part.
  LabelKeeper labels_;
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

  // Moves the series of `batch` in. Sources come in order.
  void Add(Hits& batch) {
    FindOwners(batch);
    for (size_t i = 0; i < batch.series.size(); ++i) {
      const Part& part = batch.parts[i];
      const uint32_t owner = batch_owners_[i];
      if (owner == found_.series.size()) found_.series.push_back(batch.series[i]);
      if (may_repeat_ && IsRepeat(owner, part)) continue;
      if (batch.series[i].may_hold_text) found_.series[owner].may_hold_text = true;
      if (batch.series[i].may_hold_histograms) found_.series[owner].may_hold_histograms = true;
      parts_.push_back(part);
      owners_.push_back(owner);
    }
    batch.series.clear();
    batch.parts.clear();
  }

  // What it takes, and what Finish will.
  size_t memory_bytes() const {
    return index_.capacity() * (sizeof(decltype(index_)::value_type) + 1) +
           identities_.size() * (sizeof(Fingerprint) + 2 * sizeof(uint32_t)) +
           parts_.size() * (2 * sizeof(Part) + sizeof(uint32_t));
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
    constexpr size_t kPrefetch = 16;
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
    // Chunks list their series in one order, so the next is usually the one after the last. In a
    // head's order that guess would only wait for memory, so it rests until it would have held.
    for (size_t i = 0; i < count; ++i) {
      const Fingerprint identity = batch_identities_[i];
      if (!in_step_ || expected_ >= identities_.size() || identities_[expected_] != identity) {
        index_.prefetch(batch_identities_[std::min(i + kPrefetch, count - 1)]);
        const auto [entry, added] = index_.try_emplace(identity, identities_.size());
        if (added) identities_.push_back(identity);
        in_step_ = std::exchange(expected_, entry->second) == entry->second;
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
  bool in_step_ = false;
  Buffer<uint32_t> last_rank_;  // Of the newest part of each series.
  Buffer<Fingerprint> batch_identities_;
  Buffer<uint32_t> batch_owners_;
  Buffer<Part> parts_;
  Buffer<uint32_t> owners_;
};

void DropOutside(Shard shard, Hits& hits) {
  size_t kept = 0;
  for (size_t i = 0; i < hits.series.size(); ++i) {
    if (!shard.Holds(hits.series[i])) continue;
    hits.series[kept] = hits.series[i];
    hits.parts[kept++] = hits.parts[i];
  }
  hits.series.resize(kept);
  hits.parts.resize(kept);
}

// Fills a selection from one source after another.
class StoredSelection::Finder {
 public:
  Finder(StoredSelection& selection, std::span<const Selector> selectors,
         const SelectOptions& options)
      : selection_(selection),
        found_(selection.found_),
        selectors_(selectors),
        options_(options),
        join_(found_, selectors.size() > 1) {}

  Status Run(const SourceWalk& sources) {
    Status status = sources.run([&](const std::shared_ptr<const Source>& source) {
      joins_ = sources.count * selectors_.size() * options_.shard.count > 1 ||
               source->bucket_unit_ns() != 0;
      return Search(source);
    });
    if (!status.ok() && !has_enough_) return status;
    if (joins_) selection_.first_part_ = join_.Finish();
    return {};
  }

 private:
  // A single scan finds no series twice, so it fills the selection directly.
  Hits& hits() { return joins_ ? batch_ : found_; }

  Status Search(const std::shared_ptr<const Source>& source) {
    const auto present_in = options_.only_present ? std::optional(options_.range) : std::nullopt;
    source_has_parts_ = false;
    for (const Selector& selector : selectors_) {
      VARVE_TRY(Scan(*source, selector, present_in, hits(), [&] { return TakeBatch(source); }));
    }
    if (!source_has_parts_) return {};
    selection_.sources_.push_back(source->index_bytes() == 0 ? source : source->WithoutIndex());
    return {};
  }

  Status TakeBatch(const std::shared_ptr<const Source>& source) {
    if (options_.shard.count > 1) DropOutside(options_.shard, batch_);
    const std::span<Part> parts = std::span(hits().parts).subspan(joins_ ? 0 : series_taken_);
    for (Part& part : parts) {
      part.source = selection_.sources_.size();
      selection_.has_buckets_ |= part.holds_buckets;
    }
    source_has_parts_ |= !parts.empty();
    selection_.estimated_samples_ +=
        static_cast<uint64_t>(source->EstimateSamplesPerSeries(options_.range) * parts.size());
    if (joins_) join_.Add(batch_);
    selection_.labels_.Keep(source, std::span(found_.series).subspan(series_taken_), hits());
    series_taken_ = found_.series.size();
    return CheckLimits();
  }

  Status CheckLimits() {
    has_enough_ = found_.series.size() >= options_.enough_series;
    if (has_enough_) return {StatusCode::kCanceled, "found enough"};
    if (found_.series.size() > options_.max_series) return TooManySeries(options_.max_series);
    VARVE_TRY(CheckFits(selection_.memory_bytes() + join_.memory_bytes(), options_.budget));
    return options_.budget.Poll();
  }

  StoredSelection& selection_;
  Hits& found_;
  const std::span<const Selector> selectors_;
  const SelectOptions& options_;
  SeriesJoin join_;
  Hits batch_;
  size_t series_taken_ = 0;
  bool joins_ = false;
  bool source_has_parts_ = false;
  bool has_enough_ = false;
};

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

Result<std::unique_ptr<Selection>> SelectFrom(const SourceWalk& sources,
                                              std::span<const Selector> selectors,
                                              const SelectOptions& options) {
  auto selection = std::make_unique<StoredSelection>(options.budget.memory_bytes);
  VARVE_TRY(StoredSelection::Finder(*selection, selectors, options).Run(sources));
  return selection;
}

bool Shard::Holds(const Series& series) const {
  const Fingerprint labels =
      series.metric->name.fingerprint + VisibleTags(series.tags).fingerprint();
  return labels.high % count == index;
}

Status CheckFits(size_t selection_bytes, const Budget& budget) {
  if (selection_bytes <= budget.memory_bytes) return {};
  return Error(StatusCode::kLimit,
               "the selector matches more series than fit the memory limit, which has {} bytes "
               "left for them; select fewer series or a shorter range, or raise --memory",
               budget.memory_bytes);
}

Status TooManySeries(size_t max_series) {
  return Error(StatusCode::kLimit, "the selector matches more than the limit of {} series",
               max_series);
}

}  // namespace varve::engine
