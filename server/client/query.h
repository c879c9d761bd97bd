#pragma once

#include <string>

#include "server/client/connection.h"
#include "server/client/promql_text.h"

namespace varve::client {

struct QueryFlags {
  std::string expression;
  std::string format;  // By default a plot for a span of time, and otherwise a table.
  SpanFlags span;      // With no start, the query is of one time: the end.
  std::string step;
};

// `varve query`.
Status Query(const Remote& remote, const QueryFlags& flags);

}  // namespace varve::client
