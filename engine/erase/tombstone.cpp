#include "engine/erase/tombstone.h"

#include <algorithm>

#include "engine/base/time_ranges.h"

namespace varve::engine {
namespace {

void PutSelectors(const std::vector<Selector>& selectors, Bytes& out) {
  PutVarint(selectors.size(), out);
  for (const Selector& selector : selectors) PutSelector(selector, out);
}

std::vector<Selector> ReadSelectors(WireReader& reader) {
  std::vector<Selector> selectors(reader.Count());
  for (Selector& selector : selectors) selector = ReadSelector(reader);
  return selectors;
}

}  // namespace

void PutSelector(const Selector& selector, Bytes& out) {
  PutVarint(selector.size(), out);
  for (const Matcher& matcher : selector) {
    PutFixed(matcher.type(), out);
    PutText(matcher.name(), out);
    PutText(matcher.value(), out);
  }
}

Selector ReadSelector(WireReader& reader) {
  Selector selector;
  for (size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    const auto type = reader.Fixed<MatchType>();
    std::string name(reader.Text());
    Result<Matcher> matcher = Matcher::Make(std::move(name), type, std::string(reader.Text()));
    if (type > MatchType::kNotRegex || !matcher.ok()) {
      reader.Fail();
    } else {
      selector.push_back(*std::move(matcher));
    }
  }
  return selector;
}

bool Tombstone::Excepts(const Metric& metric, Tags tags) const {
  return std::ranges::any_of(
      exceptions, [&](const Selector& exception) { return Satisfies(exception, metric, tags); });
}

bool Tombstone::ErasesAllOf(TimeRange times) const {
  const auto names_all = [](const Selector& selector) {
    return std::ranges::all_of(selector, &Matcher::PassesEverySeries);
  };
  return range.Contains(times) && exceptions.empty() && std::ranges::any_of(selectors, names_all);
}

void Tombstone::Put(Bytes& out) const {
  PutSelectors(selectors, out);
  PutSelectors(exceptions, out);
  PutSignedVarint(range.first, out);
  PutSignedVarint(range.last, out);
}

Tombstone Tombstone::Read(WireReader& reader) {
  return {
      ReadSelectors(reader), ReadSelectors(reader), {reader.SignedVarint(), reader.SignedVarint()}};
}

Tombstones Complement(const Tombstone& tombstone) {
  const std::vector<Selector> all_series = {Selector()};
  Tombstones others;
  const auto add = [&](Tombstone other) {
    others.push_back(std::make_shared<const Tombstone>(std::move(other)));
  };
  add({all_series, tombstone.selectors, TimeRange()});
  add({tombstone.exceptions, {}, TimeRange()});
  const TimeRanges other_times = TimeRanges::AllBut({tombstone.range});
  for (const TimeRange& range : other_times.Overlapping({})) add({tombstone.selectors, {}, range});
  return others;
}

}  // namespace varve::engine
