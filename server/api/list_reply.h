#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"
#include "server/api/call.h"
#include "server/json/list.h"

namespace varve::server {

// What surrounds the list in a successful reply of Prometheus's API.
struct Envelope {
  std::string_view result_type;  // Empty if the list is itself the reply's data.
  size_t limit = SIZE_MAX;       // Further items are left out, with a warning.
  std::vector<std::string> warnings;
  std::vector<std::string> infos;
  std::string stats;  // JSON, or empty. Requires a result type.
};

// Prints a long list on all cores, and streams it so that its text is never in memory at once.
Status SendList(Call& call, const json::List& list, Envelope envelope);

}  // namespace varve::server
