#pragma once

#include <string_view>

#include "engine/snapshot.h"
#include "query/runtime/context.h"

namespace varve::query {

inline LabelSet LabelsOf(const engine::Series& series) {
  return {&series.metric->name, series.tags};
}

// Whether a string sample can change the label: `value`, `exported_value` and so on.
bool DependsOnText(std::string_view label_name);

// The series that PromQL sees in a selection that holds strings. Each text of a stored series is a
// series of its own, with the text in the label `value`, and it ends where another one begins.
class TextSeries {
 public:
  struct Variant {
    LabelSet labels;
    size_t stored;
    engine::NumericSamples samples;  // Empty if the stored series is to be read as it is.
  };

  // Only series that satisfy `matchers` are kept.
  TextSeries(Context& context, const engine::Selection& selection, engine::Selector matchers)
      : context_(context),
        selection_(selection),
        matchers_(std::move(matchers)),
        variants_(context.memory()),
        samples_(context.memory()),
        histograms_(context.memory()) {}

  // Reads every string in `range` once.
  Status Build(engine::SeriesReader& reader, TimeRange range);

  size_t size() const { return variants_.size(); }
  const Variant& operator[](size_t index) const { return variants_[index]; }

 private:
  bool Matches(const LabelSet& labels) const;
  LabelSet MakeRoomForText(const LabelSet& labels) const;
  Status AddVariants(size_t stored, const engine::TypedSamples& samples);
  // Reading again ends `samples`.
  Status AddNumbers(size_t stored, const engine::TypedSamples& samples,
                    engine::SeriesReader& reader, TimeRange range);

  Context& context_;
  const engine::Selection& selection_;
  const engine::Selector matchers_;
  Array<Variant> variants_;
  CountedArena samples_;
  Histograms histograms_;
};

}  // namespace varve::query
