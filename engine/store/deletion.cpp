#include "engine/store/deletion.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/read/selection.h"
#include "engine/retention/survey.h"

namespace varve::engine {
namespace {

// Finds the buckets of some series that have samples on both sides of an edge.
class CutFinder {
 public:
  CutFinder(const Chunks& chunks, std::span<const Selector> selectors, Cache& cache)
      : chunks_(chunks), selectors_(selectors), cache_(cache) {}

  // The span of those that the edge just after `time` cuts. Empty if it cuts none.
  Result<TimeRange> CutAfter(Timestamp time) const {
    std::vector<Bucket> stored;
    TimeRange near{time, time};
    for (const LiveChunk& chunk : chunks_) {
      const ChunkSummary& summary = chunk->summary();
      if (summary.buckets == 0) continue;
      const TimeRange unit = WidenToBuckets({time, time}, summary.bucket_unit_ns);
      if (!summary.time_range.Overlaps(unit)) continue;
      near.Include(unit);
      VARVE_TRY(AddBucketsAcross(time, {chunk}, unit, stored));
    }
    if (stored.empty()) return TimeRange::Empty();

    // A bucket that late samples replace would return if some of them went, so its whole span
    // counts.
    std::vector<Bucket> standing;
    VARVE_TRY(AddBucketsAcross(time, chunks_, near, standing));
    const bool some_replaced = standing.size() < stored.size();
    TimeRange cut = TimeRange::Empty();
    for (const Bucket& bucket : stored) {
      if (some_replaced || (bucket.first_time <= time && time < bucket.last_time)) {
        cut.Include(bucket.span());
      }
    }
    return cut;
  }

  // The nearest edge in one direction that cuts none.
  Result<Timestamp> ClearEdge(Timestamp time, bool later) const {
    while (true) {
      VARVE_ASSIGN(const TimeRange cut, CutAfter(time));
      if (cut.empty() || (!later && time == kMinTimestamp)) return time;
      time = later ? cut.last : Saturate(WideTime{cut.first} - 1);
    }
  }

 private:
  // Those whose span holds the edge just after `time`, as `chunks` read together give them.
  Status AddBucketsAcross(Timestamp time, const Chunks& chunks, TimeRange near,
                          std::vector<Bucket>& out) const {
    std::vector<const LiveChunk*> sources;
    for (const LiveChunk& chunk : chunks) {
      if (chunk->summary().time_range.Overlaps(near)) sources.push_back(&chunk);
    }
    VARVE_ASSIGN(const auto selection, SelectFrom(WalkOver(sources, cache_), selectors_, {near}));
    const std::unique_ptr<SeriesReader> reader = selection->NewReader(SIZE_MAX);
    for (size_t i = 0; i < selection->series().size(); ++i) {
      VARVE_ASSIGN(const TypedSamples samples, reader->ReadTyped(i, near));
      for (const Bucket& bucket : samples.buckets) {
        if (bucket.span().first <= time && time < bucket.span().last) out.push_back(bucket);
      }
    }
    return {};
  }

  const Chunks& chunks_;
  const std::span<const Selector> selectors_;
  Cache& cache_;
};

Result<std::optional<BucketCut>> FindCut(const Chunks& chunks, const Tombstone& tombstone,
                                         Cache& cache) {
  const CutFinder finder(chunks, tombstone.selectors, cache);
  BucketCut cut{0, tombstone.range, tombstone.range};
  const auto note_width = [&](Timestamp earlier, Timestamp later) {
    cut.width_ns = std::max(cut.width_ns, Saturate(WideTime{later} - earlier));
  };
  if (const Timestamp first = tombstone.range.first; first != kMinTimestamp) {
    VARVE_ASSIGN(const Timestamp earlier, finder.ClearEdge(first - 1, false));
    VARVE_ASSIGN(const Timestamp later, finder.ClearEdge(first - 1, true));
    cut.wider.first = earlier + 1;
    cut.narrower.first = Saturate(WideTime{later} + 1);
    note_width(earlier, later);
  }
  VARVE_ASSIGN(cut.narrower.last, finder.ClearEdge(tombstone.range.last, false));
  VARVE_ASSIGN(cut.wider.last, finder.ClearEdge(tombstone.range.last, true));
  note_width(cut.narrower.last, cut.wider.last);
  return cut.width_ns == 0 ? std::nullopt : std::optional(cut);
}

class Deletion {
 public:
  Deletion(const Tombstone& tombstone, Cache& cache) : tombstone_(tombstone), cache_(cache) {}

  // Looks into the chunks that it has not seen as they are now. Fails with kCanceled on a cut.
  Status Survey(const Chunks& live) {
    Chunks unseen;
    std::ranges::copy_if(live, std::back_inserter(unseen), [this](const LiveChunk& chunk) {
      return !std::ranges::contains(seen_, chunk);
    });
    if (unseen.empty()) return {};
    seen_ = live;
    VARVE_ASSIGN(cut_, FindCut(live, tombstone_, cache_));
    if (cut_) return {StatusCode::kCanceled, "the range cuts a bucket"};
    VARVE_ASSIGN(const Chunks found, ChunksWithAny(unseen, tombstone_, cache_));
    targets_.insert(targets_.end(), found.begin(), found.end());
    return {};
  }

  const std::optional<BucketCut>& cut() const { return cut_; }
  const Chunks& targets() const { return targets_; }

 private:
  const Tombstone& tombstone_;
  Cache& cache_;
  Chunks seen_;
  Chunks targets_;
  std::optional<BucketCut> cut_;
};

}  // namespace

Result<std::optional<BucketCut>> DeleteRange(const Tombstone& tombstone, Inventory& inventory,
                                             Sealer& sealer, Publisher& publisher, Cache& cache,
                                             const std::function<void()>& in_commit) {
  if (tombstone.range.empty()) return std::nullopt;
  Deletion deletion(tombstone, cache);
  const auto run = [&]() -> Status {
    VARVE_TRY(sealer.SealIfAny(tombstone.selectors, tombstone.range));
    // Seals wait for the edit, so that is left only what changes meanwhile.
    VARVE_TRY(deletion.Survey(*inventory.chunks()));
    return publisher.Publish([&](Chunks& live, std::optional<LiveChunk>&) -> Status {
      VARVE_TRY(deletion.Survey(live));
      Bury(tombstone, deletion.targets(), live);
      in_commit();
      return {};
    });
  };
  Status status = run();
  if (status.ok()) inventory.NoteErasure();
  if (status.ok() || deletion.cut()) return deletion.cut();
  if (status.code() == StatusCode::kCorruption) return status;
  return Error(StatusCode::kUnavailable, "the delete was not stored: {}", status.message());
}

}  // namespace varve::engine
