#pragma once

#include <span>

#include "compression/buffer.h"
#include "engine/model/value.h"

namespace varve::engine {

// Builds NumericSamples from samples and buckets, which come in rising time.
class Interleaving {
 public:
  size_t size() const { return times_.size(); }
  // Whether all that was added lies before `time`.
  bool Precedes(Timestamp time) const { return times_.empty() || times_.back() < time; }

  void Clear() {
    times_.clear();
    values_.clear();
    buckets_.clear();
  }

  // Returns the room for their values.
  std::span<double> AddTimes(std::span<const Timestamp> times) {
    times_.Append(times);
    return {values_.Extend(times.size()), times.size()};
  }

  void AddBucket(const Bucket& bucket) {
    buckets_.push_back(bucket);
    times_.push_back(bucket.first_time);
    values_.push_back(bucket.first);
    if (bucket.last_time == bucket.first_time) return;
    times_.push_back(bucket.last_time);
    values_.push_back(bucket.last);
  }

  NumericSamples samples(uint64_t times_stamp) const {
    return {.times = times_, .values = values_, .times_stamp = times_stamp, .buckets = buckets_};
  }

 private:
  Buffer<Timestamp> times_;
  Buffer<double> values_;
  Buffer<Bucket> buckets_;
};

}  // namespace varve::engine
