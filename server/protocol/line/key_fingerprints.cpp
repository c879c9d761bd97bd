#include "server/protocol/line/key_fingerprints.h"

#include <algorithm>

#include "server/protocol/line/source.h"

namespace varve::server::line {
namespace {

// How far back to look for a line of the same measurement.
constexpr size_t kNeighbours = 32;

// Calls `visit` with the measurement, and then with each tag and the comma before it.
template <typename Visit>
void ForEachPart(std::string_view key, Visit visit) {
  const Source source(key);
  const char* end = source.FindTagEnd(key.data());
  visit({key.data(), end});
  while (end != source.end()) {
    const char* const comma = end;
    end = source.FindTagEnd(comma + 1);
    visit({comma, end});
  }
}

std::string_view MeasurementOf(std::string_view key) {
  return {key.data(), Source(key).FindTagEnd(key.data())};
}

struct TagNames {
  explicit TagNames(std::string_view key) {
    ForEachPart(key, [&](std::string_view part) {
      const Fingerprint name = FingerprintOf(part.substr(0, part.find('=')));
      as_set += name;
      as_list += as_set;
    });
  }

  Fingerprint as_set;
  Fingerprint as_list;
};

}  // namespace

bool KeyFingerprints::ReordersTags(std::string_view key,
                                   std::span<const engine::WriteBatch::Point> earlier) {
  const std::string_view measurement = MeasurementOf(key);
  for (size_t back = 1; back <= std::min(earlier.size(), kNeighbours); ++back) {
    const std::string_view other = earlier[earlier.size() - back].key;
    if (MeasurementOf(other) != measurement) continue;
    const TagNames ours(key);
    const TagNames theirs(other);
    return ours.as_set == theirs.as_set && ours.as_list != theirs.as_list;
  }
  return false;
}

Fingerprint KeyFingerprints::SumOfParts(std::string_view key) {
  Fingerprint sum;
  ForEachPart(key, [&](std::string_view part) { sum += FingerprintOf(part); });
  return sum;
}

}  // namespace varve::server::line
