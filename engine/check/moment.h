#pragma once

#include <functional>

#include "engine/check/log_damage.h"
#include "engine/store/data_folder.h"

namespace varve::engine {

// A data folder as it stood at one moment. It has every write that was acknowledged before, and of
// any other all or nothing. A running server may remove its chunks, but only once they are
// unlisted.
struct Moment {
  // Takes no lock, and fails as Manifest::Read does.
  static Result<Moment> Of(const DataFolder& folder);

  // Whether the folder still has this manifest.
  Result<bool> Lasts(const DataFolder& folder) const;

  Manifest manifest;
  std::vector<SegmentImage> log;
};

// Whether the manifest lists the chunk now.
Result<bool> IsListed(const DataFolder& folder, uint64_t chunk);

// Repeats `attempt` for as long as it returns false, which means that a server changed the folder
// under it. Fails with kUnavailable if that never ends.
Status UntilUndisturbed(const DataFolder& folder, const std::function<Result<bool>()>& attempt);

}  // namespace varve::engine
