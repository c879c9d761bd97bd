#pragma once

#include <cstdint>
#include <vector>

#include "engine/read/source.h"

namespace varve::engine {

// The labels and metrics that some sources use, each once, in a chunk's order. It borrows their
// text from the sources.
struct MergedDictionary {
  static Result<MergedDictionary> Of(const Sources& sources);

  std::vector<Label> labels;
  std::vector<StoredMetric> metrics;
  // For each source, the place here of each of its own that is in use.
  std::vector<Buffer<uint32_t>> label_places;
  std::vector<Buffer<uint32_t>> metric_places;
};

}  // namespace varve::engine
