// Chooses among the float codecs.

#include <cassert>

#include "compression/block.h"
#include "compression/decimal_codec.h"
#include "compression/gorilla.h"
#include "compression/integer_codec.h"

namespace varve::compression {
namespace {

// Keeps at the end of `out` the shortest of the encodings that it is offered.
class Contest {
 public:
  explicit Contest(Bytes& out) : out_(out), start_(out.size()) {}

  size_t best_bytes() const { return out_.size() - start_; }

  template <typename Encode>
  void Offer(const Encode& encode) {
    const size_t held = best_bytes();
    encode();
    const size_t offered = best_bytes() - held;
    if (held == 0 || offered == 0) return;
    char* block = out_.data() + start_;
    if (offered < held) std::memcpy(block, block + held, offered);
    out_.resize(start_ + std::min(held, offered));
  }

 private:
  Bytes& out_;
  size_t start_;
};

// Treats the floats' own bits as integers, which suits those of full or single precision.
void EncodeFloatBits(Words floats, Effort effort, Bytes& out) {
  Scratch<int64_t> folded;
  PutTag(kFloatBitsTag, out);
  PutFixed<uint8_t>(Simd().fold_floats(floats, folded.items.data()), out);
  EncodeIntegers(folded.first(floats.size()), effort, out);
}

bool ReadFloatBits(WireReader& in, MutableWords floats) {
  const unsigned zeros = in.Fixed<uint8_t>();
  if (zeros >= 64 || !ReadIntegers(in, floats)) return false;
  Simd().unfold_floats(floats, zeros);
  return true;
}

// Gorilla wins only by its short header or its one-bit repeats.
bool MaySuitGorilla(Words floats) {
  constexpr size_t kShortBlockValues = 16;
  if (floats.size() <= kShortBlockValues) return true;
  size_t repeats = 0;
  for (size_t i = 1; i < floats.size(); ++i) repeats += floats[i] == floats[i - 1];
  return repeats >= floats.size() / 16;
}

bool ReadFloats(WireReader& in, MutableWords floats) {
  if (PeekTag(in) < kFloatBitsTag) return ReadDecimals(in, floats);
  switch (in.Fixed<uint8_t>()) {
    case kFloatBitsTag:
      return ReadFloatBits(in, floats);
    case kGorillaTag:
      return ReadGorilla(in, floats);
    default:
      return false;
  }
}

}  // namespace

void EncodeFloats(std::span<const double> values, Effort effort, Bytes& out) {
  assert(IsBlockSize(values.size()));
  const Words floats(reinterpret_cast<const int64_t*>(values.data()), values.size());
  const DecimalGuess guess = GuessDecimals(values);
  const auto encode_decimals = [&] { EncodeDecimals(values, guess.exponent, effort, out); };
  const auto encode_bits = [&] { EncodeFloatBits(floats, effort, out); };
  if (effort == Effort::kFast) return guess.miss_percent <= 50 ? encode_decimals() : encode_bits();

  Contest contest(out);
  if (guess.miss_percent <= 75) contest.Offer(encode_decimals);
  if (guess.miss_percent > 10) {
    contest.Offer(encode_bits);
    if (MaySuitGorilla(floats)) contest.Offer([&] { EncodeGorilla(floats, out); });
  }
}

bool DecodeFloats(std::string_view block, std::span<double> out) {
  WireReader in(block);
  return IsBlockSize(out.size()) &&
         ReadFloats(in, {reinterpret_cast<int64_t*>(out.data()), out.size()}) && in.done();
}

}  // namespace varve::compression
