#include "engine/aggregate/shelf.h"

#include <algorithm>
#include <set>

#include "engine/aggregate/step_folder.h"
#include "engine/aggregate/step_selection.h"

namespace varve::engine {
namespace {

class ShelfSnapshot final : public Snapshot, public StoredSteps {
 public:
  explicit ShelfSnapshot(Shelf shelf) : shelf_(std::move(shelf)) {}

  Result<std::unique_ptr<Selection>> Select(std::span<const Selector> selectors,
                                            const SelectOptions& options) const override {
    return SelectWithSteps(shelf_, *this, selectors, options, StepPurpose::kRead);
  }

  Result<std::vector<std::string>> LabelNames(std::span<const Selector> selectors,
                                              const LookupOptions& options) const override {
    VARVE_ASSIGN(auto names, shelf_.samples->LabelNames(selectors, options));
    return WithThoseOfSteps(std::move(names), selectors, options,
                            [](const Label& label) { return label.name; });
  }

  Result<std::vector<std::string>> LabelValues(std::string_view name,
                                               std::span<const Selector> selectors,
                                               const LookupOptions& options) const override {
    VARVE_ASSIGN(auto values, shelf_.samples->LabelValues(name, selectors, options));
    return WithThoseOfSteps(std::move(values), selectors, options, [&](const Label& label) {
      return label.name == name ? label.value : std::string_view();
    });
  }

  const StoredSteps* stored_steps() const override {
    return shelf_.ledger->roster->configured() == 0 ? nullptr : this;
  }

  std::vector<Offer> OffersFor(std::string_view expression) const override {
    std::vector<Offer> offers;
    for (const size_t index : shelf_.ledger->roster->WithExpression(expression)) {
      const AggregateRecord& record = (*shelf_.ledger)[index];
      offers.push_back({*record.aggregate, record.stored, record.notes, record.id});
    }
    return offers;
  }

  Result<std::unique_ptr<Selection>> SelectOffered(const Offer& offer, TimeRange range,
                                                   const Budget& budget) const override {
    if (!shelf_.steps) return nullptr;
    const Selector own = OwnedBy(offer.id);
    return shelf_.steps->Select({&own, 1}, {.range = range, .budget = budget});
  }

 private:
  // Adds what `text_of` gives, unless that is empty, for each label of the aggregates' series.
  template <typename TextOf>
  Result<std::vector<std::string>> WithThoseOfSteps(std::vector<std::string> sorted,
                                                    std::span<const Selector> selectors,
                                                    const LookupOptions& options,
                                                    TextOf text_of) const {
    const Selector everything;
    if (selectors.empty()) selectors = {&everything, 1};
    VARVE_ASSIGN(
        const auto selection,
        SelectWithSteps(shelf_, *this, selectors,
                        {.range = options.range, .only_present = true, .budget = options.budget},
                        StepPurpose::kLookUp));
    std::set<std::string_view> more;
    for (const Series& series : selection->series()) {
      more.insert(text_of(series.metric->name));
      for (const Label& tag : series.tags) more.insert(text_of(tag));
    }
    more.erase("");
    if (more.empty()) return sorted;
    const auto known = std::ssize(sorted);
    sorted.insert(sorted.end(), more.begin(), more.end());
    std::inplace_merge(sorted.begin(), sorted.begin() + known, sorted.end());
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    return sorted;
  }

  const Shelf shelf_;
};

}  // namespace

Result<TimeRange> Shelf::StepsWithInput(size_t index, TimeRange range) const {
  const AggregateRecord& record = (*ledger)[index];
  const TimeRange asked = record.StepsIn(range);
  TimeRange found = TimeRange::Empty();
  const auto include = [&](const Reach& reach, TimeRange times) {
    if (reach.pinned) return;
    const TimeRange reading = record.StepsIn(reach.StepsThatRead(times).Within(asked));
    if (!reading.empty()) found.Include(reading);
  };
  for (const auto& [selector, reach, text] : record.aggregate->inputs) {
    if (found == asked) return found;
    VARVE_ASSIGN(const TimeRange written, samples->Extent(selector, reach.TimesReadBy(asked)));
    include(reach, written);
    if (ledger->roster->NamedBy(selector).empty()) continue;
    VARVE_ASSIGN(const TimeRange stored, StoredExtent(selector, reach.TimesReadBy(asked)));
    include(reach, stored);
  }
  for (const auto& [source, reach] : ledger->roster->SourcesOf(index)) {
    const TimeRange pending = (*ledger)[source].Pending().Within(reach.TimesReadBy(asked)).Hull();
    if (found == asked || pending.empty()) continue;
    VARVE_ASSIGN(const TimeRange evaluated, StepsWithInput(source, pending));
    include(reach, evaluated);
  }
  return found;
}

Result<TimeRange> Shelf::StoredExtent(const Selector& selector, TimeRange range) const {
  return steps ? steps->Extent(selector, range) : TimeRange::Empty();
}

std::shared_ptr<const Snapshot> SnapshotOf(Shelf shelf) {
  if (shelf.ledger->records.empty()) return std::move(shelf.samples);
  return std::make_shared<const ShelfSnapshot>(std::move(shelf));
}

}  // namespace varve::engine
