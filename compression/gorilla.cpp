#include "compression/gorilla.h"

namespace varve::compression {
namespace {

constexpr unsigned kLeadingFieldBits = 5;
constexpr unsigned kWidthFieldBits = 6;
constexpr unsigned kMaxLeadingZeros = (1U << kLeadingFieldBits) - 1;

// The bits of an XOR that are stored.
struct Window {
  unsigned trailing() const { return 64 - leading - width; }

  unsigned leading = 0;
  unsigned width = 64;
};

}  // namespace

void EncodeGorilla(Words floats, Bytes& out) {
  PutTag(kGorillaTag, out);
  BitWriter writer(out, kMaxStreamBytes);
  writer.PutWide(floats[0], 64);
  Window window;
  for (size_t i = 1; i < floats.size(); ++i) {
    const uint64_t change = floats[i] ^ floats[i - 1];
    if (change == 0) {
      writer.Put(0, 1);
      continue;
    }
    const unsigned leading = std::min<unsigned>(std::countl_zero(change), kMaxLeadingZeros);
    const Window tight{leading, 64 - leading - std::countr_zero(change)};
    const bool fits = tight.leading >= window.leading && tight.trailing() >= window.trailing();
    if (fits && window.width <= tight.width + kLeadingFieldBits + kWidthFieldBits) {
      writer.Put(0b01, 2);
    } else {
      window = tight;
      writer.Put(0b11, 2);
      writer.Put(window.leading, kLeadingFieldBits);
      writer.Put(window.width - 1, kWidthFieldBits);
    }
    writer.PutWide(change >> window.trailing(), window.width);
  }
  writer.Finish();
}

bool ReadGorilla(WireReader& in, MutableWords floats) {
  BitReader reader(in);
  uint64_t value = reader.GetWide(64);
  floats[0] = static_cast<int64_t>(value);
  Window window;
  for (int64_t& next : floats.subspan(1)) {
    if (reader.Get(1) != 0) {
      if (reader.Get(1) != 0) {
        window.leading = reader.Get(kLeadingFieldBits);
        window.width = reader.Get(kWidthFieldBits) + 1;
        if (window.leading + window.width > 64) return false;
      }
      value ^= reader.GetWide(window.width) << window.trailing();
    }
    next = static_cast<int64_t>(value);
  }
  return reader.Finish(in);
}

}  // namespace varve::compression
