#pragma once

#include <string_view>

#include "query/query.h"
#include "query/syntax/expression.h"

namespace varve::query {

// The tree of a query, with its types checked. Fails with kInvalid or kLimit.
Result<ExpressionPtr> Parse(std::string_view query, const Limits& limits);

}  // namespace varve::query
