#pragma once

#include <memory>
#include <span>

#include "engine/head/table_view.h"

namespace varve::engine {

// A source that holds buckets in memory, for a Rewrite to pack. Each of `entries`, which is not
// empty, has one word: the index of its bucket. Its time is that of the bucket's last sample.
// `buckets` are borrowed.
std::shared_ptr<const Source> OpenBuckets(std::shared_ptr<const TableView> table,
                                          const Entries& entries, std::span<const Bucket> buckets);

}  // namespace varve::engine
