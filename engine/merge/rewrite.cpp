#include "engine/merge/rewrite.h"

#include <mutex>

#include "engine/chunk/chunk_writer.h"
#include "engine/chunk/column.h"
#include "engine/merge/downsampler.h"
#include "engine/merge/row_merger.h"
#include "engine/read/stitcher.h"

namespace varve::engine {
namespace {

SeriesTotals TotalsOf(const TypedSamples& samples) {
  SeriesTotals totals{.series = 1, .samples = samples.size(), .buckets = samples.buckets.size()};
  if (samples.size() > 0) totals.time_range = {samples.times.front(), samples.times.back()};
  TimeRange present = totals.time_range;
  if (const std::span<const Bucket> buckets = samples.buckets; !buckets.empty()) {
    present.Include({buckets.front().last_time, buckets.back().last_time});
    totals.time_range.Include({buckets.front().span().first, buckets.back().span().last});
  }
  totals.latest_start = present.first;
  totals.earliest_end = present.last;
  for (const Bucket& bucket : samples.buckets) {
    if (bucket.width_ns == totals.bucket_unit_ns) continue;
    totals.bucket_unit_ns = CommonMultiple(totals.bucket_unit_ns, bucket.width_ns);
  }

  size_t bytes = samples.size() * (sizeof(Timestamp) + sizeof(Word)) + samples.buckets.size_bytes();
  // Equal strings may share their text here, but an export gives each its own.
  for (size_t i = 0; !samples.text_pool.empty() && i < samples.size(); ++i) {
    if (IsPooled(samples.types[i])) bytes += samples.text(i).size();
  }
  for (const Bucket& bucket : samples.buckets) {
    if (IsHistogram(bucket.sum)) bytes += 3 * HistogramOf(bucket.sum).memory_bytes();
  }
  totals.heaviest_series_bytes = bytes;
  return totals;
}

// One thread's share of the work: it reads, joins and packs the series of whole groups.
class GroupPacker {
 public:
  GroupPacker(const RewriteOrder& order, ChunkWriter& writer)
      : order_(order),
        writer_(writer),
        stitcher_(order.sources, order.max_samples),
        downsampler_(order.tier_ns) {}

  Status Pack(size_t number, const GroupPlan& plan) {
    group_.Clear();
    columns_.clear();
    totals_ = {};
    for (size_t row = 0, series = 0; row < plan.rows.row_count(); ++row) {
      for (const RowGroup::Entry& entry : plan.rows.SeriesOf(row)) {
        if (series + kPrefetchSeries < plan.part_ends.size()) {
          stitcher_.Prefetch(plan.PartsOf(series + kPrefetchSeries));
        }
        VARVE_TRY(PackSeries(entry, plan.PartsOf(series++)));
      }
      group_.labels.Append(plan.rows.LabelsOf(row));
      group_.EndRow();
    }
    return writer_.AddGroup(number, group_, columns_.view(), totals_);
  }

 private:
  Status PackSeries(RowGroup::Entry entry, std::span<const Part> parts) {
    VARVE_ASSIGN(TypedSamples samples, stitcher_.ReadTyped(parts, TimeRange()));
    if (order_.downsample) {
      samples = downsampler_.Fold(samples).value_or(samples);
      times_stamp_ = 0;
    }
    totals_.Include(TotalsOf(samples));

    if (samples.size() > 0) {
      if (std::exchange(times_stamp_, stitcher_.times_stamp()) != stitcher_.times_stamp()) {
        VARVE_ASSIGN(timeline_, writer_.InternTimeline(samples.times, timeline_encoder_));
      }
      entry.timeline = timeline_;
      AddEntry(entry, [&] { column_encoder_.EncodeSamples(samples, order_.effort, columns_); });
    }
    if (!samples.buckets.empty()) {
      bucket_times_.resize(samples.buckets.size());
      std::ranges::transform(samples.buckets, bucket_times_.begin(), &Bucket::last_time);
      VARVE_ASSIGN(entry.timeline, writer_.InternTimeline(bucket_times_, timeline_encoder_));
      entry.holds_buckets = true;
      entry.has_histograms |= std::ranges::any_of(samples.buckets, IsHistogram, &Bucket::first);
      AddEntry(entry, [&] { column_encoder_.EncodeBuckets(samples.buckets, columns_); });
    }
    return {};
  }

  template <typename EncodeColumn>
  void AddEntry(RowGroup::Entry entry, EncodeColumn encode_column) {
    const size_t before = columns_.size();
    encode_column();
    entry.column_size = columns_.size() - before;
    group_.series.push_back(entry);
  }

  const RewriteOrder& order_;
  ChunkWriter& writer_;
  Stitcher stitcher_;
  Downsampler downsampler_;
  TimelineEncoder timeline_encoder_;
  ColumnEncoder column_encoder_;
  uint64_t times_stamp_ = 0;  // Of the samples that `timeline_` is for.
  uint64_t timeline_ = 0;
  Buffer<Timestamp> bucket_times_;

  RowGroup group_;
  Bytes columns_;
  SeriesTotals totals_;
};

Status PackAllGroups(const RewriteOrder& order, const MergedDictionary& dictionary,
                     ChunkWriter& writer, ThreadPool& threads) {
  std::mutex dealing;
  RowMerger merger(order.sources, dictionary);
  std::atomic<bool> failed = false;
  const auto work = [&]() -> Status {
    GroupPacker packer(order, writer);
    GroupPlan plan;
    while (!failed) {
      if (order.canceled()) return {StatusCode::kCanceled, "the rewrite was canceled"};
      std::unique_lock lock(dealing);
      VARVE_TRY(merger.Next(plan));
      if (plan.rows.row_count() == 0) break;
      const size_t number = writer.PlaceGroup(plan.rows);
      lock.unlock();
      VARVE_TRY(packer.Pack(number, plan));
    }
    return {};
  };
  return threads.ParallelFor(threads.width(), [&](size_t, size_t) {
    Status status = work();
    if (!status.ok()) failed = true;
    return status;
  });
}

}  // namespace

Result<std::optional<ChunkRecord>> RewriteInto(const RewriteOrder& order, const CreateFile& create,
                                               uint64_t number, ThreadPool& threads) {
  VARVE_ASSIGN(const MergedDictionary dictionary, MergedDictionary::Of(order.sources));
  if (dictionary.metrics.empty()) return std::nullopt;
  VARVE_ASSIGN(auto file, create());
  ChunkWriter writer(std::move(file), order.effort, dictionary.labels, dictionary.metrics);
  VARVE_TRY(writer.Start());
  VARVE_TRY(PackAllGroups(order, dictionary, writer, threads));
  VARVE_ASSIGN(const uint64_t file_bytes, writer.Finish(order.segments, order.tier_ns));
  return ChunkRecord{number, file_bytes, writer.summary()};
}

Result<std::optional<ChunkRecord>> Rewrite(const RewriteOrder& order, const NumberedFiles& files,
                                           uint64_t number, ThreadPool& threads) {
  FileSystem& file_system = files.file_system();
  const auto create = [&] { return file_system.Create(files.PathOf(number)); };
  Result<std::optional<ChunkRecord>> record = RewriteInto(order, create, number, threads);
  if (record.ok() && *record) {
    if (Status named = file_system.SyncDirectory(files.directory()); !named.ok()) record = named;
  }
  if (!record.ok()) files.Discard(number);
  return record;
}

}  // namespace varve::engine
