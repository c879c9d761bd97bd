#pragma once

// The parts of the grammar that name labels.

#include <string>
#include <vector>

#include "query/syntax/expression.h"
#include "query/syntax/token_stream.h"

namespace varve::query {

// `(a, "b.c")`
Result<std::vector<std::string>> ParseLabelNames(TokenStream& tokens);

// `name`, `name{a="b"}` or `{"name", a="b"}`. Sets the text and the matchers of `selector`.
Status ParseMatchers(TokenStream& tokens, Expression& selector);

}  // namespace varve::query
