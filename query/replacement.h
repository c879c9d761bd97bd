#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace varve::query {

// A regex that must match a whole text, and a template for what the text then becomes, as in
// label_replace and in relabelling. Cheap to copy; threads may share one.
class Replacement {
 public:
  // Fails with kInvalid, and says what is wrong with the regex.
  static Result<Replacement> Make(const std::string& pattern, std::string_view output);
  // The same regex with another template.
  Replacement Giving(std::string_view output) const { return {regex_, output}; }

  bool Matches(std::string_view text) const;
  // If it matches, appends the pieces of the result, which borrow from `text` and from this object.
  bool Apply(std::string_view text, std::vector<std::string_view>& pieces) const;

 private:
  // Plain text, then what a group captured.
  struct Part {
    std::string text;
    std::optional<size_t> group;
  };

  Replacement(std::shared_ptr<const re2::RE2> regex, std::string_view output);

  std::shared_ptr<const re2::RE2> regex_;
  std::vector<Part> parts_;
};

}  // namespace varve::query
