#pragma once

#include <optional>

#include "query/runtime/operator.h"
#include "query/windows/range_function.h"
#include "query/windows/source.h"

namespace varve::query {

struct WindowOptions {
  RangeFunctionMaker function;
  std::optional<Row> parameter;
  bool keeps_name = false;
  // An instant selector sees staleness markers, and each series has its own lookback.
  bool is_selector = false;
  // If set, a series whose name does not look like a counter's earns a remark at this position.
  std::optional<size_t> expects_counter_at;
};

// Applies a function to each window of each series. An instant selector is this too: it takes the
// last sample of a window as long as the lookback.
Result<OperatorPtr> OverWindows(const Scope& scope, RangeVector input, WindowOptions options);

}  // namespace varve::query
