#pragma once

#include <functional>

#include "compression/block.h"
#include "engine/base/thread_pool.h"
#include "engine/chunk/chunk.h"

namespace varve::engine {

struct RewriteOrder {
  Sources sources;
  SegmentRange segments;  // Those that the sources cover.
  compression::Effort effort;
  std::function<bool()> canceled;  // Polled from many threads. True fails with kCanceled.
};

// Writes all that the sources hold as chunk `number`, and makes it durable. Sealing and merging are
// both this. A failure leaves no file.
Result<ChunkRecord> Rewrite(const RewriteOrder& order, const NumberedFiles& files, uint64_t number,
                            ThreadPool& threads);

}  // namespace varve::engine
