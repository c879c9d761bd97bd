#pragma once

#include "engine/node.h"
#include "engine/store/data_folder.h"

namespace varve::engine {

// Readies a data folder, which is not open, for life beside a bucket. Plain samples stay for the
// writer to upload. Tiers and the steps of aggregates can only begin a history, so a folder that
// has some is uploaded whole, to a bucket that must have none yet. Returns the folder's number.
Result<uint64_t> MoveIn(const Options& options, const NodeOptions& node);

}  // namespace varve::engine
