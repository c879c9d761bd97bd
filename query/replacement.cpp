#include "query/replacement.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>

#include "query/syntax/literals.h"

namespace varve::query {
namespace {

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

}  // namespace

Result<Replacement> Replacement::Make(const std::string& pattern, std::string_view output) {
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  auto regex = std::make_shared<const RE2>(pattern, options);
  if (!regex->ok()) return Status(StatusCode::kInvalid, regex->error());
  return Replacement(std::move(regex), output);
}

// $1, $name and ${name} stand for a group, and for nothing if there is none. $$ is a dollar sign,
// and so is one that no name follows.
Replacement::Replacement(std::shared_ptr<const RE2> regex, std::string_view output)
    : regex_(std::move(regex)) {
  std::string_view rest = output;
  for (size_t dollar = 0; (dollar = rest.find('$')) != std::string_view::npos;) {
    const std::string_view after = rest.substr(dollar + 1);
    const size_t braces = after.starts_with('{') ? 1 : 0;
    const std::string_view name(after.begin() + braces,
                                std::find_if_not(after.begin() + braces, after.end(), IsWordChar));
    if (name.empty() || (braces != 0 && !after.substr(1 + name.size()).starts_with('}'))) {
      parts_.push_back({std::string(rest.substr(0, dollar + 1))});
      rest = after.substr(after.starts_with('$') ? 1 : 0);
    } else {
      parts_.push_back({std::string(rest.substr(0, dollar)), FindGroup(name, *regex_)});
      rest = after.substr(name.size() + 2 * braces);
    }
  }
  parts_.push_back({std::string(rest)});
}

bool Replacement::Matches(std::string_view text) const {
  return RE2::FullMatch({text.data(), text.size()}, *regex_);
}

bool Replacement::Apply(std::string_view text, std::vector<std::string_view>& pieces) const {
  std::vector<re2::StringPiece> groups(regex_->NumberOfCapturingGroups() + 1);
  if (!regex_->Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_BOTH, groups.data(),
                     static_cast<int>(groups.size()))) {
    return false;
  }
  for (const auto& [plain, group] : parts_) {
    pieces.push_back(plain);
    if (group) pieces.emplace_back(groups[*group].data(), groups[*group].size());
  }
  return true;
}

}  // namespace varve::query
