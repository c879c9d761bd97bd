#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "compression/buffer.h"
#include "engine/base/hash.h"
#include "engine/base/status.h"
#include "engine/write_batch.h"
#include "server/protocol/line/source.h"

namespace varve::server::line {

// A field as some line spelled it: "name=" for the first, and ",name=" for the others.
struct SpelledField {
  std::string_view spelling;
  engine::ValueType type;
};

// A field to expect, prepared so that two comparisons settle most spellings.
class ExpectedField {
 public:
  ExpectedField(SpelledField field, Source source);

  engine::ValueType type() const { return type_; }
  size_t size() const { return size_; }

  // Always false within a word of the source's end.
  bool IsAt(Source source, const char* at) const {
    if (source.From(at).size() < tail_offset_ + 8) return false;
    const uint64_t difference =
        (LoadFixed<uint64_t>(at) ^ head_) | (LoadFixed<uint64_t>(at + tail_offset_) ^ tail_);
    if ((difference & mask_) != 0) return false;
    for (size_t offset = 8; offset < tail_offset_; offset += 8) {
      if (LoadFixed<uint64_t>(at + offset) != LoadFixed<uint64_t>(spelling_ + offset)) return false;
    }
    return true;
  }

 private:
  const char* spelling_;
  uint32_t size_;
  engine::ValueType type_;
  size_t tail_offset_;
  uint64_t head_;  // The first eight bytes.
  uint64_t tail_;  // The last eight, which may overlap the first.
  uint64_t mask_;  // The bytes of a word that a short spelling fills.
};

// The layouts of one body, numbered as in its batch, and which of them a line is likely to have.
class Layouts {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  Layouts(Source source, std::vector<engine::WriteBatch::Layout>& decoded)
      : source_(source), decoded_(decoded) {
    latest_.fill(kNone);
  }

  // The layout of the last line with this line's measurement. Measurements may share one.
  uint32_t& LatestFor(const char* line) {
    const auto size = static_cast<size_t>(source_.FindDelimiter(line) - line);
    const uint64_t head = source_.PeekWord(line);
    const uint64_t sample =
        size < 8 ? head << (56 - 8 * size) << 8 : head * 31 + LoadFixed<uint64_t>(line + size - 8);
    return latest_[(sample ^ sample >> 32) * 0x9e3779b97f4a7c15 >> 56];
  }

  // The other layout that last came after `layout` in its measurement.
  uint32_t& SuccessorOf(uint32_t layout) { return entries_[layout].successor; }

  std::span<const ExpectedField> FieldsOf(uint32_t layout) const {
    return {expected_.data() + entries_[layout].first_field, entries_[layout].field_count};
  }

  // The layout of `fields`, which lie in the line at `line`. Fails for a bad name.
  Result<uint32_t> FindOrAdd(const char* line, std::span<const SpelledField> fields);

 private:
  struct Entry {
    uint32_t first_field;
    uint32_t field_count;
    uint32_t successor;
  };

  Status Add(const char* line, std::span<const SpelledField> fields);

  Source source_;
  std::vector<engine::WriteBatch::Layout>& decoded_;
  std::array<uint32_t, 256> latest_;
  Buffer<Entry> entries_;
  Buffer<ExpectedField> expected_;
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> by_spelling_;
  Bytes scratch_;
};

}  // namespace varve::server::line
