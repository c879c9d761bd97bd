#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compression/buffer.h"
#include "engine/base/hash.h"
#include "engine/base/status.h"
#include "engine/write_batch.h"
#include "server/protocol/line/source.h"
#include "server/protocol/line/spelling.h"

namespace varve::server::line {

// The layouts of one body, numbered as in its batch, and which of them a line is likely to have.
// A layout lists its fields by name and each name once, so the order in which a sender writes them
// makes no difference to the engine.
class Layouts {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Field {
    uint32_t name;
    uint32_t column;  // Its place in the layout.
    engine::ValueType type;
  };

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

  // In the order in which they were last written.
  std::span<const Field> FieldsOf(uint32_t layout) const {
    return {fields_.data() + entries_[layout].first_field, entries_[layout].field_count};
  }

  // By a field's `name`: how it is written, with its equals sign.
  const Spelling* spellings() const { return spellings_.data(); }

  // Of the names and layouts, here and in the batch.
  size_t memory_bytes() const { return memory_bytes_; }

  // A line whose layout is not known is told field by field. Finishing it is optional.
  void StartLine(const char* line);
  // `spelled` lies in the line, before an equals sign. Fails for a bad name.
  Status AddField(std::string_view spelled, engine::ValueType type, engine::Word word);
  // Appends the line's words in the order of its layout, and returns that.
  uint32_t FinishLine(Buffer<engine::Word>& words);

 private:
  struct Name {
    std::string text;
    Fingerprint fingerprint;
    // The rest is about the last line that was told with this name.
    uint64_t line = 0;
    engine::Word word = 0;
    engine::ValueType type{};
    uint32_t column = 0;
  };

  struct Entry {
    uint32_t first_field;
    uint32_t field_count;
    uint32_t successor;
  };

  Status AddName(std::string_view spelled);
  void AddLayout();

  Source source_;
  std::vector<engine::WriteBatch::Layout>& decoded_;
  std::array<uint32_t, 256> latest_;

  std::vector<Name> names_;
  std::vector<Spelling> spellings_;
  absl::flat_hash_map<absl::string_view, uint32_t> names_by_spelling_;

  Buffer<Entry> entries_;
  Buffer<Field> fields_;
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> layouts_by_content_;

  size_t memory_bytes_ = 0;

  // The line being told.
  const char* line_start_ = nullptr;
  uint64_t line_ = 0;
  Buffer<uint32_t> line_names_;
  Bytes scratch_;
};

}  // namespace varve::server::line
