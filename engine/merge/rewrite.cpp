#include "engine/merge/rewrite.h"

#include <mutex>

#include "engine/chunk/chunk_writer.h"
#include "engine/chunk/column.h"
#include "engine/merge/row_merger.h"
#include "engine/read/stitcher.h"

namespace varve::engine {
namespace {

SeriesTotals TotalsOf(const TypedSamples& samples) {
  const Timestamp first = samples.times.front();
  const Timestamp last = samples.times.back();
  // Equal strings may share their text, but a head or an export gives each its own.
  size_t bytes = samples.size() * (sizeof(Timestamp) + sizeof(Word));
  for (size_t i = 0; !samples.text_pool.empty() && i < samples.size(); ++i) {
    if (samples.types[i] == ValueType::kString) bytes += samples.text(i).size();
  }
  return {{first, last}, first, last, 1, samples.size(), bytes};
}

// One thread's share of the work: it reads, joins and packs the samples of whole groups.
class GroupPacker {
 public:
  GroupPacker(const RewriteOrder& order, ChunkWriter& writer)
      : effort_(order.effort), writer_(writer), stitcher_(order.sources, SIZE_MAX) {}

  Status Pack(size_t number, GroupPlan& plan) {
    columns_.clear();
    SeriesTotals totals;
    for (size_t i = 0; i < plan.rows.series.size(); ++i) {
      VARVE_ASSIGN(const TypedSamples samples, stitcher_.ReadTyped(plan.PartsOf(i), TimeRange()));
      if (std::exchange(times_stamp_, stitcher_.times_stamp()) != stitcher_.times_stamp()) {
        VARVE_ASSIGN(timeline_, writer_.InternTimeline(samples.times, timeline_encoder_));
      }
      const size_t before = columns_.size();
      column_encoder_.Encode(samples, effort_, columns_);
      plan.rows.series[i].timeline = timeline_;
      plan.rows.series[i].column_size = columns_.size() - before;
      totals.Include(TotalsOf(samples));
    }
    return writer_.AddGroup(number, plan.rows, columns_.view(), totals);
  }

 private:
  const compression::Effort effort_;
  ChunkWriter& writer_;
  Stitcher stitcher_;
  TimelineEncoder timeline_encoder_;
  ColumnEncoder column_encoder_;
  uint64_t times_stamp_ = 0;
  uint64_t timeline_ = 0;
  Bytes columns_;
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

Result<ChunkRecord> WriteChunk(const RewriteOrder& order, const NumberedFiles& files,
                               uint64_t number, ThreadPool& threads) {
  VARVE_ASSIGN(const MergedDictionary dictionary, MergedDictionary::Of(order.sources));
  VARVE_ASSIGN(auto file, files.file_system().Create(files.PathOf(number)));
  ChunkWriter writer(std::move(file), order.effort, dictionary.labels, dictionary.metrics);
  VARVE_TRY(writer.Start());
  VARVE_TRY(PackAllGroups(order, dictionary, writer, threads));
  VARVE_ASSIGN(const uint64_t file_bytes, writer.Finish(order.segments));
  VARVE_TRY(files.file_system().SyncDirectory(files.directory()));
  return ChunkRecord{number, file_bytes, writer.summary()};
}

}  // namespace

Result<ChunkRecord> Rewrite(const RewriteOrder& order, const NumberedFiles& files, uint64_t number,
                            ThreadPool& threads) {
  Result<ChunkRecord> record = WriteChunk(order, files, number, threads);
  if (!record.ok()) files.Discard(number);
  return record;
}

}  // namespace varve::engine
