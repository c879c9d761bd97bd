#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace varve::engine {

// What can be told about an anchored regex from its text. Most that dashboards send are a list of
// names or a name with a wildcard, and those are decided without compiling or running anything.
struct RegexShape {
  enum Kind : uint8_t {
    kLiterals,  // Exactly `literals`.
    kWildcard,  // `prefix`, then `min_gap` bytes or more that hold `infix`, then `suffix`.
    kGeneral,   // Starts with `prefix`; the rest needs a regex engine. Malformed ones land here.
  };

  Kind kind = kGeneral;
  std::vector<std::string> literals;  // Sorted and distinct.
  std::string prefix;
  std::string infix;
  std::string suffix;
  size_t min_gap = 0;
};

RegexShape ShapeOf(std::string_view regex);

}  // namespace varve::engine
