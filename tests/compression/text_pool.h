#pragma once

#include <span>
#include <string>
#include <vector>

#include "compression/block.h"

namespace varve::compression {

// Texts as the block codecs take them.
struct TextPool {
  explicit TextPool(std::span<const std::string> texts) {
    for (const std::string& text : texts) {
      refs.push_back({static_cast<uint32_t>(bytes.size()), static_cast<uint32_t>(text.size())});
      bytes += text;
    }
  }

  std::vector<TextRef> refs;
  std::string bytes;
};

}  // namespace varve::compression
