#include "engine/chunk/bucket_block.h"

#include <algorithm>
#include <array>

#include "compression/wire.h"
#include "engine/chunk/value_block.h"
#include "engine/model/histogram_math.h"

namespace varve::engine {
namespace {

using compression::kMaxBlockValues;

// Wraps, as the codecs do.
int64_t Difference(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

int64_t LengthOf(const Bucket& bucket) { return Difference(bucket.last_time, bucket.first_time); }

template <typename Member>
void PutIntegers(std::span<const Bucket> buckets, Member member, Bytes& out) {
  std::array<int64_t, kMaxBlockValues> values;
  std::ranges::transform(buckets, values.begin(), member);
  Bytes block;
  compression::EncodeIntegers({values.data(), buckets.size()}, compression::Effort::kBest, block);
  PutText(block.view(), out);
}

void PutValues(std::span<const Bucket> buckets, double Bucket::* member, Bytes& out) {
  std::array<ValueType, kMaxBlockValues> types;
  std::array<Word, kMaxBlockValues> words;
  Bytes text_pool;
  for (size_t i = 0; i < buckets.size(); ++i) {
    std::tie(types[i], words[i]) = ToStored(buckets[i].*member, text_pool);
  }
  Bytes block;
  EncodeValueBlock({types.data(), buckets.size()}, {words.data(), buckets.size()}, text_pool.view(),
                   compression::Effort::kBest, block);
  PutText(block.view(), out);
}

}  // namespace

void EncodeBucketBlock(std::span<const Bucket> buckets, Bytes& out) {
  PutIntegers(buckets, &Bucket::width_ns, out);
  PutIntegers(buckets, &Bucket::count, out);
  PutIntegers(buckets, LengthOf, out);
  for (const auto member : kBucketValues) PutValues(buckets, member, out);
}

bool DecodeBucketBlock(std::string_view block, std::span<const Timestamp> last_times,
                       Bucket* buckets, HistogramStore& histograms) {
  const size_t count = last_times.size();
  WireReader reader(block);
  std::array<std::array<int64_t, kMaxBlockValues>, 3> integers;
  for (auto& member : integers) {
    if (!compression::DecodeIntegers(reader.Text(), {member.data(), count})) return false;
  }
  const auto& [widths, counts, lengths] = integers;
  for (size_t i = 0; i < count; ++i) {
    buckets[i].width_ns = widths[i];
    buckets[i].count = counts[i];
    buckets[i].first_time = Difference(last_times[i], lengths[i]);
    buckets[i].last_time = last_times[i];
  }
  std::array<double, kMaxBlockValues> values;
  for (const auto member : kBucketValues) {
    if (!DecodeValueBlockAsNumbers(reader.Text(), {values.data(), count}, {histograms}))
      return false;
    for (size_t i = 0; i < count; ++i) buckets[i].*member = values[i];
  }
  return reader.done() &&
         (histograms.used_bytes() == 0 || std::all_of(buckets, buckets + count, IsOfOneKind));
}

}  // namespace varve::engine
