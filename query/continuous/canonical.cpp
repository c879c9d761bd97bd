#include "query/continuous/canonical.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "query/functions/function.h"

namespace varve::query {
namespace {

void Append(std::string_view text, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{}:{}", text.size(), text);
}

void Append(const engine::Matcher& matcher, std::string& out) {
  Append(matcher.name(), out);
  out += kMatchSpellings[static_cast<size_t>(matcher.type())];
  Append(matcher.value(), out);
}

// A duration that cannot be worked out fails the query anyway.
int64_t OrZero(const Result<int64_t>& duration_ns) { return duration_ns.ok() ? *duration_ns : 0; }

}  // namespace

Canonical::Canonical(const Expression& root, const DurationRules& durations)
    : durations_(durations) {
  Spell(root, false);
}

std::string_view Canonical::TextOf(const Expression& node) const {
  const Part& part = parts_[indexes_.at(&node)];
  return std::string_view(text_).substr(part.begin, part.end - part.begin);
}

size_t Canonical::OffsetOf(const Expression& node, size_t position) const {
  const auto parts = std::span(parts_).subspan(indexes_.at(&node));
  const auto found = std::ranges::find(parts, position, &Part::position);
  return found == parts.end() ? 0 : found->begin - parts[0].begin;
}

size_t Canonical::PositionOf(const Expression& node, size_t offset) const {
  const auto parts = std::span(parts_).subspan(indexes_.at(&node));
  const auto found = std::ranges::find(parts, parts[0].begin + offset, &Part::begin);
  return found == parts.end() ? node.position : found->position;
}

void Canonical::Spell(const Expression& node, bool inside_absent) {
  const size_t index = indexes_[&node] = parts_.size();
  parts_.push_back({node.position, text_.size()});
  const auto out = std::back_inserter(text_);
  switch (node.kind) {
    case Expression::kParentheses:
      Spell(node.operand(0), inside_absent);
      parts_[index].end = text_.size();
      return;
    case Expression::kNumber:
      fmt::format_to(out, "{}", node.number);
      break;
    case Expression::kString:
      Append(node.text, text_);
      break;
    case Expression::kSelector:
      SpellMatchers(node, inside_absent);
      SpellWindow(node);
      break;
    case Expression::kSubquery:
      SpellWindow(node);
      break;
    case Expression::kCall:
      text_ += node.function->name;
      break;
    case Expression::kAggregate:
      text_ += kAggregationNames[static_cast<size_t>(node.aggregation)];
      text_ += node.filter.only ? " by" : " without";
      SpellNames(node.filter.names);
      break;
    case Expression::kUnary:
      text_ += SyntaxOf(node.op).spelling;
      break;
    case Expression::kBinary:
      fmt::format_to(out, "{}{} {} {}", SyntaxOf(node.op).spelling,
                     node.returns_bool ? " bool" : "", static_cast<int>(node.cardinality),
                     node.filter.only ? "on" : "ignoring");
      SpellNames(node.filter.names);
      SpellNames(node.included_labels);
      break;
  }
  text_ += '(';
  for (const ExpressionPtr& operand : node.operands) {
    Spell(*operand, node.kind == Expression::kCall && node.function->name.starts_with("absent"));
    text_ += ',';
  }
  text_ += ')';
  parts_[index].end = text_.size();
}

// The labels that absent() gives depend on the order of one label's matchers.
void Canonical::SpellMatchers(const Expression& selector, bool inside_absent) {
  std::vector<const engine::Matcher*> matchers;
  matchers.reserve(selector.matchers.size());
  for (const engine::Matcher& matcher : selector.matchers) matchers.push_back(&matcher);
  std::ranges::stable_sort(matchers, {}, [&](const engine::Matcher* matcher) {
    using Key = std::tuple<std::string_view, engine::MatchType, std::string_view>;
    return inside_absent ? Key(matcher->name(), {}, {})
                         : Key(matcher->name(), matcher->type(), matcher->value());
  });
  text_ += '{';
  for (const engine::Matcher* matcher : matchers) Append(*matcher, text_);
  text_ += '}';
}

void Canonical::SpellWindow(const Expression& node) {
  const auto duration_ns = [this](const ExpressionPtr& duration, int64_t otherwise) {
    return duration ? OrZero(durations_.OffsetNs(*duration)) : otherwise;
  };
  fmt::format_to(std::back_inserter(text_), "[{}:{}]-{}@{}:{}", duration_ns(node.range, -1),
                 duration_ns(node.step, kDefaultSubqueryStepNs), duration_ns(node.offset, 0),
                 static_cast<int>(node.anchor.kind), node.anchor.seconds);
}

void Canonical::SpellNames(std::vector<std::string> names) {
  std::ranges::sort(names);
  text_ += '<';
  for (const std::string& name : names) Append(name, text_);
  text_ += '>';
}

std::string SpellLookbacks(int64_t lookback_ns, std::span<const LookbackRule> rules) {
  // Rules at the end that give the default change nothing.
  while (!rules.empty() && rules.back().lookback_ns == lookback_ns) {
    rules = rules.first(rules.size() - 1);
  }
  std::string text;
  for (const LookbackRule& rule : rules) {
    for (const engine::Matcher& matcher : rule.match) Append(matcher, text);
    text += fmt::format("[{}]", rule.lookback_ns);
  }
  return text + fmt::format("[{}]", lookback_ns);
}

}  // namespace varve::query
