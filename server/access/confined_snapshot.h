#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/snapshot.h"

namespace varve::server {

// Each of `selectors`, with the matchers of `match` added.
std::vector<engine::Selector> Confine(std::span<const engine::Selector> selectors,
                                      const engine::Selector& match);

// A snapshot in which only the series that satisfy `match` exist. It offers no stored steps of
// aggregates in place of an expression, since those were computed from everybody's series.
class ConfinedSnapshot final : public engine::Snapshot {
 public:
  ConfinedSnapshot(std::shared_ptr<const engine::Snapshot> whole, engine::Selector match)
      : whole_(std::move(whole)), match_(std::move(match)) {}

  Result<std::unique_ptr<engine::Selection>> Select(
      std::span<const engine::Selector> selectors,
      const engine::SelectOptions& options) const override;
  Result<std::vector<std::string>> LabelNames(std::span<const engine::Selector> selectors,
                                              const engine::LookupOptions& options) const override;
  Result<std::vector<std::string>> LabelValues(std::string_view name,
                                               std::span<const engine::Selector> selectors,
                                               const engine::LookupOptions& options) const override;

 private:
  // To a look-up, no selector means every series.
  std::vector<engine::Selector> ConfineLookUp(std::span<const engine::Selector> selectors) const;

  const std::shared_ptr<const engine::Snapshot> whole_;
  const engine::Selector match_;
};

}  // namespace varve::server
