#include "compression/decimal_codec.h"

#include <algorithm>
#include <cmath>

#include "compression/integer_codec.h"

namespace varve::compression {
namespace {

constexpr size_t kSampleValues = 32;

constexpr auto kPowersOfTen = [] {
  std::array<double, kMaxExponent + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

DecimalScale ScaleOf(DecimalForm form) { return {kPowersOfTen[form.exponent], form.single}; }

// With integers beyond this, every float is near some decimal, and nothing is gained by finding it.
double IntegerLimit(DecimalForm form) {
  if (form.single) return 0x1p22;
  return form.exponent == 0 ? 0x1p53 : 0x1p47;
}

// In digits: one more costs every value 3.3 bits, and a miss costs one value all that it has.
size_t Cost(DecimalForm form, DecimalFit fit, size_t count) {
  constexpr size_t kDigitsPerMiss = 18;
  return form.exponent * count + fit.misses * kDigitsPerMiss;
}

// The largest exponent that keeps a typical value well within the limit. A decimal of any lower
// exponent is one of this exponent too.
unsigned HighestUsefulExponent(std::span<const double> values, bool single) {
  const auto magnitude = [&](size_t i) { return std::bit_cast<int64_t>(std::abs(values[i])); };
  const auto typical = std::bit_cast<double>(
      MedianOfThree(magnitude(0), magnitude(values.size() / 2), magnitude(values.size() - 1)));
  const double room = IntegerLimit({1, single}) / 2 / typical;
  return std::count_if(kPowersOfTen.begin() + 1, kPowersOfTen.end(),
                       [&](double power) { return power <= room; });
}

}  // namespace

bool LooksSingle(Words floats) {
  const auto extra = [&](size_t i) { return LowBits(floats[i], kBitsBeyondSingle); };
  return MedianOfThree(extra(0), extra(floats.size() / 2), extra(floats.size() - 1)) == 0;
}

DecimalEncoder::DecimalEncoder(std::span<const double> values) : values_(values) {
  std::array<double, kSampleValues> picked;
  std::span<const double> sample = values;
  if (values.size() > kSampleValues) {
    // The uneven stride keeps a periodic column from showing only one phase.
    const size_t stride = values.size() / kSampleValues;
    for (size_t i = 0; i < kSampleValues; ++i) {
      picked[i] = values[i * values.size() / kSampleValues + (i * i * 11 % 32) * stride / 32];
    }
    sample = picked;
  }
  sampled_ = sample.size();
  fit_ = Split(sample, form_);
  is_split_ = sampled_ == values.size();
  if (fit_.misses == 0) return;
  Search(sample, false);
  if ((fit_.misses != 0 || form_.exponent > 2) && LooksSingle(BitsOf(sample))) Search(sample, true);
}

DecimalFit DecimalEncoder::Split(std::span<const double> values, DecimalForm form) {
  return Simd().to_decimals(values, ScaleOf(form), IntegerLimit(form), integers_.items.data(),
                            corrections_.items.data());
}

// Takes the cheapest exponent above zero, if it beats the form in hand.
void DecimalEncoder::Search(std::span<const double> sample, bool single) {
  // Most decimals are this short. Before trying longer ones, one probe tells if there are any.
  constexpr unsigned kCommonExponent = 3;
  const size_t count = sample.size();
  for (DecimalForm form{1, single};
       form.exponent <= kMaxExponent && Cost(form, {}, count) < Cost(form_, fit_, count);
       ++form.exponent) {
    is_split_ = false;
    if (form.exponent == kCommonExponent + 1 && fit_.misses == count &&
        Split(sample, {HighestUsefulExponent(sample, single), single}).misses > count * 3 / 4) {
      return;
    }
    const DecimalFit fit = Split(sample, form);
    if (Cost(form, fit, count) < Cost(form_, fit_, count)) {
      form_ = form;
      fit_ = fit;
      is_split_ = count == values_.size();
    }
  }
}

// A float with no integer of its own borrows the one before, and so leaves the integers smooth.
void DecimalEncoder::BridgeMisses() {
  auto& integers = integers_.items;
  auto& corrections = corrections_.items;
  const Words floats = BitsOf(values_);
  const auto is_missing = [&](size_t i) { return integers[i] == 0 && corrections[i] != 0; };
  size_t lender = 0;
  while (lender < floats.size() && is_missing(lender)) ++lender;
  if (lender == floats.size()) return;
  for (size_t i = 0; i < floats.size(); lender = i++) {
    if (!is_missing(i)) continue;
    const int64_t decimal_bits = WrappingSub(floats[lender], corrections[lender]);
    integers[i] = integers[lender];
    corrections[i] = WrappingSub(floats[i], decimal_bits);
  }
}

void DecimalEncoder::Write(Effort effort, Bytes& out) {
  const DecimalFit fit = is_split_ ? fit_ : Split(values_, form_);
  const Words integers = integers_.first(values_.size());
  const Words corrections = corrections_.first(values_.size());
  if (form_.single) PutTag(kSingleDecimalTag, out);
  if (fit.inexact == 0) {
    if (form_.exponent != 0) PutTag(kDecimalTag + form_.exponent, out);
    return EncodeIntegers(integers, effort, out);
  }
  if (fit.misses != 0) BridgeMisses();
  PutTag(kCorrectedDecimalTag + form_.exponent, out);
  EncodeIntegers(integers, effort, out);
  // Packing alone would let one miss widen every correction.
  if (fit.inexact <= 1 + values_.size() / 128 || (effort == Effort::kFast && fit.misses != 0)) {
    EncodeSparse(corrections, out);
  } else {
    EncodeUnscaled(corrections, effort, out);
  }
}

bool ReadDecimals(WireReader& in, MutableWords floats) {
  const bool single = TakeTag(kSingleDecimalTag, in);
  const unsigned tag = PeekTag(in) < kDecimalTag ? unsigned{kDecimalTag} : in.Fixed<uint8_t>();
  const bool corrected = tag >= kCorrectedDecimalTag;
  const unsigned exponent = tag - (corrected ? kCorrectedDecimalTag : kDecimalTag);
  if (exponent > kMaxExponent || !ReadIntegers(in, floats)) return false;
  Simd().from_decimals(floats, ScaleOf({exponent, single}));
  if (!corrected) return true;
  Scratch<int64_t> corrections;
  if (!ReadIntegers(in, corrections.first(floats.size()))) return false;
  Simd().add(floats, corrections.items.data());
  return true;
}

}  // namespace varve::compression
