#pragma once

#include <string>
#include <vector>

#include "server/client/connection.h"
#include "server/client/promql_text.h"

namespace varve::client {

struct ExportFlags {
  std::vector<std::string> selectors;  // With none, every series.
  std::string format = "jsonl";
  SpanFlags span;
};

// `varve export`. Fails with kUnprocessable, after all the rest, if the format left something out.
Status Export(const Remote& remote, const ExportFlags& flags);

}  // namespace varve::client
