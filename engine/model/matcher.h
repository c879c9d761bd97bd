#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"
#include "engine/model/metric.h"

namespace varve::engine {

// Stored on disk: never renumber.
enum class MatchType : uint8_t { kEqual, kNotEqual, kRegex, kNotRegex };

// One condition on a label, by Prometheus's rules: a missing label has the empty value, a regex is
// anchored at both ends, and its dot matches a newline. Cheap to copy; threads may share one.
class Matcher {
 public:
  // Room for a dashboard variable that expands to tens of thousands of alternatives.
  static constexpr size_t kMaxRegexBytes = size_t{32} << 20;

  // Fails with kInvalid if the regex is malformed, and with kLimit if it compiles to too much.
  static Result<Matcher> Make(std::string name, MatchType type, std::string value,
                              size_t max_regex_bytes = kMaxRegexBytes);

  const std::string& name() const { return name_; }
  MatchType type() const { return type_; }
  const std::string& value() const { return value_; }
  bool negated() const { return type_ == MatchType::kNotEqual || type_ == MatchType::kNotRegex; }

  bool Matches(std::string_view value) const { return Fits(value) != negated(); }

  size_t memory_bytes() const;

  // False where it takes running a regex to tell.
  bool PassesEverySeries() const;

  // The rest describes the pattern, before any negation, so that an index can skip values.
  bool Fits(std::string_view value) const;
  // Every value that fits, sorted, if they are few and known; otherwise null.
  const std::vector<std::string>* literals() const;
  // What every value that fits starts with.
  std::string_view prefix() const;
  // Whether every value but perhaps the empty one fits.
  bool FitsAnyText() const;

  bool operator==(const Matcher& other) const {
    return name_ == other.name_ && type_ == other.type_ && value_ == other.value_;
  }

 private:
  struct Pattern;

  Matcher(std::string name, MatchType type, std::string value,
          std::shared_ptr<const Pattern> pattern);

  std::string name_;
  MatchType type_;
  std::string value_;
  std::shared_ptr<const Pattern> pattern_;
};

// Names the series that satisfy all of its matchers. With none, it names every series.
using Selector = std::vector<Matcher>;

// Whether `selector` names the series with these stored labels.
bool Satisfies(const Selector& selector, const Metric& metric, Tags tags);

}  // namespace varve::engine
