#pragma once

#include <string>

#include "query/syntax/expression.h"

namespace varve::query {

// The one spelling of an expression, on several indented lines where it is long.
std::string Format(const Expression& expression);

}  // namespace varve::query
