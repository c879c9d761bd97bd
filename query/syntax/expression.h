#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/matcher.h"
#include "query/answer.h"

namespace varve::query {

struct Function;

enum class BinaryOp : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kModulo,
  kPower,
  kAtan2,
  kTrimAbove,
  kTrimBelow,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kAnd,
  kOr,
  kUnless,
};

inline bool IsSetOp(BinaryOp op) { return op >= BinaryOp::kAnd; }
inline bool IsTrim(BinaryOp op) { return op == BinaryOp::kTrimAbove || op == BinaryOp::kTrimBelow; }
inline bool IsComparison(BinaryOp op) { return op >= BinaryOp::kEqual && !IsSetOp(op); }

struct BinarySyntax {
  std::string_view spelling;
  int precedence;  // A higher one binds tighter.
};

// Indexed by BinaryOp.
inline constexpr BinarySyntax kBinarySyntax[] = {
    {"+", 4},     {"-", 4},  {"*", 5},  {"/", 5},   {"%", 5},  {"^", 6},
    {"atan2", 5}, {"</", 3}, {">/", 3}, {"==", 3},  {"!=", 3}, {"<", 3},
    {"<=", 3},    {">", 3},  {">=", 3}, {"and", 2}, {"or", 1}, {"unless", 2}};

inline const BinarySyntax& SyntaxOf(BinaryOp op) { return kBinarySyntax[static_cast<size_t>(op)]; }

// Indexed by engine::MatchType.
inline constexpr std::string_view kMatchSpellings[] = {"=", "!=", "=~", "!~"};

enum class Aggregation : uint8_t {
  kSum,
  kAvg,
  kCount,
  kGroup,
  kMin,
  kMax,
  kStddev,
  kStdvar,
  // These take a parameter.
  kTopK,
  kBottomK,
  kQuantile,
  kCountValues,
};

// Indexed by Aggregation.
inline constexpr std::string_view kAggregationNames[] = {
    "sum",    "avg",    "count", "group",   "min",      "max",
    "stddev", "stdvar", "topk",  "bottomk", "quantile", "count_values"};

// The labels that count: with `only`, those named (by, on); else the others (without, ignoring).
struct LabelFilter {
  bool only = false;
  std::vector<std::string> names;
};

enum class Cardinality : uint8_t { kOneToOne, kGroupLeft, kGroupRight };

// Prometheus's default evaluation interval.
inline constexpr int64_t kDefaultSubqueryStepNs = 60 * kNanosPerSecond;

struct Anchor {
  enum Kind : uint8_t { kNone, kTime, kStart, kEnd };

  // For kTime.
  WideTime time() const {
    return static_cast<WideTime>(std::round(seconds * 1000)) * kNanosPerMilli;
  }
  Kind kind = kNone;
  double seconds = 0;
};

struct Expression;
using ExpressionPtr = std::unique_ptr<Expression>;

// A node of a query's tree. Durations are trees too: of numbers, operators, parentheses and calls.
struct Expression {
  enum Kind : uint8_t {
    kNumber,
    kString,
    kSelector,  // A range selector if it has a `range`.
    kSubquery,
    kCall,
    kAggregate,  // Its operand comes after any parameter.
    kUnary,
    kBinary,
    kParentheses,
  };

  Kind kind = kNumber;
  ValueType type = ValueType::kScalar;
  size_t position = 0;  // The offset of its first byte in the query.
  size_t height = 1;
  std::vector<ExpressionPtr> operands;

  double number = 0;
  bool has_units = false;  // The number was written as a duration.
  // A string's value, a call's name, or the name before a selector's braces.
  std::string text;

  engine::Selector matchers;  // With the one for `text`, if any, last.
  ExpressionPtr range;
  ExpressionPtr step;
  ExpressionPtr offset;
  Anchor anchor;

  const Function* function = nullptr;  // Null in a duration.
  Aggregation aggregation = Aggregation::kSum;
  BinaryOp op = BinaryOp::kAdd;
  bool returns_bool = false;
  LabelFilter filter;
  Cardinality cardinality = Cardinality::kOneToOne;
  std::vector<std::string> included_labels;

  const Expression& operand(size_t index) const { return *operands[index]; }
  const Expression& unwrapped() const {
    return kind == kParentheses ? operand(0).unwrapped() : *this;
  }
};

// As messages and the manual name it.
inline std::string_view NameOf(ValueType type) {
  constexpr std::string_view kNames[] = {"scalar", "string", "instant vector", "range vector"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace varve::query
