#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "query/query.h"
#include "query/syntax/duration.h"
#include "query/syntax/expression.h"

namespace varve::query {

// Spells an expression so that its spacing, its parentheses, the order of its matchers and label
// names, and the way its numbers are written make no difference. Each part's spelling is a piece of
// the whole. The manifest holds such text, and a change to it has aggregates computed again.
class Canonical {
 public:
  // The expression must outlive it.
  Canonical(const Expression& root, const DurationRules& durations);

  std::string_view TextOf(const Expression& node) const;

  // These turn the position of a part of `node` into its offset in that text, and back. So they
  // carry a remark over from one way of writing an expression to another.
  size_t OffsetOf(const Expression& node, size_t position) const;
  size_t PositionOf(const Expression& node, size_t offset) const;

 private:
  struct Part {
    size_t position;
    size_t begin;
    size_t end;
  };

  void Spell(const Expression& node, bool inside_absent);
  void SpellMatchers(const Expression& selector, bool inside_absent);
  void SpellWindow(const Expression& node);
  void SpellNames(std::vector<std::string> names);

  const DurationRules durations_;
  std::string text_;
  std::vector<Part> parts_;  // Each before its own parts.
  std::unordered_map<const Expression*, size_t> indexes_;
};

// The same for all else that decides what an expression with a plain selector gives.
std::string SpellLookbacks(int64_t lookback_ns, std::span<const LookbackRule> rules);

}  // namespace varve::query
