// Samples and buckets, streamed in constant memory.

#include <algorithm>
#include <numeric>

#include "server/api/arguments.h"
#include "server/api/endpoints.h"
#include "server/api/read.h"
#include "server/protocol/export_writer.h"

namespace varve::server::endpoint {
namespace {

// A longer series is read in parts, which have to hold a block of each chunk that overlaps.
constexpr size_t kLeastSamplesPerRead = size_t{1} << 15;
constexpr size_t kMostSamplesPerRead = size_t{1} << 18;
constexpr size_t kBytesPerSample = 32;
// An export may run for hours, so it avoids being the heavy request. If one light part is too
// little it takes this many, and if that is too little it goes through its series a shard at a
// time.
constexpr size_t kLightPartsOfLargeExport = 3;
constexpr uint32_t kMaxShards = 1 << 16;
constexpr size_t kItemsPerAppend = 1024;
constexpr size_t kSendBytes = size_t{256} << 10;

// How many of the first `items` are `wanted`, up to those of one append.
template <typename T, typename Predicate>
size_t LeadingCount(std::span<const T> items, Predicate wanted) {
  items = items.first(std::min(items.size(), kItemsPerAppend));
  return std::ranges::partition_point(items, wanted) - items.begin();
}

class Exporter {
 public:
  Exporter(Call& call, Admission& admission, const Scope& scope, ExportFormat format,
           bool only_final)
      : exchange_(call.exchange),
        admission_(admission),
        scope_(scope),
        snapshot_(call.database.TakeSnapshot()),
        samples_per_read_(std::clamp(admission.max_bytes() / 2 / kBytesPerSample,
                                     kLeastSamplesPerRead, kMostSamplesPerRead)),
        format_(format),
        only_final_(only_final),
        text_(call.services.reply_buffers.BorrowEmpty()) {}

  Status Run() {
    const std::unique_ptr<ExportWriter> writer = ExportWriter::For(format_);
    exchange_.response().content_type = writer->media_type();
    text_->Append(writer->header());
    VARVE_TRY(WriteShard({}));
    const std::string_view rest = text_->view();
    return exchange_.Finish({&rest, 1});
  }

 private:
  Result<std::unique_ptr<engine::Selection>> SelectShard(engine::Shard shard) {
    engine::Budget budget = admission_.budget(0.75);
    // The timeout is for queueing. Once begun, an export takes as long as it needs.
    budget.poll = [this] { return exchange_.CheckClient(); };
    return Select(*snapshot_, scope_,
                  {.shard = shard, .budget = budget, .only_final_steps = only_final_});
  }

  Status WriteShard(engine::Shard shard) {
    const auto selection = SelectShard(shard);
    if (selection.ok()) return WriteSelection(**selection, shard);
    if (selection.status().code() != StatusCode::kLimit || shard.count == kMaxShards) {
      return selection.status();
    }
    if (!std::exchange(is_large_, true)) {
      VARVE_TRY(TakeMoreRoom());
      return WriteShard(shard);
    }
    for (const engine::Shard half : shard.Halves()) VARVE_TRY(WriteShard(half));
    return {};
  }

  // Enough for what no sharding makes smaller, which is evaluating an aggregate's pending steps.
  Status TakeMoreRoom() {
    VARVE_TRY(admission_.EnterLight(kLightPartsOfLargeExport));
    return admission_.LightThenHeavy([&] { return SelectShard(engine::Shard::Empty()); }).status();
  }

  Status WriteSelection(const engine::Selection& selection, engine::Shard shard) {
    if (shard.count == 1) {
      const size_t samples = std::min<uint64_t>(selection.estimated_samples(), samples_per_read_);
      admission_.KeepOnly(selection.memory_bytes() + samples * kBytesPerSample);
    }
    series_ = selection.series();
    const std::unique_ptr<engine::SeriesReader> reader = selection.NewReader(samples_per_read_);
    reader_ = reader.get();
    writer_ = ExportWriter::For(format_);
    const bool mentions_cut_buckets = format_ == ExportFormat::kLineProtocol &&
                                      selection.has_buckets() && scope_.range.last != kMaxTimestamp;
    for (size_t index = 0; index < series_.size(); ++index) {
      VARVE_TRY(WriteSeries(index, scope_.range));
      if (mentions_cut_buckets) VARVE_TRY(MentionCutBucket(index, scope_.range.last));
      writer_->EndSeries(series_[index], *text_);
      VARVE_TRY(SendIfFull());
    }
    return {};
  }

  Status WriteSeries(size_t index, TimeRange range) {
    VARVE_TRY(exchange_.CheckClient());
    const Result<engine::TypedSamples> samples = reader_->ReadTyped(index, range);
    if (samples.ok()) return WriteSamples(series_[index], *samples);
    if (samples.status().code() != StatusCode::kLimit || range.first == range.last) {
      return samples.status();
    }
    const Timestamp middle = std::midpoint(range.first, range.last);
    VARVE_TRY(WriteSeries(index, {range.first, middle}));
    return WriteSeries(index, {middle + 1, range.last});
  }

  // A bucket takes the place in time of its last sample.
  Status WriteSamples(const engine::Series& series, const engine::TypedSamples& samples) {
    std::span<const engine::Bucket> buckets = samples.buckets;
    for (size_t next = 0; next < samples.size() || !buckets.empty();) {
      const auto times = samples.times.subspan(next);
      const size_t count = LeadingCount(times, [&](Timestamp time) {
        return buckets.empty() || time < buckets.front().last_time;
      });
      if (count > 0) {
        engine::TypedSamples run{times.first(count), samples.types.subspan(next, count),
                                 samples.words.subspan(next, count), samples.text_pool};
        if (only_final_ && !samples.step_lengths_ns.empty()) {
          run.step_lengths_ns = samples.step_lengths_ns.subspan(next, count);
        }
        writer_->Append(series, run, *text_);
        next += count;
      } else {
        const auto run = buckets.first(LeadingCount(buckets, [&](const engine::Bucket& bucket) {
          return times.empty() || bucket.last_time <= times.front();
        }));
        writer_->AppendBuckets(series, run, *text_);
        buckets = buckets.subspan(run.size());
      }
      VARVE_TRY(SendIfFull());
    }
    return {};
  }

  // A bucket that goes on after `end` belongs to a later range. A comment on it doubles nothing,
  // and without one a range inside a bucket would seem never to have had samples.
  Status MentionCutBucket(size_t index, Timestamp end) {
    VARVE_ASSIGN(const engine::NumericSamples near, reader_->ReadNumbers(index, {end, end}));
    for (const engine::Bucket& bucket : near.buckets) {
      if (bucket.first_time > end || bucket.last_time <= end) continue;
      writer_->AppendBuckets(series_[index], {&bucket, 1}, *text_);
    }
    return {};
  }

  Status SendIfFull() {
    if (text_->size() < kSendBytes) return {};
    const std::string_view piece = text_->view();
    VARVE_TRY(exchange_.Send({&piece, 1}));
    text_->clear();
    return {};
  }

  Exchange& exchange_;
  Admission& admission_;
  const Scope& scope_;
  const std::shared_ptr<const engine::Snapshot> snapshot_;
  const size_t samples_per_read_;
  const ExportFormat format_;
  const bool only_final_;  // Of the steps of aggregates. They are then marked as steps.
  const BufferPool::Loan text_;
  bool is_large_ = false;

  // For the shard being written.
  std::span<const engine::Series> series_;
  engine::SeriesReader* reader_ = nullptr;
  std::unique_ptr<ExportWriter> writer_;
};

}  // namespace

// Once admitted, an export has no time limit.
Status Export(Call& call) {
  return RunRead(call, ReadKind::kExport, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const ExportFormat format, ParseExportFormat(call.parameters.Get("format")));
    VARVE_ASSIGN(const Scope scope, Scope::Of(call, /*unit_ns=*/1));
    const std::string_view steps = call.parameters.Get("steps");
    if (!steps.empty() && steps != "all" && steps != "final") {
      return BadArgument("steps", "it must be all or final");
    }
    return Exporter(call, admission, scope, format, steps == "final").Run();
  });
}

}  // namespace varve::server::endpoint
