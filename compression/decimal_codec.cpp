#include "compression/decimal_codec.h"

#include "compression/integer_codec.h"

namespace varve::compression {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<double, kMaxExponent + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

DecimalFit Split(std::span<const double> values, unsigned exponent, int64_t* integers,
                 int64_t* corrections) {
  // Past 14 digits every float is near some decimal, and nothing is gained by finding it.
  const double limit = exponent == 0 ? 0x1p53 : 0x1p47;
  return Simd().to_decimals(values, kPowersOfTen[exponent], limit, integers, corrections);
}

// A float with no integer of its own borrows the one before, and so leaves the integers smooth.
void BridgeMisses(std::span<const double> values, double power, MutableWords integers,
                  MutableWords corrections) {
  const auto is_missing = [&](size_t i) { return integers[i] == 0 && corrections[i] != 0; };
  size_t first_present = 0;
  while (first_present + 1 < values.size() && is_missing(first_present)) ++first_present;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!is_missing(i)) continue;
    integers[i] = integers[i == 0 ? first_present : i - 1];
    const double decimal = static_cast<double>(integers[i]) / power;
    corrections[i] =
        WrappingSub(std::bit_cast<int64_t>(values[i]), std::bit_cast<int64_t>(decimal));
  }
}

}  // namespace

DecimalGuess GuessDecimals(std::span<const double> values) {
  constexpr size_t kSampleValues = 32;
  std::array<double, kSampleValues> sample;
  if (values.size() > kSampleValues) {
    // The uneven stride keeps a periodic column from showing only one phase.
    const size_t stride = values.size() / kSampleValues;
    for (size_t i = 0; i < kSampleValues; ++i) {
      sample[i] = values[i * values.size() / kSampleValues + (i * i * 11 % 32) * stride / 32];
    }
    values = sample;
  }

  // A digit costs every value 3.3 bits, and a miss costs one value about 60.
  constexpr size_t kDigitsPerMiss = 18;
  std::array<int64_t, kSampleValues> integers;
  std::array<int64_t, kSampleValues> corrections;
  DecimalGuess best{};
  size_t best_digits = SIZE_MAX;
  for (unsigned exponent = 0; exponent <= kMaxExponent && exponent * values.size() < best_digits;
       ++exponent) {
    const size_t misses = Split(values, exponent, integers.data(), corrections.data()).misses;
    const size_t digits = exponent * values.size() + misses * kDigitsPerMiss;
    if (digits < best_digits) {
      best = {exponent, static_cast<unsigned>(misses * 100 / values.size())};
      best_digits = digits;
    }
  }
  return best;
}

void EncodeDecimals(std::span<const double> values, unsigned exponent, Effort effort, Bytes& out) {
  Scratch<int64_t> integer_storage;
  Scratch<int64_t> correction_storage;
  const MutableWords integers = integer_storage.first(values.size());
  const MutableWords corrections = correction_storage.first(values.size());
  const DecimalFit fit = Split(values, exponent, integers.data(), corrections.data());
  if (fit.inexact == 0) {
    if (exponent != 0) PutTag(kDecimalTag + exponent, out);
    return EncodeIntegers(integers, effort, out);
  }
  if (fit.misses != 0) BridgeMisses(values, kPowersOfTen[exponent], integers, corrections);
  PutTag(kCorrectedDecimalTag + exponent, out);
  EncodeIntegers(integers, effort, out);
  // Packing alone would let one miss widen every correction.
  if (fit.inexact <= 4 || (effort == Effort::kFast && fit.misses != 0)) {
    EncodeSparse(corrections, out);
  } else {
    EncodeIntegers(corrections, effort, out);
  }
}

bool ReadDecimals(WireReader& in, MutableWords floats) {
  const unsigned tag = PeekTag(in) < kDecimalTag ? unsigned{kDecimalTag} : in.Fixed<uint8_t>();
  const bool corrected = tag >= kCorrectedDecimalTag;
  const unsigned exponent = tag - (corrected ? kCorrectedDecimalTag : kDecimalTag);
  if (exponent > kMaxExponent || !ReadIntegers(in, floats)) return false;
  Simd().from_decimals(floats, kPowersOfTen[exponent]);
  if (!corrected) return true;
  Scratch<int64_t> corrections;
  if (!ReadIntegers(in, corrections.first(floats.size()))) return false;
  Simd().add(floats, corrections.items.data());
  return true;
}

}  // namespace varve::compression
