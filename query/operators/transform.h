#pragma once

// Operators that change one series at a time.

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "query/runtime/operator.h"

namespace varve::query {

enum class NamePolicy : uint8_t { kKeep, kDrop };

// Changes the row of a series in place. Many threads may call it at once.
using RowEdit = std::function<void(size_t series, std::span<double> row)>;

Result<OperatorPtr> Transform(const Scope& scope, OperatorPtr input, NamePolicy name, RowEdit edit);

// The same with an edit for each cursor, which may then have a state.
Result<OperatorPtr> TransformWith(const Scope& scope, OperatorPtr input, NamePolicy name,
                                  std::function<RowEdit()> new_edit);

// Leaves out the histograms. If there are any and a `function` is named, it remarks on them.
Result<OperatorPtr> OnlyFloats(const Scope& scope, OperatorPtr input,
                               std::string_view function = {}, size_t position = 0);

// A row that an edit may capture.
inline std::shared_ptr<const Row> Share(Row row) { return std::make_shared<Row>(std::move(row)); }

struct Pick {
  LabelSet labels;
  size_t series;
};

// Some series of `input`, under labels that may be new. They may repeat: see MergeRepeats.
OperatorPtr Select(OperatorPtr input, Array<Pick> picks, bool one_name);

// The series of one operator and then those of another. They may repeat: see MergeRepeats.
OperatorPtr Concatenate(OperatorPtr first, OperatorPtr second);

// Makes one series of those that have the same labels. Reading it fails with `conflict` if two of
// them have a value at the same step.
Result<OperatorPtr> MergeRepeats(
    const Scope& scope, OperatorPtr input,
    std::string_view conflict = "vector cannot contain metrics with the same labelset");

}  // namespace varve::query
