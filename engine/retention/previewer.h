#pragma once

#include <functional>

#include "engine/preview.h"
#include "engine/retention/grace.h"
#include "engine/store/stock.h"

namespace varve::engine {

// Database::PreviewRetention over `stock`.
Result<Preview> PreviewOf(const Stock& stock, const Grace::Reading& reading, Cache& cache,
                          const std::function<Status()>& poll);

}  // namespace varve::engine
