#include "engine/model/regex_shape.h"

#include <algorithm>
#include <cctype>
#include <optional>

namespace varve::engine {
namespace {

using Strings = std::vector<std::string>;

// Past this, multiplying groups out costs more than scanning a label's values would.
constexpr size_t kMaxProduct = 1024;
constexpr int kMaxGroupDepth = 8;

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// Walks the plain parts of a regex, and stops at whatever it does not fully understand. It leaves
// all but ASCII to the regex engine, which checks the encoding and quantifies whole characters.
class Scanner {
 public:
  explicit Scanner(std::string_view regex) : rest_(regex) {}

  bool done() const { return rest_.empty(); }

  bool Skip(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // The longest run of characters that stand for themselves, once each.
  std::string Literal() {
    std::string text;
    while (!rest_.empty() && IsAscii(rest_[0])) {
      const bool escaped = rest_.size() > 1 && rest_[0] == '\\' && IsAscii(rest_[1]) &&
                           std::ispunct(rest_[1]) != 0 && rest_[1] != '_';
      const size_t length = escaped ? 2 : 1;
      if (!escaped && IsOneOf(0, R"(\.+*?()|[]{}^$)")) break;
      // After an escape such as \Q\E or flags such as (?i), a quantifier reaches further back.
      if (IsOneOf(length, "*+?{") || rest_.substr(length).starts_with("\\Q") ||
          (rest_.substr(length).starts_with("(?") && !rest_.substr(length).starts_with("(?:"))) {
        break;
      }
      text += rest_[length - 1];
      rest_.remove_prefix(length);
    }
    return text;
  }

  // Every string that the alternation ahead matches, if it holds only text and plain groups.
  std::optional<Strings> Alternatives(int depth) {
    Strings all;
    do {
      std::optional<Strings> branch = Sequence(depth);
      if (!branch) return std::nullopt;
      std::ranges::move(*branch, std::back_inserter(all));
    } while (Skip("|"));
    return all;
  }

 private:
  bool IsOneOf(size_t index, std::string_view characters) const {
    return index < rest_.size() && characters.find(rest_[index]) != std::string_view::npos;
  }

  std::optional<Strings> Sequence(int depth) {
    Strings heads = {Literal()};
    while (Skip("(?:") || Skip("(")) {
      if (depth == kMaxGroupDepth) return std::nullopt;
      const std::optional<Strings> group = Alternatives(depth + 1);
      if (!group || !Skip(")")) return std::nullopt;
      const std::string tail = Literal();
      const bool multiplies = heads.size() > 1 || !heads[0].empty() || !tail.empty();
      if (multiplies && heads.size() * group->size() > kMaxProduct) return std::nullopt;
      Strings product;
      for (const std::string& head : heads) {
        for (const std::string& middle : *group) {
          product.push_back(std::string(head).append(middle).append(tail));
        }
      }
      heads = std::move(product);
    }
    return heads;
  }

  std::string_view rest_;
};

std::optional<RegexShape> AsLiterals(std::string_view regex) {
  // Multiplying out copies text, so it is kept to regexes where that cannot amount to much.
  constexpr size_t kMaxGroupedBytes = 4096;
  if (regex.size() > kMaxGroupedBytes && std::ranges::count(regex, '(') > 1) return std::nullopt;
  Scanner scanner(regex);
  scanner.Skip("^");
  std::optional<Strings> literals = scanner.Alternatives(0);
  scanner.Skip("$");
  if (!literals || !scanner.done()) return std::nullopt;
  std::ranges::sort(*literals);
  literals->erase(std::unique(literals->begin(), literals->end()), literals->end());
  return RegexShape{.kind = RegexShape::kLiterals, .literals = *std::move(literals)};
}

std::optional<RegexShape> AsWildcard(std::string_view regex) {
  Scanner scanner(regex);
  RegexShape shape{.kind = RegexShape::kWildcard, .prefix = scanner.Literal()};
  if (scanner.Skip(".+")) {
    shape.min_gap = 1;
  } else if (!scanner.Skip(".*")) {
    return std::nullopt;
  }
  shape.suffix = scanner.Literal();
  if (shape.min_gap == 0 && !shape.suffix.empty() && scanner.Skip(".*")) {
    shape.infix = std::move(shape.suffix);
    shape.suffix = scanner.Literal();
  }
  return scanner.done() ? std::optional(std::move(shape)) : std::nullopt;
}

// Whether a | might stand outside every group. Brackets and escapes can hide a parenthesis, so a
// regex with either is given the benefit of no doubt.
bool MayBranchAtTop(std::string_view regex) {
  if (!regex.contains('|')) return false;
  if (regex.find_first_of("[\\") != std::string_view::npos) return true;
  int depth = 0;
  return std::ranges::any_of(regex, [&](char c) {
    depth += (c == '(') - (c == ')');
    return c == '|' && depth <= 0;
  });
}

}  // namespace

RegexShape ShapeOf(std::string_view regex) {
  if (std::optional<RegexShape> shape = AsLiterals(regex)) return *std::move(shape);
  if (std::optional<RegexShape> shape = AsWildcard(regex)) return *std::move(shape);
  return {.prefix = MayBranchAtTop(regex) ? "" : Scanner(regex).Literal()};
}

}  // namespace varve::engine
