#pragma once

#include <algorithm>
#include <ranges>
#include <string_view>

#include "engine/model/matcher.h"

namespace varve::engine {

// Calls visit(item) for each item whose value fits the matcher's pattern or, if `fits` is false,
// does not. `items` is sorted by value_of(item), which is never empty and may repeat.
template <typename Items, typename ValueOf, typename Visit>
void ForEachValue(const Matcher& matcher, bool fits, const Items& items, ValueOf value_of,
                  Visit visit) {
  if (const auto* literals = matcher.literals(); fits && literals != nullptr) {
    for (const std::string_view literal : *literals) {
      std::ranges::for_each(std::ranges::equal_range(items, literal, {}, value_of), visit);
    }
    return;
  }
  if (matcher.FitsAnyText()) {
    if (fits) std::ranges::for_each(items, visit);
    return;
  }
  const std::string_view prefix = fits ? matcher.prefix() : "";
  for (auto item = std::ranges::lower_bound(items, prefix, {}, value_of);
       item != items.end() && value_of(*item).starts_with(prefix); ++item) {
    if (matcher.Fits(value_of(*item)) == fits) visit(*item);
  }
}

}  // namespace varve::engine
