#include "engine/model/matcher.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "engine/base/error.h"
#include "engine/model/regex_shape.h"

namespace varve::engine {

struct Matcher::Pattern {
  RegexShape shape;
  std::optional<re2::RE2> regex;  // Only where the shape alone does not decide.
};

Matcher::Matcher(std::string name, MatchType type, std::string value,
                 std::shared_ptr<const Pattern> pattern)
    : name_(std::move(name)), type_(type), value_(std::move(value)), pattern_(std::move(pattern)) {}

Result<Matcher> Matcher::Make(std::string name, MatchType type, std::string value,
                              size_t max_regex_bytes) {
  auto pattern = std::make_shared<Pattern>();
  if (type == MatchType::kEqual || type == MatchType::kNotEqual) {
    pattern->shape = {.kind = RegexShape::kLiterals, .literals = {value}};
  } else {
    pattern->shape = ShapeOf(value);
  }
  if (pattern->shape.kind == RegexShape::kGeneral) {
    re2::RE2::Options options;
    options.set_dot_nl(true);
    options.set_never_capture(true);
    options.set_log_errors(false);
    // To RE2, 0 would mean no limit.
    options.set_max_mem(std::max<int64_t>(max_regex_bytes, 1));
    if (const re2::RE2& regex = pattern->regex.emplace(value, options); !regex.ok()) {
      const bool too_large = regex.error_code() == re2::RE2::ErrorPatternTooLarge;
      return Error(too_large ? StatusCode::kLimit : StatusCode::kInvalid,
                   "error parsing regexp: {}", regex.error());
    }
  }
  return Matcher(std::move(name), type, std::move(value), std::move(pattern));
}

size_t Matcher::memory_bytes() const {
  // As RE2 counts them against its limit.
  constexpr size_t kBytesPerInstruction = 12;
  size_t bytes = sizeof(Matcher) + sizeof(Pattern) + name_.size() + value_.size();
  for (const std::string& text : pattern_->shape.literals)
    bytes += sizeof(std::string) + text.size();
  return bytes + (pattern_->regex ? pattern_->regex->ProgramSize() * kBytesPerInstruction : 0);
}

bool Matcher::Fits(std::string_view value) const {
  const RegexShape& shape = pattern_->shape;
  if (shape.kind == RegexShape::kLiterals) return std::ranges::binary_search(shape.literals, value);
  if (!value.starts_with(shape.prefix) || !value.ends_with(shape.suffix)) return false;
  if (shape.kind == RegexShape::kGeneral) return re2::RE2::FullMatch(value, *pattern_->regex);
  const size_t ends = shape.prefix.size() + shape.suffix.size();
  return value.size() >= ends + shape.min_gap &&
         value.substr(shape.prefix.size(), value.size() - ends).find(shape.infix) !=
             std::string_view::npos;
}

const std::vector<std::string>* Matcher::literals() const {
  return pattern_->shape.kind == RegexShape::kLiterals ? &pattern_->shape.literals : nullptr;
}

std::string_view Matcher::prefix() const { return pattern_->shape.prefix; }

bool Matcher::FitsAnyText() const {
  const RegexShape& shape = pattern_->shape;
  return shape.kind == RegexShape::kWildcard && shape.prefix.empty() && shape.infix.empty() &&
         shape.suffix.empty();
}

bool Matcher::PassesEverySeries() const {
  const bool is_name = name_ == kNameLabel;  // Which is never empty.
  if (negated()) return is_name && value_.empty();
  return FitsAnyText() && (is_name || Matches(""));
}

bool Satisfies(const Selector& selector, const Metric& metric, Tags tags) {
  return std::ranges::all_of(selector, [&](const Matcher& matcher) {
    const Label* label = matcher.name() == kNameLabel ? &metric.name : tags.Find(matcher.name());
    return matcher.Matches(label == nullptr ? "" : label->value);
  });
}

}  // namespace varve::engine
