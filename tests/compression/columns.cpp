#include "tests/compression/columns.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace varve::compression {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kStartTime = 1'700'000'000 * kSecond;

int64_t Bits(double value) { return std::bit_cast<int64_t>(value); }

// Takes integers as they are, and floats by their bits.
template <typename Next>
Column Generate(size_t count, Next next) {
  Column column(count);
  for (int64_t& word : column) word = std::bit_cast<int64_t>(next());
  return column;
}

// Shows each place of a random walk through `read`.
template <typename Read>
Column Walk(Random& random, size_t count, double start, double pace, Read read) {
  return Generate(count, [&] { return read(start += pace * random.Normal()); });
}

Column SteadyTimes(Random& random, size_t count) {
  int64_t time = kStartTime + random.Below(1000) * kSecond;
  return Generate(count, [&] { return time += 10 * kSecond; });
}

Column JitteredTimes(Random& random, size_t count) {
  Column times = SteadyTimes(random, count);
  for (int64_t& time : times) time += random.Below(50) * 1'000'000;
  return times;
}

Column GappedTimes(Random& random, size_t count) {
  int64_t time = kStartTime;
  return Generate(count, [&] {
    return time += 60 * kSecond * (random.OneIn(100) ? 1 + random.Below(500) : 1);
  });
}

Column Percentages(Random& random, size_t count) {
  double level = 100 * random.Unit();
  return Generate(count, [&] {
    level = std::clamp(level + random.Normal(), 0.0, 100.0);
    return static_cast<int64_t>(level);
  });
}

Column RandomWords(Random& random, size_t count) {
  return Generate(count, [&] { return random.Word(); });
}

Column Constant(Random& random, size_t count) {
  Column column(count, Bits(random.Below(100'000)));
  return column;
}

Column Counter(Random& random, size_t count) {
  double total = random.Below(1'000'000'000);
  return Generate(count, [&] {
    return total = random.OneIn(1500) ? 0 : total + std::round(400 + 20 * random.Normal());
  });
}

Column RareEvents(Random& random, size_t count) {
  double total = random.Below(1000);
  return Generate(count, [&] { return total += random.OneIn(20) ? 1 : 0; });
}

Column Pages(Random& random, size_t count) {
  return Walk(random, count, 1e6, 50, [](double pages) { return std::round(pages) * 4096; });
}

Column Decimals(Random& random, size_t count) {
  return Walk(random, count, 2000, 3, [](double cents) { return std::round(cents) / 100; });
}

// A product with 0.1 is often an ulp away from the decimal.
Column ComputedDecimals(Random& random, size_t count) {
  return Walk(random, count, 500, 3, [](double tenths) { return std::round(tenths) * 0.1; });
}

Column Singles(Random& random, size_t count) {
  return Walk(random, count, 20, 0.05, [](double x) { return double{static_cast<float>(x)}; });
}

// Short decimals that passed through single precision.
Column SingleDecimals(Random& random, size_t count) {
  return Walk(random, count, 2000, 3,
              [](double cents) { return double{static_cast<float>(std::round(cents) / 100)}; });
}

Column Doubles(Random& random, size_t count) {
  return Walk(random, count, 3, 0.005, [](double x) { return x; });
}

// Full-precision floats that take few values.
Column Ratios(Random& random, size_t count) {
  return Generate(count, [&] { return std::round(30 + 4 * random.Normal()) * 100 / 997; });
}

// Full-precision floats that are read more often than they change.
Column HeldDoubles(Random& random, size_t count) {
  double level = random.Unit();
  return Generate(count, [&] { return level = random.OneIn(8) ? random.Unit() : level; });
}

Column Switch(Random& random, size_t count) {
  int64_t state = 0;
  return Generate(count, [&] { return state ^= random.OneIn(50) ? 1 : 0; });
}

Column CoinTosses(Random& random, size_t count) {
  return Generate(count, [&] { return random.Below(2); });
}

Column ExtremeIntegers(Random& random, size_t count) {
  constexpr std::array<int64_t, 7> kEdges = {INT64_MIN, INT64_MIN + 1, -1,       0,
                                             1,         INT64_MAX - 1, INT64_MAX};
  const int64_t choices = 1 + random.Below(kEdges.size());
  const int64_t first = random.Below(kEdges.size());
  return Generate(count, [&] { return kEdges[(first + random.Below(choices)) % kEdges.size()]; });
}

// Noise of any width with outliers, summed up to twice, times any factor. All of it may wrap.
Column AnyIntegers(Random& random, size_t count) {
  const int64_t shift = random.Below(65);
  const uint64_t base = random.AnySize();
  const int64_t outlier_gap = 1 + random.Below(2 * count);
  Column column = Generate(count, [&] {
    if (random.OneIn(outlier_gap)) return base + random.AnySize();
    return base + (shift == 64 ? 0 : static_cast<uint64_t>(random.Word()) >> shift);
  });
  for (int64_t order = random.Below(3); order > 0; --order) {
    uint64_t sum = random.AnySize();
    for (int64_t& word : column) word = static_cast<int64_t>(sum += word);
  }
  const uint64_t factor = random.OneIn(2) ? 1 : random.AnySize();
  for (int64_t& word : column) word = static_cast<int64_t>(word * factor + base);
  return column;
}

int64_t SpecialFloat(Random& random) {
  using Limits = std::numeric_limits<double>;
  const std::array specials = {Bits(0.0),
                               Bits(Limits::infinity()),
                               Bits(Limits::quiet_NaN()),
                               Bits(Limits::max()),
                               Bits(Limits::min()),
                               Bits(Limits::denorm_min()),
                               Bits(0x1p53),
                               Bits(0x1p63),
                               Bits(1e22),
                               kStaleMarker,
                               kStaleMarker | random.Word(),
                               random.Below(int64_t{1} << 52)};
  const int64_t sign = random.OneIn(2) ? INT64_MIN : 0;
  return specials[random.Below(specials.size())] ^ sign;
}

// Decimals of any length and scale, some a few ulps off.
Column AnyDecimals(Random& random, size_t count) {
  const double power = std::pow(10.0, random.Below(26));
  const int64_t shift = random.Below(64);
  const int64_t ulps = 1 + random.Below(2) * random.Below(8);
  return Generate(count, [&] {
    const int64_t bits = Bits(static_cast<double>(random.Word() >> shift) / power);
    return bits + random.Below(ulps);
  });
}

// Any typical floats, with a few or many of them replaced by special ones.
Column SpoiledFloats(Random& random, size_t count) {
  const Shape* shape = nullptr;
  while (shape == nullptr || shape->type != Type::kFloats) {
    shape = &TypicalShapes()[random.Below(TypicalShapes().size())];
  }
  Column column = shape->make(random, count);
  const int64_t gap = int64_t{1} << random.Below(9);
  for (int64_t& bits : column) bits = random.OneIn(gap) ? SpecialFloat(random) : bits;
  return column;
}

constexpr std::array kTypicalShapes = {
    Shape{"steady_times", Type::kTimestamps, SteadyTimes},
    Shape{"jittered_times", Type::kTimestamps, JitteredTimes},
    Shape{"gapped_times", Type::kTimestamps, GappedTimes},
    Shape{"percentages", Type::kIntegers, Percentages},
    Shape{"random_words", Type::kIntegers, RandomWords},
    Shape{"constant", Type::kFloats, Constant},
    Shape{"counter", Type::kFloats, Counter},
    Shape{"rare_events", Type::kFloats, RareEvents},
    Shape{"pages", Type::kFloats, Pages},
    Shape{"decimals", Type::kFloats, Decimals},
    Shape{"computed_decimals", Type::kFloats, ComputedDecimals},
    Shape{"singles", Type::kFloats, Singles},
    Shape{"single_decimals", Type::kFloats, SingleDecimals},
    Shape{"doubles", Type::kFloats, Doubles},
    Shape{"ratios", Type::kFloats, Ratios},
    Shape{"held_doubles", Type::kFloats, HeldDoubles},
    Shape{"switch", Type::kBooleans, Switch},
    Shape{"coin_tosses", Type::kBooleans, CoinTosses},
};

}  // namespace

std::span<const Shape> TypicalShapes() { return kTypicalShapes; }

const Shape& TypicalShape(std::string_view name) {
  return kTypicalShapes.at(std::ranges::find(kTypicalShapes, name, &Shape::name) -
                           kTypicalShapes.begin());
}

std::vector<Shape> AllShapes() {
  std::vector<Shape> shapes = {
      {"extreme_times", Type::kTimestamps, ExtremeIntegers},
      {"extreme_integers", Type::kIntegers, ExtremeIntegers},
      {"any_integers", Type::kIntegers, AnyIntegers},
      {"any_bits", Type::kFloats, AnyIntegers},
      {"random_bits", Type::kFloats, RandomWords},
      {"any_decimals", Type::kFloats, AnyDecimals},
      {"spoiled_floats", Type::kFloats, SpoiledFloats},
  };
  shapes.insert(shapes.end(), kTypicalShapes.begin(), kTypicalShapes.end());
  return shapes;
}

Column FloatColumn(const std::vector<double>& floats) {
  Column column(floats.size());
  std::ranges::transform(floats, column.begin(), Bits);
  return column;
}

void Encode(Type type, std::span<const int64_t> values, Effort effort, Bytes& out) {
  switch (type) {
    case Type::kTimestamps:
      return EncodeTimestamps(values, effort, out);
    case Type::kIntegers:
      return EncodeIntegers(values, effort, out);
    case Type::kFloats:
      return EncodeFloats({reinterpret_cast<const double*>(values.data()), values.size()}, effort,
                          out);
    case Type::kBooleans:
      return EncodeBooleans(values, effort, out);
  }
}

bool Decode(Type type, std::string_view block, std::span<int64_t> out) {
  switch (type) {
    case Type::kTimestamps:
      return DecodeTimestamps(block, out);
    case Type::kIntegers:
      return DecodeIntegers(block, out);
    case Type::kFloats:
      return DecodeFloats(block, {reinterpret_cast<double*>(out.data()), out.size()});
    case Type::kBooleans:
      return DecodeBooleans(block, out);
  }
  return false;
}

std::string Encoded(Type type, const Column& values, Effort effort) {
  Bytes block;
  Encode(type, values, effort, block);
  return std::string(block.view());
}

std::optional<Column> Decoded(Type type, std::string_view block, size_t count) {
  const std::vector<char> exact(block.begin(), block.end());
  Column column(count);
  if (!Decode(type, {exact.data(), exact.size()}, column)) return std::nullopt;
  return column;
}

}  // namespace varve::compression
