
#include <algorithm>
#include <optional>
#include <vector>

#include "engine/base/error.h"
#include "query/functions/calls.h"
#include "query/operators/transform.h"
#include "query/planner.h"
#include "query/replacement.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

using Pieces = std::vector<std::string_view>;

// Sets the label that the call's second argument names. fill(labels, pieces) appends the pieces of
// its value, or returns false to leave the series as it is.
template <typename Fill>
Result<OperatorPtr> SetLabel(const Expression& call, const Scope& scope, const Fill& fill) {
  Context& context = scope.context;
  VARVE_ASSIGN(const std::string_view name, LabelNameOf(call.operand(1)));
  VARVE_ASSIGN(OperatorPtr input, Plan(call.operand(0), scope));
  Array<Pick> picks(context.memory(), input->size());
  Pieces pieces;
  std::string value;
  engine::Label label = context.labels().NewLabel(name, "");
  for (size_t series = 0; series < input->size(); ++series) {
    picks[series] = {input->labels(series), series};
    LabelSet& labels = picks[series].labels;
    pieces.clear();
    value.clear();
    if (fill(labels, pieces)) {
      size_t size = 0;
      for (const std::string_view piece : pieces) size += piece.size();
      VARVE_TRY(context.CheckRoom(size, 2));
      for (const std::string_view piece : pieces) value += piece;
      if (value != label.value) label = context.labels().NewLabel(name, value);
      labels = context.labels().With(labels, label);
    }
    VARVE_TRY(context.Tick(500 + value.size() + 10 * pieces.size()));
  }
  const bool one_name = input->shape().one_name && name != engine::kNameLabel;
  return MergeRepeats(scope, Select(std::move(input), std::move(picks), one_name));
}

}  // namespace

Result<OperatorPtr> PlanLabelReplace(const Expression& call, const Scope& scope) {
  const std::string& source = call.operand(3).unwrapped().text;
  const std::string& pattern = call.operand(4).unwrapped().text;
  const auto replacement = Replacement::Make(pattern, call.operand(2).unwrapped().text);
  if (!replacement.ok()) {
    return Error(StatusCode::kUnprocessable, "invalid regular expression in label_replace(): {}",
                 Excerpt(pattern));
  }
  std::optional<std::string_view> tried;
  bool matched = false;
  Pieces result;
  return SetLabel(call, scope, [&](const LabelSet& labels, Pieces& pieces) {
    // Neighbouring series often have the same value.
    if (const std::string_view value = labels.ValueOf(source); value != tried) {
      tried = value;
      result.clear();
      matched = replacement->Apply(value, result);
    }
    pieces = result;
    return matched;
  });
}

Result<OperatorPtr> PlanLabelJoin(const Expression& call, const Scope& scope) {
  const std::string& separator = call.operand(2).unwrapped().text;
  std::vector<std::string_view> sources;
  for (const ExpressionPtr& source : std::span(call.operands).subspan(3)) {
    VARVE_ASSIGN(sources.emplace_back(), LabelNameOf(*source));
  }
  return SetLabel(call, scope, [&](const LabelSet& labels, Pieces& pieces) {
    for (const std::string_view source : sources) {
      if (!pieces.empty()) pieces.push_back(separator);
      pieces.push_back(labels.ValueOf(source));
    }
    return true;
  });
}

}  // namespace varve::query
