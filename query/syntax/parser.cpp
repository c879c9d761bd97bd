#include "query/syntax/parser.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "query/functions/function.h"
#include "query/syntax/duration.h"
#include "query/syntax/label_parser.h"
#include "query/syntax/token_stream.h"
#include "query/syntax/type_check.h"

namespace varve::query {
namespace {

// Durations have the operators of values, but operands of their own.
enum class Grammar : uint8_t { kValue, kDuration };

class Parser {
 public:
  Parser(TokenStream tokens, size_t max_depth)
      : tokens_(std::move(tokens)), max_depth_(max_depth) {}

  Result<ExpressionPtr> ParseQuery() {
    if (tokens_.peek().kind == Token::kEnd) return tokens_.Fail(0, "no expression found in input");
    VARVE_ASSIGN(ExpressionPtr root, ParseExpression(Grammar::kValue));
    if (tokens_.peek().kind != Token::kEnd) return tokens_.Unexpected("", "an operator");
    return root;
  }

 private:
  ExpressionPtr Start(Expression::Kind kind) const {
    auto node = std::make_unique<Expression>();
    node->kind = kind;
    node->position = tokens_.position();
    return node;
  }

  ExpressionPtr StartAround(Expression::Kind kind, ExpressionPtr first) const {
    ExpressionPtr node = Start(kind);
    node->position = first->position;
    node->operands.push_back(std::move(first));
    return node;
  }

  Result<ExpressionPtr> Finish(ExpressionPtr node) {
    for (const ExpressionPtr& operand : node->operands) {
      node->height = std::max(node->height, operand->height + 1);
    }
    if (node->height > max_depth_) return TooDeep();
    VARVE_TRY(tokens_.Charge(node->operands.size() * sizeof(Expression)));
    VARVE_TRY(CheckTypes(tokens_.query(), *node));
    return node;
  }

  Status TooDeep() const {
    return Error(StatusCode::kLimit, "the query is nested deeper than the limit of {} levels",
                 max_depth_);
  }

  std::optional<BinaryOp> PeekOperator(Grammar grammar) const {
    for (const BinarySyntax& syntax : kBinarySyntax) {
      const auto op = static_cast<BinaryOp>(&syntax - kBinarySyntax);
      if (grammar == Grammar::kDuration && op > BinaryOp::kPower) break;
      if (tokens_.At(syntax.spelling)) return op;
    }
    return std::nullopt;
  }

  // Takes in the operators that bind at least as tightly as `precedence`.
  Result<ExpressionPtr> ParseExpression(Grammar grammar, int precedence = 0) {
    if (++depth_ > max_depth_) return TooDeep();
    VARVE_ASSIGN(ExpressionPtr left, ParseOperand(grammar));
    while (const auto op = PeekOperator(grammar)) {
      const int binding = SyntaxOf(*op).precedence;
      if (binding < precedence) break;
      tokens_.Take();
      ExpressionPtr node = StartAround(Expression::kBinary, std::move(left));
      node->op = *op;
      if (grammar == Grammar::kValue) VARVE_TRY(ParseMatching(*node));
      VARVE_TRY(AddOperand(*node, grammar, *op == BinaryOp::kPower ? binding : binding + 1));
      VARVE_ASSIGN(left, Finish(std::move(node)));
    }
    --depth_;
    return left;
  }

  Status AddOperand(Expression& node, Grammar grammar, int precedence = 0) {
    VARVE_ASSIGN(ExpressionPtr operand, ParseExpression(grammar, precedence));
    node.operands.push_back(std::move(operand));
    return {};
  }

  Status ParseMatching(Expression& node) {
    node.returns_bool = tokens_.Accept("bool");
    node.filter.only = tokens_.Accept("on");
    if (!node.filter.only && !tokens_.Accept("ignoring")) return {};
    VARVE_ASSIGN(node.filter.names, ParseLabelNames(tokens_));
    const bool left = tokens_.Accept("group_left");
    if (!left && !tokens_.Accept("group_right")) return {};
    node.cardinality = left ? Cardinality::kGroupLeft : Cardinality::kGroupRight;
    if (!tokens_.At("(")) return {};
    VARVE_ASSIGN(node.included_labels, ParseLabelNames(tokens_));
    return {};
  }

  bool AtSign() const { return tokens_.At("-") || tokens_.At("+"); }

  ExpressionPtr StartSign() {
    ExpressionPtr node = Start(Expression::kUnary);
    node->op = tokens_.Take() == "-" ? BinaryOp::kSubtract : BinaryOp::kAdd;
    return node;
  }

  // A sign before a number becomes part of it.
  Result<ExpressionPtr> FinishSign(ExpressionPtr node) {
    ExpressionPtr& operand = node->operands[0];
    if (operand->kind != Expression::kNumber) return Finish(std::move(node));
    if (node->op == BinaryOp::kSubtract) operand->number = -operand->number;
    operand->position = node->position;
    return std::move(operand);
  }

  Result<ExpressionPtr> ParseOperand(Grammar grammar) {
    if (AtSign()) {
      ExpressionPtr node = StartSign();
      VARVE_TRY(AddOperand(*node, grammar, SyntaxOf(BinaryOp::kPower).precedence));
      return FinishSign(std::move(node));
    }
    if (grammar == Grammar::kDuration) return ParseDurationTerm();
    Result<ExpressionPtr> node = ParseValueTerm();
    while (node.ok()) {
      if (tokens_.At("[")) {
        node = ParseBrackets(*std::move(node));
      } else if (tokens_.At("offset") || tokens_.At("@")) {
        VARVE_TRY(ParseModifier(**node));
      } else {
        break;
      }
    }
    return node;
  }

  Result<ExpressionPtr> ParseValueTerm() {
    if (tokens_.At("(")) return ParseParentheses(Grammar::kValue);
    if (tokens_.peek().kind == Token::kNumber || tokens_.At("inf") || tokens_.At("nan")) {
      return ParseNumber();
    }
    if (tokens_.peek().kind == Token::kString) {
      ExpressionPtr node = Start(Expression::kString);
      VARVE_ASSIGN(node->text, tokens_.TakeString());
      return Finish(std::move(node));
    }
    if (tokens_.peek().kind == Token::kWord && !AtReservedWord()) {
      const bool called = tokens_.At("(", 1);
      if (!called && !tokens_.At("by", 1) && !tokens_.At("without", 1)) return ParseSelector();
      for (const std::string_view& name : kAggregationNames) {
        if (!tokens_.At(name)) continue;
        return ParseAggregate(static_cast<Aggregation>(&name - kAggregationNames));
      }
      return ParseCall();
    }
    if (tokens_.At("{")) return ParseSelector();
    return tokens_.Unexpected("", "an expression");
  }

  // The other keywords are also valid names of metrics.
  bool AtReservedWord() const {
    constexpr std::string_view kWords[] = {"atan2", "bool",       "ignoring",
                                           "on",    "group_left", "group_right"};
    return std::ranges::any_of(kWords, [&](std::string_view word) { return tokens_.At(word); });
  }

  Result<ExpressionPtr> ParseDurationTerm() {
    if (tokens_.At("(")) return ParseParentheses(Grammar::kDuration);
    if (tokens_.peek().kind == Token::kNumber) return ParseNumber();
    const std::optional<size_t> arity = DurationFunctionArity(tokens_.peek().text);
    if (!arity) return tokens_.Unexpected("", "a duration");
    ExpressionPtr node = Start(Expression::kCall);
    node->text = tokens_.Take();
    VARVE_TRY(ParseArguments(*node, Grammar::kDuration));
    if (node->operands.size() != *arity) {
      return tokens_.Fail(node->position,
                          fmt::format("expected {} argument(s) in call to \"{}\", got {}", *arity,
                                      node->text, node->operands.size()));
    }
    return Finish(std::move(node));
  }

  Result<ExpressionPtr> ParseParentheses(Grammar grammar) {
    ExpressionPtr node = Start(Expression::kParentheses);
    tokens_.Take();
    VARVE_TRY(AddOperand(*node, grammar));
    VARVE_TRY(tokens_.Expect(")", "parentheses"));
    return Finish(std::move(node));
  }

  Result<ExpressionPtr> ParseNumber() {
    ExpressionPtr node = Start(Expression::kNumber);
    const std::string_view text = tokens_.Take();
    if (IsLetter(text[0])) {
      node->number = EqualsIgnoringCase(text, "inf") ? HUGE_VAL : std::nan("");
    } else if (const std::optional<double> number = ReadNumber(text)) {
      node->number = *number;
    } else if (std::string_view("smhdwy").find(text.back()) == std::string_view::npos) {
      return tokens_.Fail(node->position, "bad number or duration syntax: " + Excerpt(text));
    } else {
      const Result<int64_t> milliseconds = ReadDurationMs(text);
      if (!milliseconds.ok()) return tokens_.Fail(node->position, milliseconds.status().message());
      node->number = static_cast<double>(*milliseconds) / 1000;
      node->has_units = true;
    }
    return node;
  }

  Result<ExpressionPtr> ParseSelector() {
    ExpressionPtr node = Start(Expression::kSelector);
    VARVE_TRY(ParseMatchers(tokens_, *node));
    return Finish(std::move(node));
  }

  Status ParseArguments(Expression& node, Grammar grammar) {
    constexpr std::string_view kContext = "a list of arguments";
    VARVE_TRY(tokens_.Expect("(", kContext));
    if (tokens_.Accept(")")) return {};
    do {
      VARVE_TRY(AddOperand(node, grammar));
    } while (tokens_.Accept(","));
    return tokens_.Expect(")", kContext);
  }

  Result<ExpressionPtr> ParseCall() {
    ExpressionPtr node = Start(Expression::kCall);
    node->text = tokens_.Take();
    node->function = FindFunction(node->text);
    if (node->function == nullptr) return tokens_.Fail(node->position, ExplainUnknown(node->text));
    VARVE_TRY(ParseArguments(*node, Grammar::kValue));
    return Finish(std::move(node));
  }

  Result<ExpressionPtr> ParseAggregate(Aggregation aggregation) {
    ExpressionPtr node = Start(Expression::kAggregate);
    node->aggregation = aggregation;
    node->filter.only = true;
    tokens_.Take();
    const bool arguments_first = tokens_.At("(");
    if (arguments_first) VARVE_TRY(ParseArguments(*node, Grammar::kValue));
    if (tokens_.At("by") || tokens_.At("without")) {
      node->filter.only = EqualsIgnoringCase(tokens_.Take(), "by");
      VARVE_ASSIGN(node->filter.names, ParseLabelNames(tokens_));
    }
    if (!arguments_first) VARVE_TRY(ParseArguments(*node, Grammar::kValue));
    return Finish(std::move(node));
  }

  Result<ExpressionPtr> ParseLength() {
    VARVE_ASSIGN(ExpressionPtr length, ParseExpression(Grammar::kDuration));
    // Anything but a number may depend on the request, and is checked when it is evaluated.
    if (length->kind == Expression::kNumber) {
      VARVE_TRY(DurationRules{tokens_.query()}.LengthNs(*length).status());
    }
    return length;
  }

  // `[range]`, `[range:]` or `[range:step]`.
  Result<ExpressionPtr> ParseBrackets(ExpressionPtr node) {
    const size_t start = tokens_.position();
    tokens_.Take();
    VARVE_ASSIGN(ExpressionPtr range, ParseLength());
    if (tokens_.Accept(":")) {
      node = StartAround(Expression::kSubquery, std::move(node));
      if (!tokens_.At("]")) {
        VARVE_ASSIGN(node->step, ParseLength());
      }
    } else if (node->kind != Expression::kSelector || node->range) {
      return tokens_.Fail(start,
                          "ranges only allowed for vector selectors; a subquery needs a colon");
    } else if (node->offset || node->anchor.kind != Anchor::kNone) {
      return tokens_.Fail(start, "no offset or @ modifiers allowed before range");
    }
    VARVE_TRY(tokens_.Expect("]", "a range"));
    node->range = std::move(range);
    return Finish(std::move(node));
  }

  Status ParseModifier(Expression& node) {
    const size_t start = tokens_.position();
    const bool is_anchor = tokens_.Take() == "@";
    const std::string name = is_anchor ? "@" : "offset";
    if (node.kind != Expression::kSelector && node.kind != Expression::kSubquery) {
      return tokens_.Fail(start, name + " modifier must be preceded by a selector or a subquery");
    }
    if (is_anchor ? node.anchor.kind != Anchor::kNone : node.offset != nullptr) {
      return tokens_.Fail(start, name + " may not be set multiple times");
    }
    if (is_anchor) return ParseAnchor(node.anchor);
    VARVE_ASSIGN(node.offset, ParseSignedTerm());
    if (node.offset->kind != Expression::kNumber) return {};
    return DurationRules{tokens_.query()}.OffsetNs(*node.offset).status();
  }

  // An operator after a modifier's term belongs to the expression around the selector.
  Result<ExpressionPtr> ParseSignedTerm() {
    if (!AtSign()) return ParseDurationTerm();
    ExpressionPtr node = StartSign();
    VARVE_ASSIGN(node->operands.emplace_back(), ParseDurationTerm());
    return FinishSign(std::move(node));
  }

  Status ParseAnchor(Anchor& anchor) {
    if (tokens_.At("start") || tokens_.At("end")) {
      anchor.kind = EqualsIgnoringCase(tokens_.Take(), "start") ? Anchor::kStart : Anchor::kEnd;
      VARVE_TRY(tokens_.Expect("(", "@"));
      return tokens_.Expect(")", "@");
    }
    if (tokens_.peek(AtSign() ? 1 : 0).kind != Token::kNumber) {
      return tokens_.Unexpected("@", "a timestamp, start() or end()");
    }
    VARVE_ASSIGN(const ExpressionPtr time, ParseSignedTerm());
    if (std::abs(time->number) >= 0x1p63) {
      return tokens_.Fail(time->position, "timestamp out of bounds for @ modifier");
    }
    anchor = {Anchor::kTime, time->number};
    return {};
  }

  TokenStream tokens_;
  const size_t max_depth_;
  size_t depth_ = 0;
};

}  // namespace

Result<ExpressionPtr> Parse(std::string_view query, const Limits& limits) {
  if (query.size() > limits.max_length) {
    return Error(StatusCode::kLimit, "the query is longer than the limit of {} bytes",
                 limits.max_length);
  }
  VARVE_ASSIGN(std::vector<Token> tokens, Tokenize(query));
  return Parser({query, std::move(tokens), limits.max_parsed_bytes()}, limits.max_depth)
      .ParseQuery();
}

}  // namespace varve::query
