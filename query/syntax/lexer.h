#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace varve::query {

struct Token {
  enum Kind : uint8_t {
    kWord,    // A name or a keyword: only its place tells which.
    kNumber,  // Or a duration. Not yet checked.
    kString,  // With its quotes, and its escapes not yet checked.
    kSymbol,
    kEnd,
  };

  Kind kind;
  std::string_view text;  // Points into the query.
};

// Leaves out spaces and comments. The last token is kEnd.
Result<std::vector<Token>> Tokenize(std::string_view query);

}  // namespace varve::query
