#include "engine/store/sealer.h"

#include "engine/head/head_source.h"
#include "engine/read/scan.h"

namespace varve::engine {

Result<bool> Sealer::SealOnce(uint64_t last_segment, const Canceled& canceled) {
  const std::lock_guard turn(turn_);
  const std::optional<ClosedHead> head = inventory_.OldestClosedHead();
  if (!head || head->segment > last_segment) return false;
  const RewriteOrder order{.sources = {OpenSource(head->view)},
                           .effort = compression::Effort::kFast,
                           .segments = {head->segment, head->segment},
                           .canceled = canceled};
  Result<bool> sealed = board_.Run(kSealJob, [&]() -> Result<bool> {
    VARVE_TRY(publisher_.Publish(order, threads_, Publisher::KeepAll));
    return true;
  });
  if (IsFailure(sealed.status())) inventory_.SetSealFailure(sealed.status());
  return sealed;
}

Status Sealer::SealClosed(uint64_t last_segment) {
  for (bool sealed = true; sealed;) {
    VARVE_ASSIGN(sealed, SealOnce(last_segment, NeverCanceled));
  }
  return {};
}

Result<uint64_t> Sealer::SealAll() {
  const uint64_t last_segment = committer_.CloseHead();
  VARVE_TRY(SealClosed(last_segment));
  return last_segment;
}

Status Sealer::SealIfAny(std::span<const Selector> selectors, TimeRange range) {
  VARVE_TRY(committer_.MendLog());
  bool any = false;
  for (const auto& head : inventory_.TakeStock().heads) {
    if (any || !head->time_range.Overlaps(range)) continue;
    VARVE_ASSIGN(any, HasAny(*OpenSource(head), selectors, range));
  }
  return any ? SealAll().status() : Status();
}

}  // namespace varve::engine
