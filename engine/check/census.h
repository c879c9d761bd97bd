#pragma once

#include "engine/check/moment.h"

namespace varve::engine {

// The files that make up a folder's data: as its manifest lists them, or else as they are found.
struct Census {
  // Damage is no failure.
  static Result<Census> Of(const DataFolder& folder);

  void Report(Reporter& reporter) const;

  Moment moment;
  // If there are any, the manifest is one that was made from the chunks' footers. The first is why,
  // and the rest are the chunks that have no footer.
  std::vector<Status> faults;
};

}  // namespace varve::engine
