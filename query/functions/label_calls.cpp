#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "engine/base/error.h"
#include "query/functions/calls.h"
#include "query/operators/transform.h"
#include "query/planner.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

using Pieces = std::vector<std::string_view>;

// Sets the label that the call's second argument names. fill(labels, pieces) appends the pieces of
// its value, or returns false to leave the series as it is.
template <typename Fill>
Result<OperatorPtr> SetLabel(const Expression& call, const Scope& scope, const Fill& fill) {
  Context& context = scope.context;
  VARVE_ASSIGN(const std::string_view name, LabelNameOf(call.operand(1)));
  VARVE_ASSIGN(OperatorPtr input, Plan(call.operand(0), scope));
  Array<Pick> picks(context.memory(), input->size());
  Pieces pieces;
  std::string value;
  engine::Label label = context.labels().NewLabel(name, "");
  for (size_t series = 0; series < input->size(); ++series) {
    picks[series] = {input->labels(series), series};
    LabelSet& labels = picks[series].labels;
    pieces.clear();
    value.clear();
    if (fill(labels, pieces)) {
      size_t size = 0;
      for (const std::string_view piece : pieces) size += piece.size();
      VARVE_TRY(context.CheckRoom(size, 2));
      for (const std::string_view piece : pieces) value += piece;
      if (value != label.value) label = context.labels().NewLabel(name, value);
      labels = context.labels().With(labels, label);
    }
    VARVE_TRY(context.Tick(500 + value.size() + 10 * pieces.size()));
  }
  const bool one_name = input->shape().one_name && name != engine::kNameLabel;
  return MergeRepeats(scope, Select(std::move(input), std::move(picks), one_name));
}

// Plain text, then what a group captured.
struct TemplatePart {
  std::string_view text;
  std::optional<size_t> group;
};

std::optional<size_t> FindGroup(std::string_view name, const RE2& regex) {
  int number = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
  if (error == std::errc() && end == name.end() && (name[0] != '0' || name.size() == 1)) {
    if (number > regex.NumberOfCapturingGroups()) return std::nullopt;
    return number;
  }
  const auto named = regex.NamedCapturingGroups().find(std::string(name));
  if (named == regex.NamedCapturingGroups().end()) return std::nullopt;
  return named->second;
}

// $1, $name and ${name} stand for a group, and for nothing if there is none. $$ is a dollar sign,
// and so is one that no name follows.
std::vector<TemplatePart> ParseTemplate(std::string_view rest, const RE2& regex) {
  std::vector<TemplatePart> parts;
  for (size_t dollar = 0; (dollar = rest.find('$')) != std::string_view::npos;) {
    const std::string_view after = rest.substr(dollar + 1);
    const size_t braces = after.starts_with('{') ? 1 : 0;
    const std::string_view name(after.begin() + braces,
                                std::find_if_not(after.begin() + braces, after.end(), IsWordChar));
    if (name.empty() || (braces != 0 && !after.substr(1 + name.size()).starts_with('}'))) {
      parts.push_back({rest.substr(0, dollar + 1)});
      rest = after.substr(after.starts_with('$') ? 1 : 0);
    } else {
      parts.push_back({rest.substr(0, dollar), FindGroup(name, regex)});
      rest = after.substr(name.size() + 2 * braces);
    }
  }
  parts.push_back({rest});
  return parts;
}

}  // namespace

Result<OperatorPtr> PlanLabelReplace(const Expression& call, const Scope& scope) {
  const std::string& source = call.operand(3).unwrapped().text;
  const std::string& pattern = call.operand(4).unwrapped().text;
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  const RE2 regex(pattern, options);
  if (!regex.ok()) {
    return Error(StatusCode::kUnprocessable, "invalid regular expression in label_replace(): {}",
                 Excerpt(pattern));
  }
  const std::vector<TemplatePart> parts = ParseTemplate(call.operand(2).unwrapped().text, regex);
  std::vector<re2::StringPiece> groups(regex.NumberOfCapturingGroups() + 1);
  std::optional<std::string_view> tried;
  bool matched = false;
  return SetLabel(call, scope, [&](const LabelSet& labels, Pieces& pieces) {
    // Neighbouring series often have the same value.
    if (const std::string_view value = labels.ValueOf(source); value != tried) {
      tried = value;
      matched = regex.Match({value.data(), value.size()}, 0, value.size(), RE2::ANCHOR_BOTH,
                            groups.data(), static_cast<int>(groups.size()));
    }
    if (!matched) return false;
    for (const auto& [text, group] : parts) {
      pieces.push_back(text);
      if (group) pieces.emplace_back(groups[*group].data(), groups[*group].size());
    }
    return true;
  });
}

Result<OperatorPtr> PlanLabelJoin(const Expression& call, const Scope& scope) {
  const std::string& separator = call.operand(2).unwrapped().text;
  std::vector<std::string_view> sources;
  for (const ExpressionPtr& source : std::span(call.operands).subspan(3)) {
    VARVE_ASSIGN(sources.emplace_back(), LabelNameOf(*source));
  }
  return SetLabel(call, scope, [&](const LabelSet& labels, Pieces& pieces) {
    for (const std::string_view source : sources) {
      if (!pieces.empty()) pieces.push_back(separator);
      pieces.push_back(labels.ValueOf(source));
    }
    return true;
  });
}

}  // namespace varve::query
