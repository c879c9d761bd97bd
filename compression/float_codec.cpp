// Chooses among the float codecs.

#include <cassert>

#include "compression/block.h"
#include "compression/decimal_codec.h"
#include "compression/float_dictionary.h"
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

// Marks, beside the count of dropped zero bits, that each integer's lowest bit is the sign.
constexpr unsigned kSignsFolded = 64;

// Treats the floats' own bits as integers, which suits those of full or single precision.
void EncodeFloatBits(Words floats, Effort effort, Bytes& out) {
  const uint64_t any_bits = Simd().any_bits(floats);
  const bool has_signs = any_bits >> 63 != 0;
  const unsigned zeros = std::countr_zero(any_bits | uint64_t{1} << 62);
  PutTag(kFloatBitsTag, out);
  PutFixed<uint8_t>(zeros + (has_signs ? kSignsFolded : 0), out);
  if (!has_signs && zeros == 0) return EncodeUnscaled(floats, effort, out);
  Scratch<int64_t> folded;
  Simd().fold_floats(floats, has_signs ? zeros : zeros + 1, folded.items.data());
  EncodeUnscaled(folded.first(floats.size()), effort, out);
}

bool ReadFloatBits(WireReader& in, MutableWords floats) {
  const unsigned form = in.Fixed<uint8_t>();
  const unsigned zeros = form % kSignsFolded;
  if (form >= 2 * kSignsFolded || !ReadIntegers(in, floats)) return false;
  if (form >= kSignsFolded) {
    Simd().unfold_floats(floats, zeros);
  } else if (zeros != 0) {
    Simd().scale(floats, static_cast<int64_t>(uint64_t{1} << zeros), 0);
  }
  return true;
}

void EncodeRawFloats(Words floats, Bytes& out) {
  PutTag(kFloatBitsTag, out);
  PutFixed<uint8_t>(0, out);
  EncodeRaw(floats, out);
}

// How many values equal the one before, judged by a sample.
size_t RepeatPercent(Words floats) {
  size_t repeats = 0;
  size_t sampled = 1;
  for (size_t i = 1; i < floats.size(); i += floats.size() / 32 | 1, ++sampled) {
    repeats += floats[i] == floats[i - 1];
  }
  return repeats * 100 / sampled;
}

// Goes by the samples alone, and encodes once.
void EncodeLikeliest(Words floats, DecimalEncoder& decimals, Effort effort, Bytes& out) {
  if (decimals.miss_percent() <= 50) return decimals.Write(effort, out);
  if (RepeatPercent(floats) >= 50 && Simd().range(floats).length() != 0) {
    return EncodeGorilla(floats, out);
  }
  if (LooksIncompressible(floats)) return EncodeRawFloats(floats, out);
  EncodeFloatBits(floats, effort, out);
}

void EncodeDictionary(const FloatDictionary& dictionary, Bytes& out) {
  PutTag(kDictionaryTag, out);
  PutFixed<uint8_t>(dictionary.entries().size() - 1, out);
  DecimalEncoder decimals(dictionary.entries());
  EncodeLikeliest(BitsOf(dictionary.entries()), decimals, Effort::kBest, out);
  EncodeUnscaled(dictionary.ranks(), Effort::kBest, out);
}

constexpr size_t kShortBlockValues = 16;

// Gorilla wins by its short header, by its one-bit repeats, or where a stray such as a staleness
// marker keeps EncodeFloatBits from dropping the zeros of float32 values.
bool MaySuitGorilla(Words floats) {
  return floats.size() <= kShortBlockValues || RepeatPercent(floats) >= 10 ||
         (LooksSingle(floats) && LowBits(Simd().any_bits(floats), kBitsBeyondSingle) != 0);
}

// Tries each codec that stands a chance.
void EncodeSmallest(Words floats, DecimalEncoder& decimals, Bytes& out) {
  // Exact decimals are ranks of a kind already.
  FloatDictionary dictionary;
  const bool has_dictionary =
      floats.size() > kShortBlockValues && !decimals.looks_exact() && dictionary.Build(floats);
  Contest contest(out);
  if (decimals.miss_percent() <= 75) contest.Offer([&] { decimals.Write(Effort::kBest, out); });
  if (has_dictionary) contest.Offer([&] { EncodeDictionary(dictionary, out); });
  if (decimals.miss_percent() <= 10) return;
  if (!has_dictionary || dictionary.entries().size() == 1) {
    contest.Offer([&] { EncodeFloatBits(floats, Effort::kBest, out); });
  }
  if (MaySuitGorilla(floats)) contest.Offer([&] { EncodeGorilla(floats, out); });
}

// Reads any block but a dictionary.
bool ReadFloats(WireReader& in, MutableWords floats) {
  if (TakeTag(kFloatBitsTag, in)) return ReadFloatBits(in, floats);
  if (TakeTag(kGorillaTag, in)) return ReadGorilla(in, floats);
  return ReadDecimals(in, floats);
}

bool ReadDictionary(WireReader& in, MutableWords floats) {
  std::array<int64_t, FloatDictionary::kMaxEntries> entries;
  const size_t size = size_t{in.Fixed<uint8_t>()} + 1;
  if (!ReadFloats(in, {entries.data(), size}) || !ReadIntegers(in, floats)) return false;
  const Range ranks = Simd().range(floats);
  if (ranks.min < 0 || static_cast<size_t>(ranks.max) >= size) return false;
  for (int64_t& word : floats) word = entries[word];
  return true;
}

}  // namespace

void EncodeFloats(std::span<const double> values, Effort effort, Bytes& out) {
  assert(IsBlockSize(values.size()));
  constexpr size_t kRawHeaderBytes = 3;
  const Words floats = BitsOf(values);
  const size_t start = out.size();
  DecimalEncoder decimals(values);
  if (effort == Effort::kFast) {
    EncodeLikeliest(floats, decimals, effort, out);
  } else {
    EncodeSmallest(floats, decimals, out);
  }
  // A sample can mislead.
  if (out.size() - start > kRawHeaderBytes + floats.size_bytes()) {
    out.resize(start);
    EncodeRawFloats(floats, out);
  }
}

bool DecodeFloats(std::string_view block, std::span<double> out) {
  if (!IsBlockSize(out.size())) return false;
  WireReader in(block);
  const MutableWords floats = MutableBitsOf(out);
  return (TakeTag(kDictionaryTag, in) ? ReadDictionary(in, floats) : ReadFloats(in, floats)) &&
         in.done();
}

}  // namespace varve::compression
