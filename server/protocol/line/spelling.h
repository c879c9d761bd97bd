#pragma once

#include <cstdint>
#include <string_view>

#include "compression/wire.h"
#include "server/protocol/line/source.h"

namespace varve::server::line {

// A piece of a source, prepared so that two comparisons mostly tell whether it comes again.
class Spelling {
 public:
  Spelling(std::string_view text, Source source)
      : text_(text),
        tail_offset_(text.size() > 8 ? text.size() - 8 : 0),
        head_(source.PeekWord(text.data())),
        tail_(source.PeekWord(text.data() + tail_offset_)),
        mask_(text.size() < 8 ? (uint64_t{1} << 8 * text.size()) - 1 : UINT64_MAX) {}

  size_t size() const { return text_.size(); }

  // Always false within a word of the source's end.
  bool IsAt(Source source, const char* at) const {
    if (source.From(at).size() < tail_offset_ + 8) return false;
    const uint64_t difference =
        (LoadFixed<uint64_t>(at) ^ head_) | (LoadFixed<uint64_t>(at + tail_offset_) ^ tail_);
    if ((difference & mask_) != 0) return false;
    for (size_t offset = 8; offset < tail_offset_; offset += 8) {
      if (LoadFixed<uint64_t>(at + offset) != LoadFixed<uint64_t>(&text_[offset])) return false;
    }
    return true;
  }

 private:
  std::string_view text_;
  size_t tail_offset_;
  uint64_t head_;  // The first eight bytes.
  uint64_t tail_;  // The last eight, which may overlap the first.
  uint64_t mask_;  // The bytes of a word that a short text fills.
};

}  // namespace varve::server::line
