#include "engine/check/moment.h"

#include "engine/base/error.h"

namespace varve::engine {

// Segments go only after the manifest has changed, so those read under one manifest belong to it.
Result<Moment> Moment::Of(const DataFolder& folder) {
  Moment moment;
  VARVE_TRY(UntilUndisturbed(folder, [&]() -> Result<bool> {
    VARVE_ASSIGN(moment.manifest, Manifest::Read(folder.manifest));
    Result<std::vector<SegmentImage>> read = ReadLog(folder.log, moment.manifest.sealed_through);
    VARVE_ASSIGN(const bool lasts, moment.Lasts(folder));
    if (!lasts) return false;
    VARVE_TRY(read.status());
    moment.log.swap(*read);
    return true;
  }));
  return moment;
}

Result<bool> Moment::Lasts(const DataFolder& folder) const {
  VARVE_ASSIGN(const Manifest now, Manifest::Read(folder.manifest));
  return now.Encode().view() == manifest.Encode().view();
}

Result<bool> IsListed(const DataFolder& folder, uint64_t chunk) {
  VARVE_ASSIGN(const Manifest manifest, Manifest::Read(folder.manifest));
  return manifest.Find(chunk) != nullptr;
}

Status UntilUndisturbed(const DataFolder& folder, const std::function<Result<bool>()>& attempt) {
  // Reading a file takes far less time than making it did, so a few are enough.
  constexpr int kMaxAttempts = 1000;
  for (int attempts = 0; attempts < kMaxAttempts; ++attempts) {
    VARVE_ASSIGN(const bool undisturbed, attempt());
    if (undisturbed) return {};
  }
  return Error(StatusCode::kUnavailable, "{} changes faster than it can be read", folder.path);
}

}  // namespace varve::engine
