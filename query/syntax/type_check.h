#pragma once

#include <string_view>

#include "engine/base/status.h"
#include "query/syntax/expression.h"

namespace varve::query {

// Checks that the operands of `node`, whose types are known, suit it, and sets its type.
Status CheckTypes(std::string_view query, Expression& node);

}  // namespace varve::query
