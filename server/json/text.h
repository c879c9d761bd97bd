#pragma once

// The JSON of large answers, written straight into a buffer. The result is always valid UTF-8.

#include <string_view>

#include "compression/buffer.h"
#include "query/answer.h"

namespace varve::server::json {

// With its quotes.
void AppendString(std::string_view text, Bytes& out);

// The labels of `series`, as an object.
void AppendLabels(const query::Answer::Series& series, Bytes& out);

}  // namespace varve::server::json
