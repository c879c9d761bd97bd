// Random writes, seals, merges and restarts, with every read compared to a std::map.

#include <algorithm>
#include <random>
#include <regex>
#include <set>

#include "tests/engine/test_database.h"

namespace varve::engine::test {
namespace {

using Strings = std::vector<std::string>;

class Run {
 public:
  explicit Run(uint64_t seed)
      : random_(seed),
        // The small memory also renews the catalog, evicts from the cache and cuts merges short.
        database_({.memory_bytes = Pick<uint64_t>({96 << 10, 1 << 20, 256 << 20}),
                   .head_bytes = Pick<uint64_t>({2 << 10, 64 << 10, 32 << 20})}) {}

  void Step() {
    const size_t choice = Below(100);
    if (choice < 50) return Write(ScatteredPoints());
    if (choice < 58) return Write(LongRun());
    if (choice < 63) return Must(database_->Compact());
    if (choice < 68) return Restart();
    if (choice < 72) return HoldSnapshot();
    CheckQuery();
  }

  void Finish() {
    CHECK(database_.Read() == model_);
    Must(database_->Compact());
    Restart();
    CHECK(database_.Read() == model_);
  }

 private:
  size_t Below(size_t count) { return random_() % count; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  Timestamp AnyTime() {
    if (Below(50) == 0) return Pick({kMinTimestamp, kMaxTimestamp, Timestamp{-1}});
    return Below(4) == 0 ? static_cast<Timestamp>(Below(now_ + 1)) : now_ += Below(3);
  }

  Value AnyValue(size_t kind) {
    const auto bits = static_cast<Word>(random_());
    switch (kind) {
      case 0:
        return Float(static_cast<double>(Below(2000)) / 100);
      case 1:
        return Integer(Pick<int64_t>({bits % 100, bits, INT64_MIN, INT64_MAX}));
      case 2:
        return {ValueType::kFloat, Pick<Word>({bits, kStaleMarker, INT64_MIN, 1})};
      case 3:
        return {ValueType::kUnsigned, Pick<Word>({bits, -1, 7})};
      case 4:
        return {ValueType::kBoolean, bits & 1};
      default:
        return Text(std::string(Below(20), static_cast<char>('a' + Below(3))));
    }
  }

  std::string AnyKey() {
    Strings tags;
    if (Below(8) > 0) tags.push_back(",host=h" + std::to_string(Below(12)));
    if (Below(3) == 0) tags.push_back(Pick<std::string>({",zone=east", ",zone=west"}));
    if (Below(10) == 0) tags.push_back(",id=" + std::to_string(Below(500)));
    std::ranges::shuffle(tags, random_);
    auto key = Pick<std::string>({"cpu", "cpu", "disk", "z"});
    for (const std::string& tag : tags) key += tag;
    return key;
  }

  std::vector<Point> ScatteredPoints() {
    const Strings fields = {"a", "b", "value", "u", "on", "note"};
    std::vector<Point> points(1 + Below(40));
    for (Point& point : points) {
      point = {AnyKey(), {}, AnyTime()};
      const bool usual = Below(3) > 0;
      for (size_t i = 0, count = usual ? 2 : 1 + Below(5); i < count; ++i) {
        const size_t field = usual ? i : Below(fields.size());
        point.fields.emplace_back(fields[field], AnyValue(Below(30) == 0 ? Below(6) : field));
      }
    }
    return points;
  }

  // Several blocks of one row, sometimes over what is there and sometimes backwards.
  std::vector<Point> LongRun() {
    const auto key = Pick<std::string>({"cpu,host=h1", "long", "long,zone=east"});
    const size_t kind = Below(6);
    Timestamp time = Below(2) == 0 ? now_ : static_cast<Timestamp>(Below(now_ + 1));
    std::vector<Point> points(Pick<size_t>({300, 1024, 1025, 2100}));
    for (Point& point : points) point = {key, {{"a", AnyValue(kind)}}, ++time};
    if (Below(4) == 0) std::ranges::reverse(points);
    now_ = std::max(now_, time);
    return points;
  }

  void Write(const std::vector<Point>& points) {
    database_.Write(points);
    Apply(points, model_);
  }

  void Restart() {
    HoldSnapshot();
    held_.reset();
    database_.Reopen();
  }

  // An old snapshot goes on answering as it did, whatever has been sealed and merged since.
  void HoldSnapshot() {
    if (held_) CHECK(Must(TryRead(*held_)) == held_model_);
    held_ = database_->TakeSnapshot();
    held_model_ = model_;
  }

  Selector AnySelector() {
    Selector selector;
    for (size_t i = Below(3); i > 0; --i) {
      const auto type = static_cast<MatchType>(Below(4));
      const auto [name, value] =
          Pick<std::pair<std::string, std::string>>({{"__name__", "cpu_a"},
                                                     {"__name__", "cpu"},
                                                     {"__name__", "cpu_.*"},
                                                     {"__name__", "long_a|disk_b"},
                                                     {"__name__", ""},
                                                     {"host", "h1"},
                                                     {"host", "h1.*"},
                                                     {"host", "h[2-5]|"},
                                                     {"host", ""},
                                                     {"zone", ".+"},
                                                     {"zone", ".*st"},
                                                     {"id", "1.?"},
                                                     {"absent", ".*"},
                                                     {"absent", "x"}});
      selector.push_back(Match(name, type, value));
    }
    return selector;
  }

  bool Satisfies(const Labels& labels, const Selector& selector) {
    return std::ranges::all_of(selector, [&](const Matcher& matcher) {
      const auto found = labels.find(matcher.name());
      const std::string value = found == labels.end() ? "" : found->second;
      const bool is_regex = matcher.type() >= MatchType::kRegex;
      const std::regex& regex =
          regexes_.try_emplace(matcher.value(), matcher.value()).first->second;
      const bool fits = is_regex ? std::regex_match(value, regex) : value == matcher.value();
      return fits != matcher.negated();
    });
  }

  Content Expected(const std::vector<Selector>& selectors, TimeRange range) {
    Content expected;
    for (const auto& entry : model_) {
      const auto& [labels, samples] = entry;
      const auto names = [&](const Selector& selector) { return Satisfies(entry.first, selector); };
      if (std::ranges::none_of(selectors, names)) continue;
      const Samples within(samples.lower_bound(range.first), samples.upper_bound(range.last));
      if (!within.empty()) expected[labels] = within;
    }
    return expected;
  }

  void CheckQuery() {
    std::vector<Selector> selectors(1 + Below(5) / 4);
    std::ranges::generate(selectors, [this] { return AnySelector(); });
    TimeRange range;
    if (Below(4) > 0) range.first = static_cast<Timestamp>(Below(now_ + 1));
    if (Below(4) > 0) range.last = std::max<Timestamp>(range.first, 0) + Pick({0, 30, 1500});
    const Content expected = Expected(selectors, range);
    const auto snapshot = database_->TakeSnapshot();
    CHECK(Must(TryRead(*snapshot, selectors, range)) == expected);
    CHECK(Must(snapshot->Select(selectors, {range, true}))->series().size() == expected.size());

    std::set<std::string> names;
    std::set<std::string> values;
    const auto name = Pick<std::string>({"__name__", "host", "id"});
    for (const auto& [labels, samples] : expected) {
      for (const auto& label : labels) names.insert(label.first);
      if (labels.contains(name)) values.insert(labels.at(name));
    }
    if (selectors.size() == 1 && selectors[0].empty()) selectors.clear();
    CHECK(Must(snapshot->LabelNames(selectors, {range})) == Strings(names.begin(), names.end()));
    CHECK(Must(snapshot->LabelValues(name, selectors, {range})) ==
          Strings(values.begin(), values.end()));
  }

  std::mt19937_64 random_;
  TestDatabase database_;
  Content model_;
  Timestamp now_ = 0;
  std::shared_ptr<const Snapshot> held_;
  Content held_model_;
  std::map<std::string, std::regex> regexes_;
};

TEST_CASE("every read agrees with a plain model") {
  // Set VARVE_SEEDS to search further.
  const char* wanted = std::getenv("VARVE_SEEDS");
  const uint64_t seeds = wanted == nullptr ? 12 : std::stoull(wanted);
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    Run run(seed);
    for (int step = 0; step < 120; ++step) run.Step();
    run.Finish();
  }
}

}  // namespace
}  // namespace varve::engine::test
