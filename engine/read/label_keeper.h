#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engine/base/arena.h"
#include "engine/read/source.h"

namespace varve::engine {

// Keeps alive the labels of the series that scans find. Borrowing them is fastest, but pins whole
// dictionaries and row groups, however few of their series are wanted. So past an allowance it
// copies them instead.
class LabelKeeper {
 public:
  explicit LabelKeeper(size_t max_pinned_bytes) : max_pinned_bytes_(max_pinned_bytes) {}

  // `series` were found in `source` along with the pins of `hits`, which it takes. They may be made
  // to point to copies. Sources come in order.
  void Keep(const std::shared_ptr<const Source>& source, std::span<Series> series, Hits& hits);

  size_t memory_bytes() const { return pinned_bytes_ + copies_.used_bytes(); }

 private:
  void Copy(const Source& source, std::span<Series> series);
  Label CopyOf(Label label);
  const StoredMetric* CopyOf(StoredMetric metric);

  const size_t max_pinned_bytes_;
  std::vector<std::shared_ptr<const void>> pins_;
  size_t pinned_bytes_ = 0;
  const Source* last_pinned_ = nullptr;
  Arena copies_;
};

}  // namespace varve::engine
