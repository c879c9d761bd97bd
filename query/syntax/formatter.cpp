#include "query/syntax/formatter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "query/syntax/literals.h"

namespace varve::query {
namespace {

constexpr size_t kLineWidth = 100;

std::string SpellNames(const std::vector<std::string>& names) {
  std::vector<std::string> spelled(names.size());
  std::ranges::transform(names, spelled.begin(), SpellLabelName);
  return fmt::format("({})", fmt::join(spelled, ", "));
}

std::string SpellSelector(const Expression& node) {
  std::vector<std::string> matchers;
  for (const engine::Matcher& matcher : node.matchers) {
    matchers.push_back(fmt::format("{}{}{}", SpellLabelName(matcher.name()),
                                   kMatchSpellings[static_cast<size_t>(matcher.type())],
                                   Quote(matcher.value())));
  }
  if (!node.text.empty()) matchers.pop_back();
  if (matchers.empty()) return node.text;
  std::ranges::sort(matchers);
  return fmt::format("{}{{{}}}", node.text, fmt::join(matchers, ","));
}

// The operator with its modifiers.
std::string SpellOperator(const Expression& node) {
  std::string text(SyntaxOf(node.op).spelling);
  if (node.returns_bool) text += " bool";
  const bool grouped = node.cardinality != Cardinality::kOneToOne;
  if (node.filter.only || !node.filter.names.empty() || grouped) {
    text.append(node.filter.only ? " on " : " ignoring ").append(SpellNames(node.filter.names));
  }
  if (grouped) {
    text += node.cardinality == Cardinality::kGroupLeft ? " group_left " : " group_right ";
    text += SpellNames(node.included_labels);
  }
  return text;
}

// What stands before the parenthesis that opens a list of operands.
std::string SpellHead(const Expression& node) {
  if (node.kind != Expression::kAggregate) return node.text;
  const std::string_view name = kAggregationNames[static_cast<size_t>(node.aggregation)];
  if (node.filter.only && node.filter.names.empty()) return std::string(name);
  return fmt::format("{} {} {} ", name, node.filter.only ? "by" : "without",
                     SpellNames(node.filter.names));
}

class Printer {
 public:
  // It gives up soon after writing `max_size` bytes.
  explicit Printer(size_t max_size = SIZE_MAX) : max_size_(max_size) {}

  std::string Take() { return std::move(out_); }

  void Print(const Expression& node, bool may_split, size_t level = 0) {
    if (out_.size() > max_size_) return;
    const bool split = may_split && !node.operands.empty() && !FitsLine(node);
    switch (node.kind) {
      case Expression::kNumber:
        out_ += node.has_units ? SpellSeconds(node.number) : SpellDecimal(node.number);
        break;
      case Expression::kString:
        out_ += Quote(node.text);
        break;
      case Expression::kSelector:
        out_ += SpellSelector(node);
        PrintTiming(node);
        break;
      case Expression::kSubquery:
        Print(node.operand(0), split, level);
        PrintTiming(node);
        break;
      case Expression::kUnary:
        out_ += SyntaxOf(node.op).spelling;
        Print(node.operand(0), split, level);
        break;
      case Expression::kBinary:
        // The operator hangs to the left of its operands.
        if (split && (out_.empty() || out_.back() == ' ')) out_ += "  ";
        Print(node.operand(0), split, level + 1);
        Break(split, level, " ");
        out_ += SpellOperator(node);
        Break(split, level + 1, " ");
        Print(node.operand(1), split, level + 1);
        break;
      default:
        PrintList(node, split, level);
    }
  }

 private:
  static bool FitsLine(const Expression& node) {
    Printer line(kLineWidth);
    line.Print(node, false);
    return line.out_.size() <= kLineWidth;
  }

  static std::string SpellSeconds(double seconds) {
    return SpellDuration(std::llround(seconds * 1000));
  }

  void Break(bool split, size_t level, std::string_view otherwise) {
    if (split) {
      out_.append(1, '\n').append(2 * level, ' ');
    } else {
      out_ += otherwise;
    }
  }

  void PrintList(const Expression& node, bool split, size_t level) {
    out_.append(SpellHead(node)).push_back('(');
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (i != 0) out_ += ',';
      Break(split, level + 1, i == 0 ? "" : " ");
      Print(node.operand(i), split, level + 1);
    }
    Break(split, level, "");
    out_ += ')';
  }

  void PrintDuration(const Expression& duration) {
    if (duration.kind == Expression::kNumber) {
      out_ += SpellSeconds(duration.number);
    } else {
      Print(duration, false);
    }
  }

  void PrintTiming(const Expression& node) {
    if (node.range) {
      out_ += '[';
      PrintDuration(*node.range);
      if (node.kind == Expression::kSubquery) out_ += ':';
      if (node.step) PrintDuration(*node.step);
      out_ += ']';
    }
    if (node.anchor.kind == Anchor::kTime) out_ += fmt::format(" @ {:.3f}", node.anchor.seconds);
    if (node.anchor.kind == Anchor::kStart) out_ += " @ start()";
    if (node.anchor.kind == Anchor::kEnd) out_ += " @ end()";
    if (node.offset && (node.offset->kind != Expression::kNumber || node.offset->number != 0)) {
      out_ += " offset ";
      PrintDuration(*node.offset);
    }
  }

  const size_t max_size_;
  std::string out_;
};

}  // namespace

std::string Format(const Expression& expression) {
  Printer printer;
  printer.Print(expression, true);
  return printer.Take();
}

}  // namespace varve::query
