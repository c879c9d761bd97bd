#include "server/protocol/line/byte_search.h"

#include <cstddef>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/protocol/line/byte_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace varve::server::line::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <char... kBytes>
struct AnyOf {
  static bool Has(int8_t byte) { return ((byte == kBytes) || ...); }

  template <typename Tag>
  static HWY_INLINE hn::Mask<Tag> In(Tag tag, hn::Vec<Tag> bytes) {
    auto found = hn::FirstN(tag, 0);
    ((found = hn::Or(found, hn::Eq(bytes, hn::Set(tag, kBytes)))), ...);
    return found;
  }
};

// Bytes are signed here, so those beyond ASCII are below a space too.
struct Unusual {
  using Others = AnyOf<'\\', 0x7f>;

  static bool Has(int8_t byte) { return byte < ' ' || Others::Has(byte); }

  template <typename Tag>
  static HWY_INLINE hn::Mask<Tag> In(Tag tag, hn::Vec<Tag> bytes) {
    return hn::Or(hn::Lt(bytes, hn::Set(tag, ' ')), Others::In(tag, bytes));
  }
};

// Narrow vectors answer sooner, so `kMaxLanes` follows the distance to expect.
template <typename Wanted, size_t kMaxLanes>
const char* Find(const char* next, const char* end) {
  const hn::CappedTag<int8_t, kMaxLanes> tag;
  const auto lanes = static_cast<ptrdiff_t>(hn::Lanes(tag));
  for (; end - next >= lanes; next += lanes) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const int8_t*>(next));
    const intptr_t lane = hn::FindFirstTrue(tag, Wanted::In(tag, bytes));
    if (lane >= 0) return next + lane;
  }
  while (next != end && !Wanted::Has(static_cast<int8_t>(*next))) ++next;
  return next;
}

ByteSearch Searches() {
  return {.key_end = Find<AnyOf<' ', '\n'>, 64>,
          .comma = Find<AnyOf<','>, 32>,
          .delimiter = Find<AnyOf<',', '=', ' ', '\n'>, 32>,
          .string_stop = Find<AnyOf<'"', '\\', '\n'>, 32>,
          .unusual = Find<Unusual, 16>,
          .quote_or_hash = Find<AnyOf<'"', '#'>, 64>};
}

}  // namespace varve::server::line::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace varve::server::line {

HWY_EXPORT(Searches);

ByteSearch ByteSearch::Choose() { return HWY_DYNAMIC_DISPATCH(Searches)(); }

}  // namespace varve::server::line
#endif
