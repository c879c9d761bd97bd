#include "query/histograms/group_sums.h"

#include "query/histograms/faults.h"

namespace varve::query {

void GroupSums::Take(const Partials::Slot& slot, std::span<double> row) {
  if (!HasHistogram(row)) return;
  std::unique_ptr<Sums>& sums = slots_[slot.first_series];
  if (!sums) {
    sums = std::make_unique<Sums>(std::vector<engine::HistogramSum>(row.size()),
                                  Charge(scope_.context.memory()));
  }
  size_t bytes = 0;
  for (size_t step = 0; step < row.size(); ++step) {
    engine::HistogramSum& sum = sums->by_step[step];
    if (IsHistogram(row[step])) sum.Add(HistogramOf(std::exchange(row[step], kAbsent)));
    bytes += sum.memory_bytes();
  }
  sums->charge.RaiseTo(bytes);
}

void GroupSums::Finish(const Partials& partials, size_t group, std::span<double> results,
                       Histograms& store) {
  std::unique_ptr<Sums> whole;
  for (const auto* slot = partials.first(group); slot != nullptr; slot = partials.next(slot)) {
    std::unique_ptr<Sums> part = std::move(slots_[slot->first_series]);
    if (!whole) whole.swap(part);
    for (size_t step = 0; part && step < results.size(); ++step) {
      whole->by_step[step].Add(part->by_step[step]);
    }
  }
  unsigned faults = 0;
  for (size_t step = 0; whole && step < results.size(); ++step) {
    const engine::HistogramSum& sum = whole->by_step[step];
    if (sum.empty()) continue;
    const bool has_floats = !IsAbsent(results[step]);
    if (has_floats) faults |= kMixedWithFloats;
    results[step] = has_floats ? kAbsent : ResultOf(sum, mean_, store, faults);
  }
  RemarkOn(faults, scope_, position_);
}

}  // namespace varve::query
