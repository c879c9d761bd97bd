#pragma once

// The one table of PromQL's functions. The parser finds names in it, the type check reads its
// signatures, the planner calls its entries, and a test holds the manual to it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/status.h"
#include "query/syntax/expression.h"

namespace varve::engine {
struct Histogram;
}  // namespace varve::engine

namespace varve::query {

class Estimator;
class Operator;
class RangeFunction;
struct Scope;

struct Signature {
  // How often the last parameter is given: once, at most once, or any number of times.
  enum Last : uint8_t { kRequired, kOptional, kRepeated };

  constexpr Signature(std::initializer_list<ValueType> parameter_types, Last last_rule = kRequired,
                      ValueType result_type = ValueType::kVector)
      : count(parameter_types.size()), last(last_rule), result(result_type) {
    std::ranges::copy(parameter_types, types.begin());
  }

  std::span<const ValueType> parameters() const { return {types.data(), count}; }

  std::array<ValueType, 5> types{};
  size_t count;
  Last last;
  ValueType result;
};

struct Function {
  std::string_view name;
  Signature signature;
  // Plans a call, its arguments included.
  Result<std::unique_ptr<Operator>> (*plan)(const Expression& call, const Scope& scope);
  // Functions that share a `plan` differ in one of these.
  double (*of_value)(double) = nullptr;
  std::unique_ptr<RangeFunction> (*of_window)(const Scope&, const double*) = nullptr;
  double (*of_histogram)(const engine::Histogram&, Estimator&) = nullptr;
};

// In order of name.
std::span<const Function> AllFunctions();

// Null if there is none.
const Function* FindFunction(std::string_view name);

// Why a name is no function, and which one may have been meant.
std::string ExplainUnknown(std::string_view name);

}  // namespace varve::query
