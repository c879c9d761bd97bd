// Prometheus's relabelling, of targets and of what they expose.

#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "query/replacement.h"

namespace varve::server::scrape {

// No value is empty.
using Labels = std::map<std::string, std::string, std::less<>>;

// Empty if there is no such label.
std::string_view ValueOf(const Labels& labels, std::string_view name);
// An empty value removes it.
void Set(Labels& labels, const std::string& name, std::string value);

struct RelabelRule {
  enum Action : uint8_t {
    kReplace,
    kLowercase,
    kUppercase,
    kHashMod,
    kKeepEqual,
    kDropEqual,  // The last that needs a target.
    kKeep,
    kDrop,
    kLabelMap,
    kLabelDrop,
    kLabelKeep,
  };
  static constexpr std::array<std::string_view, 11> kActionNames = {
      "replace", "lowercase", "uppercase", "hashmod",   "keepequal", "dropequal",
      "keep",    "drop",      "labelmap",  "labeldrop", "labelkeep"};

  query::Replacement value;  // The regex, giving the replacement,
  query::Replacement name;   // and giving the target.
  std::string target;
  Action action = kReplace;
  std::vector<std::string> sources;
  std::string separator;
  uint64_t modulus = 0;
};

// False if a rule drops them.
bool Relabel(std::span<const RelabelRule> rules, Labels& labels);

}  // namespace varve::server::scrape
