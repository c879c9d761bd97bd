#pragma once

#include <span>
#include <string_view>

namespace varve::query {

// What a misspelt word may have been meant to be.
struct Guess {
  std::string_view word;
  bool likely;  // At least half of it was typed right.
};

// Requires: `known` is not empty.
Guess NearestWord(std::string_view typed, std::span<const std::string_view> known);

}  // namespace varve::query
