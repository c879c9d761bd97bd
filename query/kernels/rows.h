#pragma once

// Vector loops over rows, in which kAbsent marks a step with no value. Every array of a call has
// the length of its span.

#include <cstdint>
#include <span>

#include "query/syntax/expression.h"

namespace varve::query {

bool HasPoint(std::span<const double> row);
bool HasGap(std::span<const double> row);

// An arithmetic operator or a comparison.
struct Operation {
  // What a comparison gives: one operand where it holds, or 0 and 1.
  enum Yield : uint8_t { kLeft, kRight, kBool };

  BinaryOp op;
  Yield yield = kLeft;
};

// A step is absent if it is in either operand. `out` may be one of them.
void Combine(Operation operation, const double* left, const double* right, std::span<double> out);

// Clears the steps of `row` at which `counts` being positive differs from `wanted`.
void KeepWhere(const double* counts, bool wanted, std::span<double> row);

// These fold a row into a state of one or more planes, each as long as the row.

// Plane: count.
void FoldCount(std::span<const double> row, double* state);
// Planes: count, sum, rounding error. Values are multiplied by `scale` first.
void FoldSum(std::span<const double> row, double scale, double* state);
// Planes: count, mean, sum of squared deviations.
void FoldVariance(std::span<const double> row, double* state);
// Plane: the extreme so far, at first kAbsent.
void FoldExtreme(std::span<const double> row, bool max, double* state);

// The first step from `from` on whose value is present and not below its bar, or row.size(). A NaN
// on either side counts as not below.
size_t FindContender(std::span<const double> row, const double* bars, size_t from);

}  // namespace varve::query
