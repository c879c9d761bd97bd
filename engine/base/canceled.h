#pragma once

#include <functional>

namespace varve::engine {

// Polled from many threads. True ends the work with kCanceled.
using Canceled = std::function<bool()>;

inline bool NeverCanceled() { return false; }

}  // namespace varve::engine
