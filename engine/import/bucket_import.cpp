#include "engine/import/bucket_import.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/import/bucket_source.h"
#include "engine/model/histogram.h"
#include "engine/read/selection.h"

namespace varve::engine {
namespace {

// Each width has chunks of its own, which never merge with another's.
constexpr size_t kMaxWidths = 64;
constexpr int64_t kClockSkewNs = 600 * kNanosPerSecond;

bool HaveSameBits(const Bucket& a, const Bucket& b) {
  const auto place = [](const Bucket& bucket) {
    return std::tuple(bucket.width_ns, bucket.first_time, bucket.last_time, bucket.count);
  };
  return place(a) == place(b) && std::ranges::all_of(kBucketValues, [&](const auto member) {
           return AreIdentical(a.*member, b.*member);
         });
}

Fingerprint IdentityOf(const Metric& metric, Tags tags) {
  return metric.name.fingerprint + tags.fingerprint();
}

// The buckets of one width that a write brings, less those whose span is taken. Readers rely on the
// buckets of a series never overlapping.
class Newcomers {
 public:
  Newcomers(const TableView& table, std::span<const Bucket> buckets, ResolvedBatch& batch)
      : table_(table), buckets_(buckets), batch_(batch) {}

  Status Gather(int64_t width_ns, Timestamp now) {
    const Entries& entries = batch_.entries;
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      const Bucket& bucket = BucketOf(entry);
      if (bucket.width_ns != width_ns) continue;
      // No tier makes one, and each live write would count as late for it.
      if (bucket.span().last > WideTime{now} + kClockSkewNs) {
        batch_.Refuse(batch_.points[entry], "the bucket ends in the future");
        continue;
      }
      const Metric& metric = table_.metrics[table_.shapes[entries.shapes[entry]].columns[0].metric];
      const Tags tags = table_.TagsOf(entries.rows[entry]);
      const auto [series, is_new] = series_.try_emplace(IdentityOf(metric, tags));
      if (is_new) {
        VARVE_ASSIGN(selectors_.emplace_back(), SelectorOf(metric, tags));
      }
      const auto [place, is_free] = series->second.try_emplace(bucket.span().last, entry);
      if (!is_free) GiveWay(entry, BucketOf(place->second));
      range_.Include(bucket.span());
    }
    return {};
  }

  // Drops those that meet a bucket of a chunk not seen before, and returns whether there were any.
  // Each chunk is read alone, since late samples may hide a bucket that is still stored.
  Result<bool> GiveWayTo(const Chunks& chunks, Cache& cache) {
    bool dropped = false;
    for (const LiveChunk& chunk : chunks) {
      const ChunkSummary& summary = chunk->summary();
      if (summary.buckets == 0 || !summary.time_range.Overlaps(range_)) continue;
      if (!seen_.insert(chunk->record().number).second) continue;
      const TimeRange near = WidenToBuckets(range_, summary.bucket_unit_ns);
      VARVE_ASSIGN(const auto selection, SelectFrom(WalkOver({&chunk}, cache), selectors_, {near}));
      const std::unique_ptr<SeriesReader> reader = selection->NewReader(SIZE_MAX);
      for (size_t i = 0; i < selection->series().size(); ++i) {
        const Series& stored = selection->series()[i];
        const auto series = series_.find(IdentityOf(*stored.metric, stored.tags));
        if (series == series_.end()) continue;
        VARVE_ASSIGN(const TypedSamples held, reader->ReadTyped(i, near));
        for (const Bucket& bucket : held.buckets) dropped |= DropOverlaps(bucket, series->second);
      }
    }
    return dropped;
  }

  // `indexes` holds the words of the result.
  Entries Left(Buffer<Word>& indexes) const {
    const Entries& all = batch_.entries;
    Entries left;
    for (const auto& [identity, by_end] : series_) {
      for (const auto& [end, entry] : by_end) {
        left.Add(all.rows[entry], all.shapes[entry], all.times[entry]);
        indexes.push_back(all.words[entry]);
      }
    }
    left.words = indexes;
    return left;
  }

 private:
  using EntriesByEnd = std::map<Timestamp, size_t>;

  const Bucket& BucketOf(size_t entry) const { return buckets_[batch_.entries.words[entry]]; }

  bool DropOverlaps(const Bucket& standing, EntriesByEnd& entries) {
    const size_t before = entries.size();
    for (auto next = entries.lower_bound(standing.span().first);
         next != entries.end() && BucketOf(next->second).span().Overlaps(standing.span());) {
      GiveWay(next->second, standing);
      next = entries.erase(next);
    }
    return entries.size() != before;
  }

  // A repeat counts as stored.
  void GiveWay(size_t entry, const Bucket& standing) {
    if (HaveSameBits(BucketOf(entry), standing)) return;
    batch_.Refuse(batch_.points[entry],
                  "the series has another bucket at this time; to replace it, delete it first");
  }

  const TableView& table_;
  const std::span<const Bucket> buckets_;
  ResolvedBatch& batch_;
  absl::flat_hash_map<Fingerprint, EntriesByEnd, Fingerprint::Hash> series_;
  std::vector<Selector> selectors_;
  TimeRange range_ = TimeRange::Empty();
  std::set<uint64_t> seen_;  // Numbers of chunks.
};

}  // namespace

Result<WriteOutcome> BucketImporter::Write(const WriteBatch& batch, std::span<const Bucket> buckets,
                                           KeyDecoder& keys) {
  if (batch.points.empty()) return WriteOutcome();
  PendingWrite write{batch, keys, OnRefusal::kStoreTheRest};
  VARVE_TRY(committer_.Vet(write));
  std::set<int64_t> widths;
  for (const Bucket& bucket : buckets) widths.insert(bucket.width_ns);
  std::set<int64_t> all_widths = widths;
  for (const std::shared_ptr<const Chunks> chunks = inventory_.chunks();
       const LiveChunk& chunk : *chunks) {
    if (chunk->summary().tier_ns != 0) all_widths.insert(chunk->summary().tier_ns);
  }
  if (all_widths.size() > kMaxWidths) {
    return Error(StatusCode::kInvalid,
                 "no bucket was stored: the database would have more than the limit of {} widths",
                 kMaxWidths);
  }
  for (const int64_t width_ns : widths) {
    const Status status = WriteTier(width_ns, buckets, write);
    if (status.code() == StatusCode::kCorruption) return status;
    if (status.ok()) continue;
    return Error(StatusCode::kUnavailable, "the buckets were not stored: {}", status.message());
  }
  return write.resolved.Outcome(batch, write.on_refusal);
}

Status BucketImporter::WriteTier(int64_t width_ns, std::span<const Bucket> buckets,
                                 PendingWrite& write) {
  const std::shared_ptr<const TableView> table = write.catalog->View();
  Newcomers newcomers(*table, buckets, write.resolved);
  VARVE_TRY(newcomers.Gather(width_ns, grace_.Read().now));
  VARVE_TRY(newcomers.GiveWayTo(*inventory_.chunks(), cache_).status());
  Buffer<Word> indexes;
  const Entries entries = newcomers.Left(indexes);
  if (entries.size() == 0) return {};

  const auto admit = [&](Chunks& live, std::optional<LiveChunk>& fresh) -> Status {
    VARVE_ASSIGN(const bool overtaken, newcomers.GiveWayTo(live, cache_));
    if (overtaken) return {StatusCode::kUnavailable, "others took their place meanwhile"};
    // This calls off any step of downsampling that has not seen them.
    grace_.NoteWrite({.everywhere = true});
    // Knowing of the new tier, the ledger marks the steps that read any part of a bucket.
    Chunks next = live;
    next.push_back(*fresh);
    ledger_.NoteTiers(next);
    ledger_.MarkWrites(*table, std::array{&entries}).unlock();
    return {};
  };
  const RewriteOrder order{.sources = {OpenBuckets(table, entries, buckets)},
                           .effort = compression::Effort::kBest,
                           .tier_ns = width_ns};
  ThreadPool this_thread(1);
  return publisher_.PublishInSpareRoom(order, this_thread, admit);
}

}  // namespace varve::engine
