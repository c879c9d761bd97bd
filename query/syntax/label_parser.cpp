#include "query/syntax/label_parser.h"

#include <algorithm>

namespace varve::query {
namespace {

using engine::Matcher;
using engine::MatchType;

constexpr std::string_view kInMatchers = "label matching";

Result<std::string> ParseName(TokenStream& tokens, std::string_view context) {
  if (tokens.peek().kind == Token::kWord) return std::string(tokens.Take());
  if (tokens.peek().kind != Token::kString) return tokens.Unexpected(context, "a label name");
  const size_t start = tokens.position();
  VARVE_ASSIGN(std::string name, tokens.TakeString());
  if (name.empty() || !IsUtf8(name)) return tokens.Fail(start, "invalid name " + Excerpt(name));
  return name;
}

Result<Matcher> MatchName(std::string name) {
  return Matcher::Make(std::string(engine::kNameLabel), MatchType::kEqual, std::move(name));
}

Result<Matcher> ParseMatcher(TokenStream& tokens) {
  const bool quoted = tokens.peek().kind == Token::kString;
  VARVE_ASSIGN(std::string name, ParseName(tokens, kInMatchers));
  if (quoted && (tokens.At(",") || tokens.At("}"))) return MatchName(std::move(name));

  const auto* spelling = std::ranges::find(kMatchSpellings, tokens.peek().text);
  if (spelling == std::end(kMatchSpellings)) {
    return tokens.Unexpected(kInMatchers, "one of =, !=, =~ and !~");
  }
  tokens.Take();
  if (tokens.peek().kind != Token::kString) return tokens.Unexpected(kInMatchers, "a string");
  const size_t start = tokens.position();
  VARVE_ASSIGN(std::string value, tokens.TakeString());
  const auto type = static_cast<MatchType>(spelling - kMatchSpellings);
  Result<Matcher> matcher =
      Matcher::Make(std::move(name), type, std::move(value), tokens.spare_bytes());
  if (matcher.status().code() == StatusCode::kLimit) return tokens.TooLarge();
  if (!matcher.ok()) return tokens.Fail(start, matcher.status().message());
  return matcher;
}

// Consumes the comma after an item, which the last one may go without.
Status EndItem(TokenStream& tokens, std::string_view closer, std::string_view context) {
  if (tokens.Accept(",") || tokens.At(closer)) return {};
  return tokens.Unexpected(context, "\",\" or " + Quote(closer));
}

}  // namespace

Result<std::vector<std::string>> ParseLabelNames(TokenStream& tokens) {
  constexpr std::string_view kContext = "a list of labels";
  VARVE_TRY(tokens.Expect("(", kContext));
  std::vector<std::string> names;
  while (!tokens.Accept(")")) {
    VARVE_ASSIGN(names.emplace_back(), ParseName(tokens, kContext));
    VARVE_TRY(EndItem(tokens, ")", kContext));
  }
  return names;
}

Status ParseMatchers(TokenStream& tokens, Expression& selector) {
  if (tokens.peek().kind == Token::kWord) selector.text = tokens.Take();
  if (tokens.Accept("{")) {
    while (!tokens.Accept("}")) {
      VARVE_ASSIGN(Matcher matcher, ParseMatcher(tokens));
      VARVE_TRY(tokens.Charge(matcher.memory_bytes()));
      if (!selector.text.empty() && matcher.name() == engine::kNameLabel) {
        return tokens.Fail(selector.position,
                           fmt::format("metric name must not be set twice: {} or {}",
                                       Excerpt(selector.text), Excerpt(matcher.value())));
      }
      selector.matchers.push_back(std::move(matcher));
      VARVE_TRY(EndItem(tokens, "}", kInMatchers));
    }
  }
  if (!selector.text.empty()) {
    VARVE_ASSIGN(Matcher matcher, MatchName(selector.text));
    VARVE_TRY(tokens.Charge(matcher.memory_bytes()));
    selector.matchers.push_back(std::move(matcher));
  }
  if (std::ranges::all_of(selector.matchers, [](const Matcher& m) { return m.Matches(""); })) {
    return tokens.Fail(selector.position,
                       "vector selector must contain at least one non-empty matcher");
  }
  return {};
}

}  // namespace varve::query
