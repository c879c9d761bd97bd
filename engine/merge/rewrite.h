#pragma once

#include <functional>
#include <optional>

#include "compression/block.h"
#include "engine/base/canceled.h"
#include "engine/base/thread_pool.h"
#include "engine/chunk/chunk.h"

namespace varve::engine {

struct RewriteOrder {
  Sources sources;
  compression::Effort effort;
  SegmentRange segments;  // As in the ChunkSummary.
  int64_t tier_ns = 0;
  bool downsample = false;        // To that tier.
  size_t max_samples = SIZE_MAX;  // A series with more fails with kLimit.
  Canceled canceled = NeverCanceled;
};

// Writes all that the sources hold as chunk `number`, and makes it durable. Sealing, merging and
// downsampling are all this. There is no file after a failure, or if they hold nothing.
Result<std::optional<ChunkRecord>> Rewrite(const RewriteOrder& order, const NumberedFiles& files,
                                           uint64_t number, ThreadPool& threads);

// The same, into any file. `create` is not called if the sources hold nothing.
using CreateFile = std::function<Result<std::unique_ptr<WritableFile>>()>;
Result<std::optional<ChunkRecord>> RewriteInto(const RewriteOrder& order, const CreateFile& create,
                                               uint64_t number, ThreadPool& threads);

}  // namespace varve::engine
