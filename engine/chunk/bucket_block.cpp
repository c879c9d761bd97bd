#include "engine/chunk/bucket_block.h"

#include <algorithm>
#include <array>

#include "compression/wire.h"

namespace varve::engine {
namespace {

using compression::kMaxBlockValues;

// The stored order, after the widths, the counts and the lengths.
constexpr std::array kValues = {&Bucket::first, &Bucket::last, &Bucket::min,
                                &Bucket::max,   &Bucket::sum,  &Bucket::reset_sum};

// Wraps, as the codecs do.
int64_t Difference(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

int64_t LengthOf(const Bucket& bucket) { return Difference(bucket.last_time, bucket.first_time); }

template <typename T, typename Member>
void PutMember(std::span<const Bucket> buckets, Member member,
               void (*encode)(std::span<const T>, compression::Effort, Bytes&), Bytes& out) {
  std::array<T, kMaxBlockValues> values;
  std::ranges::transform(buckets, values.begin(), member);
  Bytes block;
  encode({values.data(), buckets.size()}, compression::Effort::kBest, block);
  PutText(block.view(), out);
}

}  // namespace

void EncodeBucketBlock(std::span<const Bucket> buckets, Bytes& out) {
  PutMember(buckets, &Bucket::width_ns, compression::EncodeIntegers, out);
  PutMember(buckets, &Bucket::count, compression::EncodeIntegers, out);
  PutMember(buckets, LengthOf, compression::EncodeIntegers, out);
  for (const auto member : kValues) PutMember(buckets, member, compression::EncodeFloats, out);
}

bool DecodeBucketBlock(std::string_view block, std::span<const Timestamp> last_times,
                       Bucket* buckets) {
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
  for (const auto member : kValues) {
    if (!compression::DecodeFloats(reader.Text(), {values.data(), count})) return false;
    for (size_t i = 0; i < count; ++i) buckets[i].*member = values[i];
  }
  return reader.done();
}

}  // namespace varve::engine
