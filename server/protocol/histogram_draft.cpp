#include "server/protocol/histogram_draft.h"

#include <algorithm>
#include <ranges>

#include "engine/base/error.h"

namespace varve::server {
namespace {

using compression::HistogramLayout;
using engine::Word;

// Prometheus reserves the schemas up to this one for finer buckets.
constexpr int64_t kFinestReservedSchema = 52;

double AsFloat(Word word) { return std::bit_cast<double>(word); }

Status Inconsistent(std::string_view cause) {
  return Error(StatusCode::kInvalid, "the histogram is inconsistent: {}", cause);
}

}  // namespace

Status CheckBucketCount(size_t count) {
  if (count <= compression::kMaxHistogramBuckets) return {};
  return Error(StatusCode::kInvalid, "the histogram has more buckets than the limit of {}",
               compression::kMaxHistogramBuckets);
}

void HistogramDraft::Start(int64_t schema, bool has_floats) {
  const bool is_finer = schema > HistogramLayout::kFinestSchema && schema <= kFinestReservedSchema;
  shift_ = is_finer ? static_cast<int>(schema) - HistogramLayout::kFinestSchema : 0;
  layout.schema = static_cast<int32_t>(std::clamp<int64_t>(schema - shift_, INT32_MIN, INT32_MAX));
  layout.has_floats = has_floats;
  layout.hint = {};
  layout.zero_threshold = 0;
  layout.bounds.clear();
  sum = count = zero_count = 0;
  out_of_range_ = false;
  for (std::vector<Bucket>& side : sides_) side.clear();
}

void HistogramDraft::AddBucket(bool negative, int64_t index, Word more) {
  std::vector<Bucket>& side = sides_[negative ? 1 : 0];
  if (shift_ != 0) index = ((index - 1) >> shift_) + 1;
  if (index < -HistogramLayout::kMaxIndex || index > HistogramLayout::kMaxIndex) {
    out_of_range_ = true;
  } else if (shift_ != 0 && !side.empty() && side.back().index == index) {
    Word& merged = side.back().count;
    merged = layout.has_floats ? std::bit_cast<Word>(AsFloat(merged) + AsFloat(more))
                               : static_cast<Word>(uint64_t(merged) + uint64_t(more));
  } else if (side.size() <= compression::kMaxHistogramBuckets) {  // One too many is enough.
    side.push_back({static_cast<int32_t>(index), more});
  }
}

Status HistogramDraft::Pack(Bytes& out) {
  const size_t before = out.size();
  VARVE_TRY(PackAsItIs(out));
  Status status = CheckCounts();
  if (!status.ok()) out.resize(before);
  return status;
}

Status HistogramDraft::PackAsItIs(Bytes& out) {
  if (out_of_range_) return Inconsistent("a bucket lies beyond the range of a float64");
  layout.keys.clear();
  figures_ = {sum, count, zero_count};
  const auto add = [this](const Bucket& bucket, bool negative) {
    layout.keys.push_back(HistogramLayout::KeyOf(bucket.index, negative));
    figures_.push_back(bucket.count);
  };
  for (const Bucket& bucket : std::views::reverse(sides_[1])) add(bucket, true);
  for (const Bucket& bucket : sides_[0]) add(bucket, false);
  if (const std::string_view flaw = layout.Flaw(); !flaw.empty()) return Inconsistent(flaw);
  compression::PackHistogram(layout, figures_, out);
  return {};
}

// Floats may have been rounded, so only integers have to add up.
Status HistogramDraft::CheckCounts() const {
  if (layout.is_custom() && zero_count != 0) {
    return Inconsistent("it has custom bounds and a zero bucket");
  }
  const std::span<const Word> counts = std::span(figures_).subspan(compression::kCountFigure);
  const auto is_negative = [this](Word word) {
    return layout.has_floats ? AsFloat(word) < 0 : word < 0;
  };
  if (std::ranges::any_of(counts, is_negative)) return Inconsistent("a count is negative");
  if (layout.has_floats) return {};
  __int128 in_buckets = 0;
  for (const Word word : counts.subspan(1)) in_buckets += word;
  // An observation of NaN is counted, and lies in no bucket.
  if (in_buckets == count || (in_buckets < count && std::isnan(AsFloat(sum)))) return {};
  return Inconsistent(fmt::format("its count is {}, but its buckets hold {}", count, in_buckets));
}

}  // namespace varve::server
