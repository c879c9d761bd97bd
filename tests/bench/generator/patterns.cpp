// Ways in which real senders depart from the same tidy lines in rising time.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "tests/bench/generator/line_batcher.h"

namespace varve::bench {
namespace {

enum class Order : uint8_t { kRising, kNewestFirst, kBySeries, kShuffled };

struct Pattern {
  int fields = 10;
  double field_chance = 1;  // The first is always there.
  bool strings = false;
  bool reordered = false;  // Tags and fields, anew in each line.
  int steps_per_life = 0;  // If not 0, each source takes a new name so often.
  Order order = Order::kRising;
};

class Lines {
 public:
  Lines(const Pattern& pattern, const Shape& shape) : pattern_(pattern), shape_(shape) {}

  std::string Of(int source, int step) {
    std::vector<std::string> tags = {fmt::format("host=host_{}", source),
                                     fmt::format("rack=r{}", source % 37),
                                     fmt::format("region=region_{}", source % 7)};
    if (pattern_.steps_per_life != 0) {
      tags.push_back(fmt::format("run={:08x}", (step + source) / pattern_.steps_per_life * 7919));
    }
    std::vector<std::string> fields;
    for (int field = 0; field < pattern_.fields; ++field) {
      if (field != 0 && !random_.Chance(pattern_.field_chance)) continue;
      const int tenths = (source * 31 + field * 17 + step / 8) % 900 + random_.Below(20);
      fields.push_back(fmt::format("field{}={}.{}", field, tenths / 10, tenths % 10));
    }
    if (pattern_.strings) {
      fields.push_back(fmt::format(R"(state="{}")", random_.Chance(0.9) ? "running" : "waiting"));
      fields.push_back(
          fmt::format(R"(note="job {} of queue \"main\" ended")", random_.Below(1'000'000)));
    }
    if (pattern_.reordered) {
      random_.Shuffle(tags);
      random_.Shuffle(fields);
    }
    return fmt::format("m,{} {} {}", fmt::join(tags, ","), fmt::join(fields, ","),
                       shape_.TimeMs(step) * kNanosPerMilli);
  }

 private:
  const Pattern& pattern_;
  const Shape& shape_;
  Random random_;
};

}  // namespace

bool WritePattern(std::string_view name, const Shape& shape, std::ostream& out) {
  const std::map<std::string_view, Pattern> patterns = {
      {"plain", {}},
      {"reordered", {.reordered = true}},
      {"sparse", {.fields = 30, .field_chance = 0.3}},
      {"200-fields", {.fields = 200}},
      {"strings", {.fields = 2, .strings = true}},
      {"churn", {.steps_per_life = 10}},
      {"by-series", {.order = Order::kBySeries}},
      {"newest-first", {.order = Order::kNewestFirst}},
      {"shuffled", {.order = Order::kShuffled}}};
  if (!patterns.contains(name)) return false;
  const Pattern& pattern = patterns.at(name);

  std::vector<int> places(static_cast<size_t>(shape.sources) * shape.steps);
  std::ranges::iota(places, 0);
  if (pattern.order == Order::kNewestFirst) std::ranges::reverse(places);
  if (pattern.order == Order::kShuffled) Random().Shuffle(places);
  constexpr int kFieldsPerRequest = 50'000;
  LineBatcher batcher(out, std::min(5'000, kFieldsPerRequest / pattern.fields));
  Lines lines(pattern, shape);
  for (const int place : places) {
    batcher.Add(pattern.order == Order::kBySeries
                    ? lines.Of(place / shape.steps, place % shape.steps)
                    : lines.Of(place % shape.sources, place / shape.sources));
  }
  batcher.Flush();
  return true;
}

}  // namespace varve::bench
