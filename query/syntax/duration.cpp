#include "query/syntax/duration.h"

#include <cmath>

#include "query/kernels/rows.h"
#include "query/syntax/literals.h"

namespace varve::query {

std::optional<size_t> DurationFunctionArity(std::string_view name) {
  if (name == "step" || name == "range") return 0;
  if (name == "min_of" || name == "max_of") return 2;
  return std::nullopt;
}

Result<double> DurationRules::Seconds(const Expression& duration) const {
  double operands[2] = {};
  for (size_t i = 0; i < duration.operands.size(); ++i) {
    VARVE_ASSIGN(operands[i], Seconds(duration.operand(i)));
  }
  auto [left, right] = operands;
  switch (duration.kind) {
    case Expression::kNumber:
      return duration.number;
    case Expression::kUnary:
      return duration.op == BinaryOp::kSubtract ? -left : left;
    case Expression::kCall:
      if (duration.operands.empty()) return duration.text == "step" ? step_seconds : range_seconds;
      return duration.text == "min_of" ? std::min(left, right) : std::max(left, right);
    case Expression::kBinary:
      if (right == 0 && (duration.op == BinaryOp::kDivide || duration.op == BinaryOp::kModulo)) {
        return ParseError(query, duration.operand(1).position, "division by zero");
      }
      Combine({duration.op}, &left, &right, {&left, 1});
      return left;
    default:
      return left;
  }
}

Result<int64_t> DurationRules::OffsetNs(const Expression& duration) const {
  VARVE_ASSIGN(const double seconds, Seconds(duration));
  constexpr int64_t kLongestMs = kMaxTimestamp / kNanosPerMilli;
  const double milliseconds = std::round(seconds * 1000);
  if (!(std::abs(milliseconds) <= kLongestMs)) {
    return ParseError(query, duration.position, "duration out of range");
  }
  return static_cast<int64_t>(milliseconds) * kNanosPerMilli;
}

Result<int64_t> DurationRules::LengthNs(const Expression& duration) const {
  VARVE_ASSIGN(const int64_t length, OffsetNs(duration));
  if (length <= 0) return ParseError(query, duration.position, "duration must be greater than 0");
  return length;
}

}  // namespace varve::query
