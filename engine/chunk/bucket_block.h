#pragma once

// One block of buckets: a block of the codecs for each of their members, each after its size.

#include <span>
#include <string_view>

#include "compression/block.h"
#include "engine/model/histogram.h"

namespace varve::engine {

// Leaves out each `last_time`, which is kept in a timeline.
void EncodeBucketBlock(std::span<const Bucket> buckets, Bytes& out);
// False if the block is malformed.
[[nodiscard]] bool DecodeBucketBlock(std::string_view block, std::span<const Timestamp> last_times,
                                     Bucket* buckets, HistogramStore& histograms);

}  // namespace varve::engine
