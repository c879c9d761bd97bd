#include "server/protocol/line/layouts.h"

#include <utility>

#include "server/protocol/line/names.h"

namespace varve::server::line {

ExpectedField::ExpectedField(SpelledField field, Source source)
    : spelling_(field.spelling.data()),
      size_(field.spelling.size()),
      type_(field.type),
      tail_offset_(size_ > 8 ? size_ - 8 : 0),
      head_(source.PeekWord(spelling_)),
      tail_(source.PeekWord(spelling_ + tail_offset_)),
      mask_(size_ < 8 ? (uint64_t{1} << 8 * size_) - 1 : UINT64_MAX) {}

Result<uint32_t> Layouts::FindOrAdd(const char* line, std::span<const SpelledField> fields) {
  scratch_.clear();
  for (const auto& [spelling, type] : fields) {
    scratch_.Append(spelling);
    scratch_.push_back(static_cast<char>(type));
  }
  const Fingerprint fingerprint = FingerprintOf(scratch_.view());
  if (const auto known = by_spelling_.find(fingerprint); known != by_spelling_.end()) {
    return known->second;
  }
  VARVE_TRY(Add(line, fields));
  return by_spelling_[fingerprint] = entries_.size() - 1;
}

Status Layouts::Add(const char* line, std::span<const SpelledField> fields) {
  const std::string_view last = fields.back().spelling;
  NameReader names(line, {fields.front().spelling.data(), last.data() + last.size()}, scratch_);
  engine::WriteBatch::Layout layout;
  layout.reserve(fields.size());
  for (const auto& [spelling, type] : fields) {
    std::string_view name = spelling.substr(layout.empty() ? 0 : 1);
    name.remove_suffix(1);
    VARVE_TRY(names.Read("field name", kNameEscapes, name));
    layout.push_back({std::string(name), type});
  }
  decoded_.push_back(std::move(layout));
  entries_.push_back({.first_field = static_cast<uint32_t>(expected_.size()),
                      .field_count = static_cast<uint32_t>(fields.size()),
                      .successor = kNone});
  for (const SpelledField& field : fields) expected_.push_back({field, source_});
  return {};
}

}  // namespace varve::server::line
