#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/snapshot.h"

namespace varve::query {

using LabelMap = std::map<std::string, std::string>;

// The plainest thing that keeps a Snapshot's promises. It must outlive its selections.
class MemorySnapshot final : public engine::Snapshot {
 public:
  using Value = std::variant<double, std::string>;

  struct Stored {
    std::map<Timestamp, Value> samples;
    engine::Metric metric;
    std::vector<engine::Label> tags;
    std::vector<uint32_t> tag_ids;
  };

  // The samples of a series, which is added if it is new. `labels` includes __name__.
  std::map<Timestamp, Value>& SamplesOf(const LabelMap& labels);

  Result<std::unique_ptr<engine::Selection>> Select(
      std::span<const engine::Selector> selectors,
      const engine::SelectOptions& options) const override;

  // PromQL never asks for these.
  Result<std::vector<std::string>> LabelNames(std::span<const engine::Selector>,
                                              const engine::LookupOptions&) const override {
    return Status(StatusCode::kNotFound, "no label look-ups here");
  }
  Result<std::vector<std::string>> LabelValues(
      std::string_view, std::span<const engine::Selector> selectors,
      const engine::LookupOptions& options) const override {
    return LabelNames(selectors, options);
  }

 private:
  std::map<LabelMap, Stored> series_;
};

}  // namespace varve::query
