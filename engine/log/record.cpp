#include "engine/log/record.h"

#include <algorithm>

#include "compression/histogram_codec.h"
#include "engine/base/blocks.h"
#include "engine/head/row_table.h"

namespace varve::engine {
namespace {

using compression::kMaxBlockValues;

// Each block comes after its size, in two bytes.
template <auto Encode>
void PackColumn(std::span<const int64_t> values, Bytes& out) {
  ForEachBlock(values.size(), [&](size_t first, size_t count) {
    PutFixed(uint16_t{0}, out);
    const size_t start = out.size();
    Encode(values.subspan(first, count), compression::Effort::kFast, out);
    const auto size = static_cast<uint16_t>(out.size() - start);
    std::memcpy(out.data() + start - sizeof size, &size, sizeof size);
  });
}

template <auto Decode>
bool UnpackColumn(WireReader& reader, size_t size, Buffer<int64_t>& out) {
  out.clear();
  while (out.size() < size) {
    const size_t count = std::min(size - out.size(), kMaxBlockValues);
    if (!Decode(reader.Take(reader.Fixed<uint16_t>()), {out.Extend(count), count})) return false;
  }
  return true;
}

bool IsValue(ValueType type, Word word, std::string_view text_pool) {
  const auto bits = static_cast<uint64_t>(word);
  if (!IsPooled(type)) return type != ValueType::kBoolean || bits <= 1;
  if ((bits & UINT32_MAX) + (bits >> 32) > text_pool.size()) return false;
  thread_local compression::HistogramUnpacker unpacker;
  return type == ValueType::kString || unpacker.Read(TextOf(word, text_pool));
}

void StartItem(RecordItem kind, uint64_t number, Bytes& out) {
  PutFixed(kind, out);
  PutVarint(number, out);
}

}  // namespace

void PackPoints(const Entries& entries, Bytes& out) {
  StartItem(kPointsItem, entries.size(), out);
  PackColumn<compression::EncodeIntegers>(entries.rows, out);
  PackColumn<compression::EncodeIntegers>(entries.shapes, out);
  PackColumn<compression::EncodeTimestamps>(entries.times, out);
  PackColumn<compression::EncodeIntegers>(entries.words, out);
  out.Append(entries.text_pool);
}

void DefinitionWriter::Define(const TableView& table, const Entries& entries, Bytes& out) {
  defined_[kLabelItem].resize(table.labels.size());
  defined_[kMetricItem].resize(table.metrics.size());
  defined_[kShapeItem].resize(table.shapes.size());
  defined_[kRowItem].resize(table.row_count());
  for (size_t i = 0; i < entries.size(); ++i) {
    if (IsNew(kShapeItem, entries.shapes[i])) DefineShape(table, entries.shapes[i], out);
    if (IsNew(kRowItem, entries.rows[i])) DefineRow(table, entries.rows[i], out);
  }
}

inline bool DefinitionWriter::IsNew(RecordItem kind, uint32_t number) {
  if (defined_[kind][number]) return false;
  defined_[kind][number] = true;
  return true;
}

void DefinitionWriter::DefineLabel(const TableView& table, uint32_t label, Bytes& out) {
  StartItem(kLabelItem, label, out);
  PutText(table.labels[label].name, out);
  PutText(table.labels[label].value, out);
}

void DefinitionWriter::DefineMetric(const TableView& table, uint32_t metric, Bytes& out) {
  const StoredMetric& stored = table.metrics[metric];
  if (IsNew(kLabelItem, stored.measurement_label)) {
    DefineLabel(table, stored.measurement_label, out);
  }
  StartItem(kMetricItem, metric, out);
  PutVarint(stored.measurement_label, out);
  PutText(stored.written_field(), out);
}

void DefinitionWriter::DefineShape(const TableView& table, uint32_t shape, Bytes& out) {
  const std::span<const Column> columns = table.shapes[shape].columns;
  for (const Column& column : columns) {
    if (column.metric != Column::kOverridden && IsNew(kMetricItem, column.metric)) {
      DefineMetric(table, column.metric, out);
    }
  }
  StartItem(kShapeItem, shape, out);
  PutVarint(columns.size(), out);
  for (const Column& column : columns) {
    PutVarint(column.metric, out);
    PutFixed(column.type, out);
  }
}

void DefinitionWriter::DefineRow(const TableView& table, uint32_t row, Bytes& out) {
  const std::span<const uint32_t> labels = table.LabelsOf(row);
  for (const uint32_t label : labels) {
    if (IsNew(kLabelItem, label)) DefineLabel(table, label, out);
  }
  StartItem(kRowItem, row, out);
  PutVarint(labels.size(), out);
  for (const uint32_t label : labels) PutVarint(label, out);
}

const Entries* RecordReader::Read(std::string_view payload) {
  WireReader reader(payload);
  for (auto kind = reader.Fixed<RecordItem>(); kind != kPointsItem;
       kind = reader.Fixed<RecordItem>()) {
    if (!ReadDefinition(kind, reader) || !reader.ok()) return nullptr;
  }
  return ReadPoints(reader) ? &entries_ : nullptr;
}

bool RecordReader::ReadDefinition(RecordItem kind, WireReader& reader) {
  const uint64_t logged = reader.Varint();
  const auto name_of = [this](uint32_t label) { return table_.arrays().labels[label].name; };
  uint32_t number = 0;
  switch (kind) {
    case kLabelItem:
      number = table_.InternLabel(Label{reader.Text(), reader.Text()});
      break;
    case kMetricItem:
      if (!Translate(kLabelItem, reader.Varint(), number)) return false;
      if (name_of(number) != kMeasurementLabel) return false;
      number = table_.InternMetric(number, reader.Text());
      break;
    case kShapeItem:
      columns_.resize(reader.Count());
      for (Column& column : columns_) {
        column = {static_cast<uint32_t>(reader.Varint()), reader.Fixed<ValueType>()};
        if (static_cast<size_t>(column.type) >= kValueTypeCount) return false;
        if (column.metric == Column::kOverridden) continue;
        if (!Translate(kMetricItem, column.metric, column.metric)) return false;
      }
      number = table_.InternShape(columns_);
      break;
    case kRowItem:
      labels_.resize(reader.Count());
      for (uint32_t& label : labels_) {
        if (!Translate(kLabelItem, reader.Varint(), label)) return false;
      }
      if (labels_.empty() || name_of(labels_[0]) != kMeasurementLabel ||
          std::ranges::adjacent_find(labels_, std::greater_equal(), name_of) != labels_.end()) {
        return false;
      }
      number = table_.InternRow(labels_);
      break;
    default:
      return false;
  }
  numbers_[kind][logged] = number;
  return true;
}

bool RecordReader::ReadPoints(WireReader& reader) {
  const size_t count = reader.Varint();
  if (!UnpackColumn<compression::DecodeIntegers>(reader, count, entries_.rows) ||
      !UnpackColumn<compression::DecodeIntegers>(reader, count, entries_.shapes) ||
      !UnpackColumn<compression::DecodeTimestamps>(reader, count, entries_.times)) {
    return false;
  }
  size_t word_count = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!Translate(kRowItem, entries_.rows[i], entries_.rows[i]) ||
        !Translate(kShapeItem, entries_.shapes[i], entries_.shapes[i])) {
      return false;
    }
    word_count += table_.arrays().shapes[entries_.shapes[i]].columns.size();
  }
  if (!UnpackColumn<compression::DecodeIntegers>(reader, word_count, words_)) return false;
  entries_.words = words_;
  entries_.text_pool = reader.rest();
  return reader.ok() && PointsAreSound();
}

// What a head takes on trust.
bool RecordReader::PointsAreSound() const {
  const auto& table = table_.arrays();
  const Word* word = entries_.words.data();
  for (size_t i = 0; i < entries_.size(); ++i) {
    const uint32_t measurement = table.LabelsOf(entries_.rows[i])[0];
    const std::span<const Column> columns = table.shapes[entries_.shapes[i]].columns;
    bool has_series = columns.empty();
    for (const Column& column : columns) {
      if (!IsValue(column.type, *word++, entries_.text_pool)) return false;
      if (column.metric == Column::kOverridden) continue;
      if (table.metrics[column.metric].measurement_label != measurement) return false;
      has_series = true;
    }
    if (!has_series) return false;
  }
  return true;
}

template <typename Number>
bool RecordReader::Translate(RecordItem kind, uint64_t logged, Number& number) const {
  const auto found = numbers_[kind].find(logged);
  if (found == numbers_[kind].end()) return false;
  number = found->second;
  return true;
}

}  // namespace varve::engine
