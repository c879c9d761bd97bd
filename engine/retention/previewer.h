#pragma once

#include <functional>

#include "engine/preview.h"
#include "engine/retention/grace.h"
#include "engine/store/stock.h"

namespace varve::engine {

// Database::PreviewRetention over `stock`. It tells series apart in about `max_bytes`.
Result<Preview> PreviewOf(const Stock& stock, const Grace::Reading& reading, Cache& cache,
                          size_t max_bytes, const std::function<Status()>& poll);

}  // namespace varve::engine
