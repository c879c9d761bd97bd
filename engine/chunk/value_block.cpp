#include "engine/chunk/value_block.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "compression/wire.h"

namespace varve::engine {
namespace {

using compression::Effort;
using compression::kMaxBlockValues;
using compression::TextRef;

// A block's first byte is a ValueType, or one of these.
constexpr uint8_t kFloatsWithNan = 0x80;
constexpr uint8_t kMixedTypes = 0x81;

template <typename To, typename From>
std::span<To> Reinterpret(std::span<From> words) {
  static_assert(sizeof(To) == sizeof(From));
  return {reinterpret_cast<To*>(words.data()), words.size()};
}

// In integer arithmetic, which compilers turn into vector code.
bool HasNan(std::span<const Word> floats) {
  constexpr Word kMagnitude = INT64_MAX;
  constexpr Word kInfinity = 0x7ff0000000000000;
  Word borrows = 0;
  for (const Word word : floats) borrows |= kInfinity - (word & kMagnitude);
  return borrows < 0;
}

void EncodeWords(ValueType type, std::span<const Word> words, std::string_view text_pool,
                 Effort effort, Bytes& out) {
  switch (type) {
    case ValueType::kFloat:
      return compression::EncodeFloats(Reinterpret<const double>(words), effort, out);
    case ValueType::kInteger:
    case ValueType::kUnsigned:
      return compression::EncodeIntegers(words, effort, out);
    case ValueType::kBoolean:
      return compression::EncodeBooleans(words, effort, out);
    case ValueType::kString:
      return compression::EncodeStrings(Reinterpret<const TextRef>(words), text_pool, effort, out);
    case ValueType::kHistogram:
      return compression::EncodeHistograms(Reinterpret<const TextRef>(words), text_pool, effort,
                                           out);
  }
}

bool DecodeWords(ValueType type, std::string_view block, std::span<Word> words, Bytes& text_pool) {
  switch (type) {
    case ValueType::kFloat:
      return compression::DecodeFloats(block, Reinterpret<double>(words));
    case ValueType::kInteger:
    case ValueType::kUnsigned:
      return compression::DecodeIntegers(block, words);
    case ValueType::kBoolean:
      return compression::DecodeBooleans(block, words);
    case ValueType::kString:
      return compression::DecodeStrings(block, Reinterpret<TextRef>(words), text_pool);
    case ValueType::kHistogram:
      return compression::DecodeHistograms(block, words.size(), 0, Reinterpret<TextRef>(words),
                                           text_pool);
  }
  return false;
}

// The type of each value, then a block for each type that occurs.
void EncodeMixed(std::span<const ValueType> types, std::span<const Word> words,
                 std::string_view text_pool, Effort effort, Bytes& out) {
  Buffer<Word> type_numbers;
  std::array<Buffer<Word>, kValueTypeCount> by_type;
  for (size_t i = 0; i < types.size(); ++i) {
    type_numbers.push_back(static_cast<Word>(types[i]));
    by_type[type_numbers.back()].push_back(words[i]);
  }
  const auto put = [&](ValueType type, std::span<const Word> some) {
    Bytes block;
    EncodeWords(type, some, text_pool, effort, block);
    PutText(block.view(), out);
  };
  put(ValueType::kInteger, type_numbers);
  for (size_t type = 0; type < kValueTypeCount; ++type) {
    if (!by_type[type].empty()) put(static_cast<ValueType>(type), by_type[type]);
  }
}

bool DecodeMixed(std::string_view block, std::span<ValueType> types, std::span<Word> words,
                 Bytes& text_pool) {
  WireReader reader(block);
  if (!compression::DecodeIntegers(reader.Text(), words)) return false;
  std::array<size_t, kValueTypeCount> counts{};
  for (size_t i = 0; i < words.size(); ++i) {
    if (static_cast<uint64_t>(words[i]) >= kValueTypeCount) return false;
    types[i] = static_cast<ValueType>(words[i]);
    ++counts[words[i]];
  }
  std::array<Word, kMaxBlockValues> some;
  for (size_t number = 0; number < kValueTypeCount; ++number) {
    if (counts[number] == 0) continue;
    const auto type = static_cast<ValueType>(number);
    if (!DecodeWords(type, reader.Text(), {some.data(), counts[number]}, text_pool)) return false;
    for (size_t i = 0, taken = 0; i < words.size(); ++i) {
      if (types[i] == type) words[i] = some[taken++];
    }
  }
  return reader.done();
}

ValueType TypeOf(uint8_t kind) {
  return kind == kFloatsWithNan ? ValueType::kFloat : static_cast<ValueType>(kind);
}

bool UnpackHistograms(std::string_view block, std::span<double> numbers,
                      const HistogramTarget& target) {
  const std::span<const Timestamp> times = target.times;
  const size_t first = std::ranges::lower_bound(times, target.wanted.first) - times.begin();
  const size_t unwanted_after = times.end() - std::ranges::upper_bound(times, target.wanted.last);
  Buffer<TextRef> packed(std::max(numbers.size() - unwanted_after, first) - first);
  Bytes pool;
  if (!compression::DecodeHistograms(block, numbers.size(), first, packed, pool)) return false;
  std::ranges::fill(numbers, NAN);
  std::ranges::transform(packed, numbers.begin() + first,
                         [&](TextRef one) { return target.store.Unpack(one.In(pool.view())); });
  return true;
}

}  // namespace

void EncodeValueBlock(std::span<const ValueType> types, std::span<const Word> words,
                      std::string_view text_pool, Effort effort, Bytes& out) {
  if (std::memcmp(types.data(), types.data() + 1, types.size() - 1) != 0) {
    PutFixed(kMixedTypes, out);
    return EncodeMixed(types, words, text_pool, effort, out);
  }
  const bool nan = types[0] == ValueType::kFloat && HasNan(words);
  PutFixed(nan ? kFloatsWithNan : static_cast<uint8_t>(types[0]), out);
  EncodeWords(types[0], words, text_pool, effort, out);
}

bool DecodeValueBlock(std::string_view block, std::span<ValueType> types, std::span<Word> words,
                      Bytes& text_pool) {
  if (block.empty()) return false;
  const uint8_t kind = block[0];
  if (kind == kMixedTypes) return DecodeMixed(block.substr(1), types, words, text_pool);
  std::ranges::fill(types, TypeOf(kind));
  return DecodeWords(TypeOf(kind), block.substr(1), words, text_pool);
}

bool DecodeValueBlockAsNumbers(std::string_view block, std::span<double> numbers,
                               const HistogramTarget& histograms) {
  if (block.empty()) return false;
  switch (TypeOf(block[0])) {
    case ValueType::kFloat:
      if (!compression::DecodeFloats(block.substr(1), numbers)) return false;
      if (MayHoldNan(block)) std::ranges::transform(numbers, numbers.begin(), Disarmed);
      return true;
    case ValueType::kHistogram:
      return UnpackHistograms(block.substr(1), numbers, histograms);
    case ValueType::kInteger:
      return compression::DecodeIntegersAsFloats(block.substr(1), numbers);
    case ValueType::kString:
      std::ranges::fill(numbers, AsNumber(ValueType::kString, 0));
      return true;
    default:
      break;
  }
  std::array<ValueType, kMaxBlockValues> types;
  const std::span<Word> words = Reinterpret<Word>(numbers);
  Bytes text_pool;
  if (!DecodeValueBlock(block, {types.data(), words.size()}, words, text_pool)) return false;
  for (size_t i = 0; i < words.size(); ++i) {
    numbers[i] = histograms.store.NumberOf(types[i], words[i], text_pool.view());
  }
  return true;
}

bool MayHoldNan(std::string_view block) {
  const uint8_t kind = block[0];
  return kind == kFloatsWithNan || kind == kMixedTypes || TypeOf(kind) == ValueType::kHistogram;
}

}  // namespace varve::engine
