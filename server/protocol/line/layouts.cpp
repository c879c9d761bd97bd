#include "server/protocol/line/layouts.h"

#include <algorithm>
#include <utility>

#include "server/protocol/line/names.h"

namespace varve::server::line {
namespace {

// An entry of a hash table, with its share of the empty slots.
constexpr size_t kSlotBytes = 48;

}  // namespace

void Layouts::StartLine(const char* line) {
  line_start_ = line;
  ++line_;
  line_names_.clear();
}

Status Layouts::AddField(std::string_view spelled, engine::ValueType type, engine::Word word) {
  const auto known = names_by_spelling_.find({spelled.data(), spelled.size()});
  const uint32_t number = known != names_by_spelling_.end() ? known->second : names_.size();
  if (number == names_.size()) VARVE_TRY(AddName(spelled));
  Name& name = names_[number];
  if (std::exchange(name.line, line_) != line_) line_names_.push_back(number);
  name.type = type;
  name.word = word;
  return {};
}

Status Layouts::AddName(std::string_view spelled) {
  std::string_view text = spelled;
  VARVE_TRY(NameReader(line_start_, spelled, scratch_).Read("field name", kNameEscapes, text));
  names_by_spelling_[{spelled.data(), spelled.size()}] = names_.size();
  names_.push_back({.text = std::string(text), .fingerprint = FingerprintOf(text)});
  spellings_.emplace_back(std::string_view(spelled.data(), spelled.size() + 1), source_);
  memory_bytes_ += sizeof(Name) + sizeof(Spelling) + kSlotBytes + text.size();
  return {};
}

uint32_t Layouts::FinishLine(Buffer<engine::Word>& words) {
  // A name counts once more for each step of its type, so the sum tells the types too.
  Fingerprint content;
  for (const uint32_t number : line_names_) {
    const Name& name = names_[number];
    const uint64_t times = static_cast<uint64_t>(name.type) + 1;
    content += {name.fingerprint.low * times, name.fingerprint.high * times};
  }
  const auto [found, is_new] = layouts_by_content_.try_emplace(content, entries_.size());
  if (is_new) AddLayout();
  const uint32_t layout = found->second;

  for (const Field& field : FieldsOf(layout)) names_[field.name].column = field.column;
  Field* field = &fields_[entries_[layout].first_field];
  engine::Word* const columns = words.Extend(line_names_.size());
  for (const uint32_t number : line_names_) {
    const Name& name = names_[number];
    *field++ = {number, name.column, name.type};
    columns[name.column] = name.word;
  }
  return layout;
}

void Layouts::AddLayout() {
  const auto first = static_cast<uint32_t>(fields_.size());
  const auto count = static_cast<uint32_t>(line_names_.size());
  entries_.push_back({.first_field = first, .field_count = count, .successor = kNone});
  for (const uint32_t number : line_names_) fields_.push_back({number, 0, names_[number].type});

  const std::span<Field> fields(&fields_[first], count);
  std::ranges::sort(fields, {},
                    [&](const Field& field) { return std::string_view(names_[field.name].text); });
  engine::WriteBatch::Layout& layout = decoded_.emplace_back();
  layout.reserve(count);
  for (Field& field : fields) {
    field.column = layout.size();
    layout.push_back({names_[field.name].text, field.type});
    memory_bytes_ += sizeof field + sizeof layout.back() + layout.back().name.size();
  }
  memory_bytes_ += sizeof(Entry) + sizeof(engine::WriteBatch::Layout) + kSlotBytes;
}

}  // namespace varve::server::line
