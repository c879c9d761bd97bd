#include "engine/chunk/row_group.h"

#include "compression/wire.h"

namespace varve::engine {
namespace {

// Sorted rows differ from the row before in few places, and there by little.
int64_t LabelAbove(const RowGroup& group, size_t row, size_t position) {
  if (row == 0) return 0;
  const std::span<const uint32_t> above = group.LabelsOf(row - 1);
  return position < above.size() ? above[position] : 0;
}

}  // namespace

size_t RowGroup::memory_bytes() const {
  return bounds.capacity() * sizeof(Bounds) + labels.capacity() * sizeof(uint32_t) +
         series.capacity() * sizeof(Entry);
}

void RowGroup::Clear() {
  bounds.resize(1);
  labels.clear();
  series.clear();
}

// Like goes with like, for the sake of the compression that follows.
void RowGroup::Encode(Bytes& out) const {
  for (size_t row = 0; row < row_count(); ++row) {
    PutVarint(LabelsOf(row).size(), out);
    PutVarint(SeriesOf(row).size(), out);
  }
  for (size_t row = 0; row < row_count(); ++row) {
    size_t position = 0;
    for (const uint32_t label : LabelsOf(row)) {
      PutSignedVarint(label - LabelAbove(*this, row, position++), out);
    }
  }
  int64_t last_metric = 0;
  for (const Entry& entry : series) {
    const int64_t metric = int64_t{entry.metric} * 8 + (entry.has_histograms ? 4 : 0) +
                           (entry.holds_buckets ? 2 : 0) + (entry.has_text ? 1 : 0);
    PutSignedVarint(metric - std::exchange(last_metric, metric), out);
  }
  uint64_t last_timeline = 0;
  for (const Entry& entry : series) {
    PutSignedVarint(entry.timeline - std::exchange(last_timeline, entry.timeline), out);
  }
  for (const Entry& entry : series) PutVarint(entry.column_size, out);
}

bool RowGroup::Decode(std::string_view bytes, const Context& context) {
  WireReader reader(bytes);
  size_t label_total = 0;
  size_t series_total = 0;
  for (size_t row = 0; row < context.rows; ++row) {
    const size_t label_count = reader.Count();
    label_total += label_count;
    series_total += reader.Count();
    if (label_count == 0 || label_total + series_total > bytes.size()) return false;
    bounds.push_back({uint32_t(label_total), uint32_t(series_total)});
  }

  labels.reserve(label_total);
  for (size_t row = 0; row < context.rows; ++row) {
    for (size_t position = 0; labels.size() < bounds[row + 1].label; ++position) {
      labels.push_back(uint64_t(LabelAbove(*this, row, position)) + reader.SignedVarint());
      if (labels.back() >= context.label_count) return false;
    }
  }

  series.resize(series_total);
  uint64_t metric = 0;
  for (Entry& entry : series) {
    metric += reader.SignedVarint();
    if (metric / 8 >= context.metric_count) return false;
    entry.metric = metric / 8;
    entry.has_histograms = (metric & 4) != 0;
    entry.holds_buckets = (metric & 2) != 0;
    entry.has_text = (metric & 1) != 0;
    if (entry.holds_buckets && !context.has_buckets) return false;
  }
  uint64_t timeline = 0;
  for (Entry& entry : series) {
    entry.timeline = timeline += reader.SignedVarint();
    if (entry.timeline == 0) return false;  // Readers take that for none.
  }
  uint64_t offset = context.columns_offset;
  for (Entry& entry : series) {
    entry.column_size = reader.Varint();
    entry.column_offset = std::exchange(offset, offset + entry.column_size);
  }
  return reader.done();
}

}  // namespace varve::engine
