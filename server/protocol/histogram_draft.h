#pragma once

#include <array>
#include <vector>

#include "compression/histogram_codec.h"
#include "engine/base/status.h"
#include "engine/model/value.h"

namespace varve::server {

// Fails with kInvalid if a sender's list of buckets, bounds or spans is longer than the limit.
Status CheckBucketCount(size_t count);

// A native histogram as a sender describes it, on its way to being checked and packed. Reusable.
class HistogramDraft {
 public:
  // Forgets the last one. A schema finer than the finest has its buckets merged down to that.
  void Start(int64_t schema, bool has_floats);
  // Each side's must come in rising order. A count is a float's bits or an unsigned integer.
  void AddBucket(bool negative, int64_t index, engine::Word more);

  // Senders mark a series as stale with the sum.
  bool is_stale() const { return sum == engine::kStaleMarker; }
  // Fails with kInvalid, and appends nothing, unless its figures agree with each other.
  Status Pack(Bytes& out);
  // The same without that check, for what a query has computed.
  Status PackAsItIs(Bytes& out);

  compression::HistogramLayout layout;  // Its keys are filled in by packing.
  engine::Word sum = 0;
  engine::Word count = 0;
  engine::Word zero_count = 0;

 private:
  struct Bucket {
    int32_t index;
    engine::Word count;
  };

  Status CheckCounts() const;

  int shift_ = 0;
  bool out_of_range_ = false;
  std::array<std::vector<Bucket>, 2> sides_;  // Positive, then negative.
  std::vector<engine::Word> figures_;
};

}  // namespace varve::server
