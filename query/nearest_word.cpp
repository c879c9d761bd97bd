#include "query/nearest_word.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "query/syntax/literals.h"

namespace varve::query {
namespace {

// How many letters must be added, removed, replaced or swapped. Case in `typed` does not count.
size_t EditDistance(std::string_view typed, std::string_view name) {
  const auto same = [&](size_t i, size_t j) {
    return EqualsIgnoringCase(typed.substr(i - 1, 1), name.substr(j - 1, 1));
  };
  std::vector<std::vector<size_t>> cost(typed.size() + 1, std::vector<size_t>(name.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (size_t i = 1; i <= typed.size(); ++i) {
    cost[i][0] = i;
    for (size_t j = 1; j <= name.size(); ++j) {
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + !same(i, j)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

Guess NearestWord(std::string_view typed, std::span<const std::string_view> known) {
  constexpr size_t kComparedBytes = 64;
  typed = typed.substr(0, kComparedBytes);
  const auto distance = [typed](std::string_view word) { return EditDistance(typed, word); };
  const std::string_view word = std::ranges::min(known, {}, distance);
  return {word, 2 * distance(word) <= std::max(typed.size(), word.size())};
}

}  // namespace varve::query
