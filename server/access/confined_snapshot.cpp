#include "server/access/confined_snapshot.h"

#include "server/access/discreet_selection.h"

namespace varve::server {
namespace {

using engine::Selector;

template <typename T>
Result<T> Discreetly(Result<T> result) {
  if (result.ok()) return result;
  return WithoutAggregateCause(result.status());
}

}  // namespace

std::vector<Selector> Confine(std::span<const Selector> selectors, const Selector& match) {
  std::vector<Selector> confined(selectors.begin(), selectors.end());
  for (Selector& selector : confined) selector.insert(selector.end(), match.begin(), match.end());
  return confined;
}

Result<std::unique_ptr<engine::Selection>> ConfinedSnapshot::Select(
    std::span<const Selector> selectors, const engine::SelectOptions& options) const {
  VARVE_ASSIGN(auto selection, Discreetly(whole_->Select(Confine(selectors, match_), options)));
  return WithoutAccount(std::move(selection));
}

Result<std::vector<std::string>> ConfinedSnapshot::LabelNames(
    std::span<const Selector> selectors, const engine::LookupOptions& options) const {
  return Discreetly(whole_->LabelNames(ConfineLookUp(selectors), options));
}

Result<std::vector<std::string>> ConfinedSnapshot::LabelValues(
    std::string_view name, std::span<const Selector> selectors,
    const engine::LookupOptions& options) const {
  return Discreetly(whole_->LabelValues(name, ConfineLookUp(selectors), options));
}

std::vector<Selector> ConfinedSnapshot::ConfineLookUp(std::span<const Selector> selectors) const {
  return selectors.empty() ? std::vector<Selector>{match_} : Confine(selectors, match_);
}

}  // namespace varve::server
