#include "compression/block.h"
#include "compression/entropy_coder.h"
#include "compression/integer_codec.h"

namespace varve::compression {
namespace {

// What precedes the residuals of a differenced column.
struct Prelude {
  size_t order;
  std::array<int64_t, kMaxOrder> heads;  // The first value, and the first difference.
  int64_t base;                          // To be added to every residual.
};

Prelude ReadPrelude(WireReader& in, size_t order) {
  Prelude prelude{.order = order};
  for (size_t i = 0; i < order; ++i) prelude.heads[i] = in.SignedVarint();
  prelude.base = in.SignedVarint();
  return prelude;
}

// Turns the residuals, which follow `order` free places in `values`, into the column.
void Integrate(const Prelude& prelude, MutableWords values) {
  for (size_t level = prelude.order; level-- > 0;) {
    values[level] = prelude.heads[level];
    Simd().accumulate(values.subspan(level + 1), prelude.heads[level]);
  }
}

bool ApplyPatches(WireReader& in, MutableWords residuals) {
  size_t next = 0;
  for (size_t count = in.Count(); count > 0; --count, ++next) {
    const uint64_t gap = in.Varint();
    if (gap >= residuals.size() - next) return false;
    next += gap;
    residuals[next] = WrappingAdd(residuals[next], in.SignedVarint());
  }
  return in.ok();
}

bool ReadPacked(WireReader& in, unsigned tag, bool patched, MutableWords out) {
  const size_t order = tag / (kMaxPackedWidth + 1);
  const unsigned width = tag % (kMaxPackedWidth + 1);
  if (order > kMaxOrder || order >= out.size()) return false;
  const Prelude prelude = ReadPrelude(in, order);
  if (width == 0 && order == 1 && !patched) {
    Simd().fill_line(out, prelude.heads[0], prelude.base);
    return in.ok();
  }
  const MutableWords residuals = out.subspan(order);
  if (!Simd().unpack(in, prelude.base, width, residuals)) return false;
  if (patched && !ApplyPatches(in, residuals)) return false;
  Integrate(prelude, out);
  return in.ok();
}

bool ReadEntropy(WireReader& in, size_t order, MutableWords out) {
  if (order >= out.size()) return false;
  const Prelude prelude = ReadPrelude(in, order);
  if (!ReadEntropyCoded(in, prelude.base, out.subspan(order))) return false;
  Integrate(prelude, out);
  return true;
}

bool ReadUnscaled(WireReader& in, MutableWords out) {
  const unsigned tag = in.Fixed<uint8_t>();
  if (tag < kEntropyTag) return ReadPacked(in, tag, false, out);
  if (tag < kRawTag) return ReadEntropy(in, tag - kEntropyTag, out);
  if (tag == kPatchedTag) return ReadPacked(in, in.Fixed<uint8_t>(), true, out);
  if (tag == kRawTag) {
    std::ranges::copy(in.Take(out.size_bytes()), reinterpret_cast<char*>(out.data()));
    return in.ok();
  }
  if (tag < kSmallConstantTag || tag >= kDecimalTag) return false;
  Simd().fill_line(out, tag - kSmallConstantTag, 0);
  return true;
}

}  // namespace

bool ReadIntegers(WireReader& in, MutableWords out) {
  if (!TakeTag(kScaledTag, in)) return ReadUnscaled(in, out);
  const int64_t offset = in.SignedVarint();
  const auto factor = static_cast<int64_t>(in.Varint());
  if (!ReadUnscaled(in, out)) return false;
  Simd().scale(out, factor, offset);
  return true;
}

bool DecodeIntegers(std::string_view block, std::span<int64_t> out) {
  WireReader in(block);
  return IsBlockSize(out.size()) && ReadIntegers(in, out) && in.done();
}

bool DecodeIntegersAsFloats(std::string_view block, std::span<double> out) {
  const MutableWords words = MutableBitsOf(out);
  if (!DecodeIntegers(block, words)) return false;
  Simd().from_decimals(words, {});
  return true;
}

bool DecodeBooleans(std::string_view block, std::span<int64_t> out) {
  return DecodeIntegers(block, out) && Simd().any_bits(out) <= 1;
}

}  // namespace varve::compression
