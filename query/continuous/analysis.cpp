#include "query/continuous/analysis.h"

#include <algorithm>

#include "query/functions/function.h"
#include "query/syntax/duration.h"
#include "query/syntax/formatter.h"
#include "query/syntax/literals.h"
#include "query/windows/text_series.h"

namespace varve::query {
namespace {

using engine::Reach;

bool AnyOperand(const Expression& node, bool (*test)(const Expression&)) {
  return std::ranges::any_of(node.operands,
                             [&](const ExpressionPtr& operand) { return test(*operand); });
}

// Of a duration: whether it calls step() or range().
bool FollowsRequest(const Expression& duration) {
  return (duration.kind == Expression::kCall && duration.operands.empty()) ||
         AnyOperand(duration, FollowsRequest);
}

class InputFinder {
 public:
  InputFinder(std::string_view query, int64_t lookback_ns)
      : durations_{query}, lookback_ns_(lookback_ns) {}

  // `times` are those at which the node is evaluated.
  Status Visit(const Expression& node, Reach times) {
    if (node.kind == Expression::kSelector || node.kind == Expression::kSubquery) {
      VARVE_ASSIGN(times, WindowsOf(node, times));
    }
    if (node.kind == Expression::kSelector) AddInput(node, times);
    for (const ExpressionPtr& operand : node.operands) VARVE_TRY(Visit(*operand, times));
    return {};
  }

  Inputs Take() { return std::move(inputs_); }

 private:
  Result<Reach> WindowsOf(const Expression& node, Reach ends) const {
    const auto follows_request = [](const ExpressionPtr* duration) {
      return *duration && FollowsRequest(**duration);
    };
    if (node.anchor.kind == Anchor::kStart || node.anchor.kind == Anchor::kEnd ||
        std::ranges::any_of(std::array{&node.range, &node.step, &node.offset}, follows_request)) {
      return ParseError(durations_.query, node.position,
                        "its value depends on the range that is asked for, so it cannot be stored: "
                        "leave out start(), end(), step() and range()");
    }
    WideTime first = ends.span.first;
    WideTime last = ends.span.last;
    if (node.anchor.kind == Anchor::kTime) first = last = node.anchor.time();
    int64_t offset_ns = 0;
    int64_t length_ns = lookback_ns_;
    if (node.offset) {
      VARVE_ASSIGN(offset_ns, durations_.OffsetNs(*node.offset));
    }
    if (node.range) {
      VARVE_ASSIGN(length_ns, durations_.LengthNs(*node.range));
    }
    if (node.step) VARVE_TRY(durations_.LengthNs(*node.step).status());
    return Reach{{Saturate(first - offset_ns - length_ns + 1), Saturate(last - offset_ns)},
                 ends.pinned || node.anchor.kind == Anchor::kTime};
  }

  void AddInput(const Expression& node, Reach reach) {
    inputs_.use_lookback |= node.range == nullptr;
    engine::Selector stored;
    std::ranges::copy_if(
        node.matchers, std::back_inserter(stored),
        [](const engine::Matcher& matcher) { return !DependsOnText(matcher.name()); });
    const bool known = std::ranges::any_of(inputs_.list, [&](const auto& input) {
      return input.selector == stored && input.reach.span == reach.span &&
             input.reach.pinned == reach.pinned;
    });
    if (known) return;
    const Expression bare{
        .kind = Expression::kSelector, .text = node.text, .matchers = node.matchers};
    inputs_.list.push_back({std::move(stored), reach, Format(bare)});
  }

  const DurationRules durations_;
  const int64_t lookback_ns_;
  Inputs inputs_;
};

}  // namespace

Result<Inputs> InputsOf(const Expression& root, std::string_view query, int64_t lookback_ns) {
  InputFinder finder(query, lookback_ns);
  VARVE_TRY(finder.Visit(root, {{0, 0}}));
  return finder.Take();
}

bool NeedsInput(const Expression& node) {
  if (node.type == ValueType::kScalar || node.type == ValueType::kString) return false;
  if (node.anchor.kind == Anchor::kTime) return false;
  if (node.kind == Expression::kSelector) return true;
  if (node.kind == Expression::kCall && node.function->name.starts_with("absent")) return false;
  if (node.kind == Expression::kBinary && node.op == BinaryOp::kUnless) {
    return NeedsInput(node.operand(0));
  }
  if (node.kind == Expression::kBinary && node.op == BinaryOp::kOr) {
    return NeedsInput(node.operand(0)) && NeedsInput(node.operand(1));
  }
  return AnyOperand(node, NeedsInput);
}

std::optional<std::vector<std::string>> PossibleLabels(const Expression& node) {
  if (node.type == ValueType::kScalar) return std::vector<std::string>();
  if (node.kind == Expression::kAggregate) {
    const bool groups =
        node.aggregation < Aggregation::kTopK || node.aggregation == Aggregation::kQuantile;
    return groups && node.filter.only ? std::optional(node.filter.names) : std::nullopt;
  }
  if (node.kind == Expression::kParentheses || node.kind == Expression::kUnary) {
    return PossibleLabels(node.operand(0));
  }
  if (node.kind != Expression::kBinary) return std::nullopt;
  auto labels = PossibleLabels(node.operand(0));
  const auto more = PossibleLabels(node.operand(1));
  if (!labels || !more) return std::nullopt;
  labels->insert(labels->end(), more->begin(), more->end());
  return labels;
}

bool Ranks(const Expression& node) {
  if (node.kind == Expression::kCall && node.function->name.starts_with("sort")) return true;
  if (node.kind == Expression::kAggregate &&
      (node.aggregation == Aggregation::kTopK || node.aggregation == Aggregation::kBottomK ||
       node.aggregation == Aggregation::kCountValues)) {
    return true;
  }
  return AnyOperand(node, Ranks);
}

}  // namespace varve::query
