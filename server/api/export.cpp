// Samples and buckets, streamed in constant memory.

#include <algorithm>
#include <numeric>

#include "server/api/endpoints.h"
#include "server/api/read.h"
#include "server/protocol/export_writer.h"

namespace varve::server::endpoint {
namespace {

// A longer series is read in parts. At 17 bytes a sample, this bounds an export's memory.
constexpr size_t kMaxSamplesPerRead = size_t{1} << 18;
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
  Exporter(Call& call, const engine::Selection& selection, ExportFormat format)
      : exchange_(call.exchange),
        series_(selection.series()),
        reader_(selection.NewReader(kMaxSamplesPerRead)),
        writer_(ExportWriter::For(format)),
        mentions_cut_buckets_(format == ExportFormat::kLineProtocol && selection.has_buckets()),
        text_(call.services.reply_buffers.BorrowEmpty()) {}

  Status Run(TimeRange range) {
    exchange_.response().content_type = writer_->media_type();
    text_->Append(writer_->header());
    for (size_t index = 0; index < series_.size(); ++index) {
      VARVE_TRY(WriteSeries(index, range));
      if (mentions_cut_buckets_ && range.last != kMaxTimestamp) {
        VARVE_TRY(MentionCutBucket(index, range.last));
      }
      writer_->EndSeries(series_[index], *text_);
      VARVE_TRY(SendIfFull());
    }
    const std::string_view rest = text_->view();
    return exchange_.Finish({&rest, 1});
  }

 private:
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
        writer_->Append(series,
                        {times.first(count), samples.types.subspan(next, count),
                         samples.words.subspan(next, count), samples.text_pool},
                        *text_);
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
  const std::span<const engine::Series> series_;
  const std::unique_ptr<engine::SeriesReader> reader_;
  const std::unique_ptr<ExportWriter> writer_;
  const bool mentions_cut_buckets_;
  const BufferPool::Loan text_;
};

}  // namespace

// Once admitted, an export has no time limit.
Status Export(Call& call) {
  return RunRead(call, ReadKind::kExport, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const ExportFormat format, ParseExportFormat(call.parameters.Get("format")));
    VARVE_ASSIGN(const Scope scope, Scope::Of(call, /*unit_ns=*/1));
    VARVE_ASSIGN(const auto selection, Select(call, scope));
    const size_t samples = std::min<uint64_t>(selection->estimated_samples(), kMaxSamplesPerRead);
    admission.KeepOnly(2 * selection->series().size_bytes() + 17 * samples + kSendBytes);
    return Exporter(call, *selection, format).Run(scope.range);
  });
}

}  // namespace varve::server::endpoint
