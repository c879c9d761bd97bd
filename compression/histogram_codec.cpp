#include "compression/histogram_codec.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "compression/wire.h"

namespace varve::compression {
namespace {

void PutLayout(const HistogramLayout& layout, Bytes& out) {
  PutFixed<uint8_t>(static_cast<uint8_t>(layout.hint) << 1 | (layout.has_floats ? 1 : 0), out);
  PutSignedVarint(layout.schema, out);
  PutFixed(layout.zero_threshold, out);
  PutVarint(layout.bounds.size(), out);
  for (const double bound : layout.bounds) PutFixed(bound, out);
  const std::vector<int32_t>& keys = layout.keys;
  for (size_t begin = 0, end = 0; begin < keys.size(); begin = end) {
    end = begin + 1;
    while (end < keys.size() && keys[end] == keys[end - 1] + 1) ++end;
    PutSignedVarint(keys[begin] - (begin == 0 ? 0 : keys[begin - 1]), out);
    PutVarint(end - begin, out);
  }
}

bool ReadLayout(std::string_view bytes, HistogramLayout& layout) {
  WireReader reader(bytes);
  const auto flags = reader.Fixed<uint8_t>();
  layout.has_floats = (flags & 1) != 0;
  layout.hint = static_cast<ResetHint>(flags >> 1 & 3);
  layout.schema = static_cast<int32_t>(reader.SignedVarint());
  layout.zero_threshold = reader.Fixed<double>();
  layout.bounds.resize(reader.Count());
  for (double& bound : layout.bounds) bound = reader.Fixed<double>();
  layout.keys.clear();
  for (uint32_t key = 0; !reader.empty(); --key) {
    key += static_cast<uint32_t>(reader.SignedVarint());
    const uint64_t length = reader.Varint();
    if (length > kMaxHistogramBuckets - layout.keys.size()) return false;
    for (uint64_t i = 0; i < length; ++i) layout.keys.push_back(static_cast<int32_t>(key++));
  }
  return reader.ok() && flags < 8 && layout.Flaw().empty();
}

// Where the counts of a block's histograms lie when those of each bucket are put side by side,
// which is where they differ least. Columns of integers come before those of floats.
class Columns {
 public:
  // `layouts` has that of each histogram. False if one is malformed.
  bool Plan(std::span<const TextRef> layouts, std::string_view pool);

  size_t size() const { return starts_.back(); }
  // Where each column of integers starts, and then where the floats do.
  std::span<const uint32_t> integer_starts() const { return {starts_.data(), integers_ + 1}; }

  size_t CountsOf(size_t histogram) const { return kind_of_[histogram]->columns.size(); }
  // These two must be called for each histogram in turn. The first calls visit(place) for each of
  // its counts.
  void Visit(size_t histogram, const auto& visit) {
    for (const uint32_t column : kind_of_[histogram]->columns) visit(next_[column]++);
  }
  void SkipFirst(size_t histograms);

 private:
  struct Kind {
    HistogramLayout layout;
    uint32_t uses = 0;
    std::vector<uint32_t> columns;
  };

  using Name = std::tuple<bool, int32_t, int32_t>;

  // The count and the zero count go by keys that no bucket has.
  static void ForEachColumn(const HistogramLayout& layout, const auto& visit) {
    for (const int32_t total : {0, 1}) visit(Name(layout.has_floats, layout.schema, total));
    for (const int32_t key : layout.keys) visit(Name(layout.has_floats, layout.schema, key));
  }

  std::map<std::string_view, Kind> kinds_;
  std::vector<Kind*> kind_of_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> next_;
  size_t integers_ = 0;
};

bool Columns::Plan(std::span<const TextRef> layouts, std::string_view pool) {
  for (size_t i = 0; i < layouts.size(); ++i) {
    const std::string_view bytes = layouts[i].In(pool);
    Kind* kind = i != 0 && bytes == layouts[i - 1].In(pool) ? kind_of_.back() : &kinds_[bytes];
    if (kind->uses++ == 0 && !ReadLayout(bytes, kind->layout)) return false;
    kind_of_.push_back(kind);
  }
  std::map<Name, uint32_t> columns;  // At first their lengths, and then their numbers.
  for (const auto& [bytes, kind] : kinds_) {
    ForEachColumn(kind.layout, [&](const Name& name) { columns[name] += kind.uses; });
  }
  starts_ = {0};
  for (auto& [name, length] : columns) {
    starts_.push_back(starts_.back() + length);
    length = starts_.size() - 2;
    integers_ += std::get<bool>(name) ? 0 : 1;
  }
  for (auto& [bytes, kind] : kinds_) {
    ForEachColumn(kind.layout, [&](const Name& name) { kind.columns.push_back(columns[name]); });
  }
  next_ = starts_;
  return true;
}

void Columns::SkipFirst(size_t histograms) {
  for (size_t begin = 0, end = 0; begin < histograms; begin = end) {
    while (end < histograms && kind_of_[end] == kind_of_[begin]) ++end;
    for (const uint32_t column : kind_of_[begin]->columns) next_[column] += end - begin;
  }
}

// A stream is any number of values, as blocks that each come after their size.
template <typename T>
void PutStream(std::span<const int64_t> words, void (*encode)(std::span<const T>, Effort, Bytes&),
               Effort effort, Bytes& out) {
  Bytes block;
  for (size_t first = 0; first < words.size(); first += kMaxBlockValues, block.clear()) {
    const size_t count = std::min(words.size() - first, kMaxBlockValues);
    encode({reinterpret_cast<const T*>(&words[first]), count}, effort, block);
    PutText(block.view(), out);
  }
}

template <typename T>
bool ReadStream(WireReader& reader, bool (*decode)(std::string_view, std::span<T>),
                std::span<int64_t> words) {
  for (size_t first = 0; first < words.size(); first += kMaxBlockValues) {
    const size_t count = std::min(words.size() - first, kMaxBlockValues);
    if (!decode(reader.Text(), {reinterpret_cast<T*>(&words[first]), count})) return false;
  }
  return true;
}

// Of each column of integers, the first count goes in one stream, and the changes in another.
void PutCounts(const Columns& columns, std::span<const int64_t> counts, Effort effort, Bytes& out) {
  const std::span<const uint32_t> starts = columns.integer_starts();
  Buffer<int64_t> firsts;
  Buffer<int64_t> changes;
  for (size_t column = 0; column + 1 < starts.size(); ++column) {
    firsts.push_back(counts[starts[column]]);
    for (size_t i = starts[column] + 1; i < starts[column + 1]; ++i) {
      changes.push_back(static_cast<int64_t>(uint64_t(counts[i]) - uint64_t(counts[i - 1])));
    }
  }
  PutStream(firsts, EncodeIntegers, effort, out);
  PutStream(changes, EncodeIntegers, effort, out);
  PutStream(counts.subspan(starts.back()), EncodeFloats, effort, out);
}

bool ReadCounts(WireReader& reader, const Columns& columns, std::span<int64_t> counts) {
  const std::span<const uint32_t> starts = columns.integer_starts();
  Buffer<int64_t> firsts(starts.size() - 1);
  // The changes lie at the end of the integers' place, and no count overtakes one that is unread.
  const std::span<int64_t> changes = counts.first(starts.back()).subspan(firsts.size());
  if (!ReadStream(reader, DecodeIntegers, firsts) || !ReadStream(reader, DecodeIntegers, changes) ||
      !ReadStream(reader, DecodeFloats, counts.subspan(starts.back()))) {
    return false;
  }
  const int64_t* change = changes.data();
  for (size_t column = 0; column < firsts.size(); ++column) {
    uint64_t count = counts[starts[column]] = firsts[column];
    for (size_t i = starts[column] + 1; i < starts[column + 1]; ++i) {
      counts[i] = static_cast<int64_t>(count += *change++);
    }
  }
  return true;
}

}  // namespace

std::string_view HistogramLayout::Flaw() const {
  if (keys.size() > kMaxHistogramBuckets || bounds.size() > kMaxHistogramBuckets) {
    return "it has more buckets than the limit of 10000";
  }
  if (std::ranges::adjacent_find(keys, std::greater_equal()) != keys.end()) {
    return "its buckets are out of order";
  }
  if (!is_custom()) {
    if (schema < kCoarsestSchema || schema > kFinestSchema) return "its schema is unknown";
    if (!bounds.empty()) return "it has custom bounds and an exponential schema";
    if (!(zero_threshold >= 0)) return "its zero threshold is negative or NaN";
    const auto is_far = [](int64_t key) {
      return std::abs(std::abs(key) - 2 * kMaxIndex) > kMaxIndex;
    };
    return std::ranges::any_of(keys, is_far) ? "a bucket lies beyond the range of a float64" : "";
  }
  if (zero_threshold != 0) return "it has custom bounds and a zero bucket";
  const auto is_unbounded = [](double bound) { return !(bound < HUGE_VAL); };
  if (std::ranges::any_of(bounds, is_unbounded) ||
      std::ranges::adjacent_find(bounds, std::greater_equal()) != bounds.end()) {
    return "its custom bounds must rise, and leave out +Inf";
  }
  const bool fits = keys.empty() ||
                    (keys.front() >= KeyOf(0, false) && IndexOf(keys.back()) <= std::ssize(bounds));
  return fits ? "" : "it has a bucket that its custom bounds do not describe";
}

void PackHistogram(const HistogramLayout& layout, std::span<const int64_t> figures, Bytes& out) {
  thread_local Bytes layout_bytes;
  layout_bytes.clear();
  PutLayout(layout, layout_bytes);
  PutText(layout_bytes.view(), out);
  out.Append({reinterpret_cast<const char*>(figures.data()), figures.size_bytes()});
}

bool HistogramUnpacker::Read(std::string_view packed) {
  WireReader reader(packed);
  const std::string_view layout_bytes = reader.Text();
  if (layout_bytes.empty() || layout_bytes != layout_bytes_.view()) {
    layout_bytes_.clear();
    if (!ReadLayout(layout_bytes, layout_)) return false;
    layout_bytes_.Append(layout_bytes);
  }
  figures_.resize(kFirstBucketFigure + layout_.keys.size());
  if (reader.rest().size() != figures().size_bytes()) return false;
  std::memcpy(figures_.data(), reader.rest().data(), reader.rest().size());
  return true;
}

void EncodeHistograms(std::span<const TextRef> values, std::string_view pool, Effort effort,
                      Bytes& out) {
  Buffer<TextRef> layouts;
  for (const TextRef& value : values) {
    const std::string_view layout = WireReader(value.In(pool)).Text();
    layouts.push_back({uint32_t(layout.data() - pool.data()), uint32_t(layout.size())});
  }
  Columns columns;
  columns.Plan(layouts, pool);
  Buffer<int64_t> sums;
  Buffer<int64_t> counts(columns.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const char* figure = layouts[i].In(pool).end();
    sums.push_back(LoadFixed<int64_t>(figure));
    columns.Visit(i,
                  [&](size_t at) { counts[at] = LoadFixed<int64_t>(figure += sizeof(int64_t)); });
  }
  Bytes block;
  EncodeStrings(layouts, pool, effort, block);
  PutText(block.view(), out);
  PutStream(sums, EncodeFloats, effort, out);
  PutCounts(columns, counts, effort, out);
}

bool DecodeHistograms(std::string_view block, size_t count, size_t first, std::span<TextRef> out,
                      Bytes& pool) {
  WireReader reader(block);
  Buffer<TextRef> layouts(count);
  Bytes layout_pool;
  Columns columns;
  Buffer<int64_t> sums(count);
  if (!DecodeStrings(reader.Text(), layouts, layout_pool) ||
      !columns.Plan(layouts, layout_pool.view()) || !ReadStream(reader, DecodeFloats, sums)) {
    return false;
  }
  Buffer<int64_t> counts(columns.size());
  if (!ReadCounts(reader, columns, counts)) return false;
  columns.SkipFirst(first);
  for (size_t i = first; i < first + out.size(); ++i) {
    const size_t start = pool.size();
    PutText(layouts[i].In(layout_pool.view()), pool);
    PutFixed(sums[i], pool);
    char* figure = pool.Extend(columns.CountsOf(i) * sizeof(int64_t));
    columns.Visit(i, [&](size_t at) {
      std::memcpy(std::exchange(figure, figure + sizeof(int64_t)), &counts[at], sizeof(int64_t));
    });
    if (pool.size() > UINT32_MAX) return false;
    out[i - first] = {uint32_t(start), uint32_t(pool.size() - start)};
  }
  return reader.done();
}

}  // namespace varve::compression
