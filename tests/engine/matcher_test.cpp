#include <re2/re2.h>

#include <algorithm>
#include <random>

#include "tests/engine/test_database.h"

namespace varve::engine::test {
namespace {

TEST_CASE("a matcher's shortcuts agree with running the regex") {
  const std::vector<std::string> pieces = {"a",    "b", "ab", ".",  ".*",  ".+",  "|",     "(",
                                           ")",    "?", "*",  "+",  "\\.", "é",   "(?:",   "(?i)",
                                           "[ab]", "^", "$",  "\n", "{2}", "\\d", "(a|b)", "-"};
  const std::vector<std::string> letters = {"a", "b", "A", ".", "é", "\n", "1", "-"};
  std::mt19937 random(1);
  const auto draw = [&](const std::vector<std::string>& from, size_t most) {
    std::string text;
    for (size_t i = random() % (most + 1); i > 0; --i) text += from[random() % from.size()];
    return text;
  };
  for (int round = 0; round < 4000; ++round) {
    const std::string pattern = draw(pieces, 5);
    CAPTURE(pattern);
    RE2::Options options(RE2::Quiet);
    options.set_dot_nl(true);
    const RE2 reference(pattern, options);
    const Result<Matcher> matcher = Matcher::Make("x", MatchType::kRegex, pattern);
    REQUIRE(matcher.ok() == reference.ok());
    for (int i = 0; matcher.ok() && i < 25; ++i) {
      const std::string value = draw(letters, 3);
      CAPTURE(value);
      const bool fits = RE2::FullMatch(value, reference);
      CHECK(matcher->Matches(value) == fits);
      CHECK((!fits || value.starts_with(matcher->prefix())));
      CHECK((fits || value.empty() || !matcher->FitsAnyText()));
      if (const auto* literals = matcher->literals()) {
        CHECK(std::ranges::binary_search(*literals, value) == fits);
      }
    }
  }
}

}  // namespace
}  // namespace varve::engine::test
