#pragma once

#include <vector>

#include "engine/database.h"
#include "server/access/token.h"

namespace varve::server {

// The descriptions that a reader may see, sorted by name. Where the reader
// or the sender has a match, the family must have a series that satisfies both.
// `database` is the reader's.
Result<std::vector<engine::MetricMetadata>> VisibleMetadata(engine::Database& database,
                                                            const Grant& reader);

}  // namespace varve::server
