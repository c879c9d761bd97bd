#include "engine/write/catalog.h"

#include <algorithm>
#include <numeric>

#include "compression/wire.h"
#include "engine/base/error.h"

namespace varve::engine {
namespace {

// How far ahead keys that come in a new order are fetched.
constexpr size_t kPrefetchPoints = 12;
// New rows are added so many at a time, to keep other writers' waits short. Room is taken ahead for
// the most that they could add, so they are fewer if that is much.
constexpr size_t kMissesPerEdit = 256;
constexpr size_t kMostBytesPerEdit = 512 << 10;
// Beside their text. Those of a key include the slots of its hash tables.
constexpr size_t kBytesPerMetric = 256;
constexpr size_t kBytesPerKey = 100;
constexpr size_t kMaxMeasurementBytes = 64 << 10;

constexpr Word kRefused = -1;

// The labels of keys that the catalog does not know, decoded with no lock held.
class NewRows {
 public:
  struct Row {
    Fingerprint key;
    size_t labels_end;
  };

  Status Add(std::string_view key, Fingerprint key_fingerprint, KeyDecoder& keys) {
    VARVE_TRY(keys.Decode(key, decoded_));
    std::vector<Label>& tags = decoded_.tags;
    if (!std::ranges::is_sorted(tags, {}, &Label::name)) std::ranges::sort(tags, {}, &Label::name);
    if (const auto twice = std::ranges::adjacent_find(tags, {}, &Label::name);
        twice != tags.end()) {
      return Error(StatusCode::kInvalid, "duplicate tag {:?}", twice->name);
    }
    Keep(Label(kMeasurementLabel, measurement_fingerprint_, decoded_.measurement));
    for (const Label& tag : tags) Keep(tag);
    rows.push_back({key_fingerprint, labels.size()});
    return {};
  }

  std::vector<Row> rows;
  std::vector<Label> labels;

 private:
  void Keep(Label label) {
    label.name = text_.Copy(label.name);
    label.value = text_.Copy(label.value);
    labels.push_back(label);
  }

  const Fingerprint measurement_fingerprint_ = FingerprintOf(kMeasurementLabel);
  RowLabels decoded_;
  Arena text_;
};

}  // namespace

// Resolves one batch: first all that is known, under a shared lock, and then the rest.
class Catalog::Resolver {
 public:
  Resolver(Catalog& catalog, const WriteBatch& batch, KeyDecoder& keys)
      : catalog_(catalog), batch_(batch), keys_(keys), rules_(keys.rules()) {}

  Result<ResolvedBatch> Run(Metering metering) && {
    FingerprintLayouts();
    LookUp();
    for (std::span<const Miss> rest = misses_; !rest.empty();) {
      size_t count = 0;
      size_t most_bytes = 0;
      while (count < std::min(rest.size(), kMissesPerEdit) && most_bytes < kMostBytesPerEdit) {
        most_bytes += MostBytesOf(batch_.points[rest[count++].point]);
      }
      if (metering == Metering::kOn) VARVE_TRY(batch_.Reserve(added_bytes_ + most_bytes));
      Learn(rest.first(count));
      rest = rest.subspan(count);
    }
    if (resolved_.points_refused > 0) DropRefused();
    return std::move(resolved_);
  }

 private:
  struct Miss {
    uint32_t point;
    bool key_known;
  };

  Fingerprint KeyOf(const WriteBatch::Point& point) const { return point.key_fingerprint + rules_; }
  void FingerprintLayouts();
  // A shape depends on the measurement too.
  Fingerprint ShapeKey(uint32_t layout, uint32_t measurement_label) const {
    constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;
    return layouts_[layout] + Fingerprint{measurement_label * kSpread, measurement_label};
  }
  // Each field may be a new metric, whose name repeats the measurement.
  size_t MostBytesOf(const WriteBatch::Point& point) const {
    const size_t metric_bytes = kBytesPerMetric + std::min(point.key.size(), kMaxMeasurementBytes);
    return 2 * point.key.size() + batch_.layouts[point.layout].size() * metric_bytes;
  }
  void LookUp();
  void Learn(std::span<const Miss> misses);
  void InternRows(const NewRows& fresh);
  Result<uint32_t> InternShape(uint32_t layout, uint32_t measurement_label);
  void DropRefused();

  Catalog& catalog_;
  const WriteBatch& batch_;
  KeyDecoder& keys_;
  const Fingerprint rules_;
  ResolvedBatch resolved_;
  Buffer<Fingerprint> layouts_;
  Buffer<Miss> misses_;
  size_t added_bytes_ = 0;
  absl::flat_hash_map<Fingerprint, Status, Fingerprint::Hash> decoded_keys_;
};

void Catalog::Resolver::FingerprintLayouts() {
  Bytes text;
  for (const WriteBatch::Layout& layout : batch_.layouts) {
    text.clear();
    for (const WriteBatch::Field& field : layout) {
      PutText(field.name, text);
      PutFixed(field.type, text);
    }
    layouts_.push_back(FingerprintOf(text.view()) + rules_);
  }
}

void Catalog::Resolver::LookUp() {
  const std::span<const WriteBatch::Point> points = batch_.points;
  Entries& entries = resolved_.entries;
  entries.rows.resize(points.size());
  entries.shapes.resize(points.size());
  entries.times.resize(points.size());
  entries.words = batch_.words;
  entries.text_pool = batch_.text_pool.view();
  resolved_.points.resize(points.size());
  std::iota(resolved_.points.begin(), resolved_.points.end(), 0);

  const std::shared_lock lock(catalog_.mutex_);
  const KeyIndex& known = catalog_.keys_;
  const auto& shapes = catalog_.shapes_by_layout_;
  const KeyIndex::Entry* row = nullptr;
  auto shape = shapes.end();
  for (uint32_t i = 0; i < points.size(); ++i) {
    entries.times[i] = points[i].time;
    row = known.FindAfter(row, KeyOf(points[i]));
    if (row == nullptr) {
      known.Prefetch(KeyOf(points[std::min(i + kPrefetchPoints, points.size() - 1)]));
      row = known.Find(KeyOf(points[i]));
    }
    if (row == nullptr) {
      misses_.push_back({i, false});
      continue;
    }
    const Fingerprint shape_key = ShapeKey(points[i].layout, row->measurement_label);
    if (shape == shapes.end() || shape->first != shape_key) shape = shapes.find(shape_key);
    if (shape == shapes.end()) {
      misses_.push_back({i, true});
      continue;
    }
    entries.rows[i] = row->row;
    entries.shapes[i] = shape->second;
  }
}

void Catalog::Resolver::Learn(std::span<const Miss> misses) {
  NewRows fresh;
  for (const Miss& miss : misses) {
    if (miss.key_known) continue;
    const WriteBatch::Point& point = batch_.points[miss.point];
    const auto [decoded, first] = decoded_keys_.try_emplace(point.key_fingerprint);
    if (first) decoded->second = fresh.Add(point.key, KeyOf(point), keys_);
    if (first) added_bytes_ += kBytesPerKey + decoded->second.message().size();
  }

  const std::lock_guard lock(catalog_.mutex_);
  const size_t bytes_before = catalog_.table_.content_bytes();
  InternRows(fresh);
  for (const Miss& miss : misses) {
    const WriteBatch::Point& point = batch_.points[miss.point];
    const KeyIndex::Entry* row = catalog_.keys_.Find(KeyOf(point));
    const Result<uint32_t> shape = row == nullptr
                                       ? decoded_keys_[point.key_fingerprint]
                                       : InternShape(point.layout, row->measurement_label);
    if (!shape.ok()) {
      resolved_.entries.rows[miss.point] = kRefused;
      resolved_.Refuse(miss.point, shape.status().message());
      continue;
    }
    resolved_.entries.rows[miss.point] = row->row;
    resolved_.entries.shapes[miss.point] = *shape;
  }
  // As much again goes to hash tables, and to the definitions in the log.
  added_bytes_ += 2 * (catalog_.table_.content_bytes() - bytes_before);
  catalog_.Publish();
}

void Catalog::Resolver::InternRows(const NewRows& fresh) {
  Buffer<uint32_t> labels;
  size_t next_label = 0;
  for (const NewRows::Row& row : fresh.rows) {
    labels.clear();
    while (next_label < row.labels_end) {
      labels.push_back(catalog_.table_.InternLabel(fresh.labels[next_label++]));
    }
    catalog_.keys_.Add({row.key, catalog_.table_.InternRow(labels), labels[0]});
  }
}

Result<uint32_t> Catalog::Resolver::InternShape(uint32_t layout, uint32_t measurement_label) {
  const Fingerprint key = ShapeKey(layout, measurement_label);
  auto& shapes = catalog_.shapes_by_layout_;
  if (const auto known = shapes.find(key); known != shapes.end()) return known->second;

  RowTable& table = catalog_.table_;
  const std::string_view measurement = table.arrays().labels[measurement_label].value;
  for (const WriteBatch::Field& field : batch_.layouts[layout]) {
    VARVE_TRY(keys_.CheckSeriesName(
        MetricName(measurement, field.name.empty() ? kValueField : field.name)));
  }
  Buffer<Column> columns;
  for (const WriteBatch::Field& field : batch_.layouts[layout]) {
    columns.push_back({table.InternMetric(measurement_label, field.name), field.type});
  }
  return shapes[key] = table.InternShape(columns);
}

void Catalog::Resolver::DropRefused() {
  Entries kept{.text_pool = resolved_.entries.text_pool};
  resolved_.points.clear();
  const Entries& all = resolved_.entries;
  for (size_t i = 0, word = 0; i < all.size(); ++i) {
    const std::span<const Word> words =
        all.words.subspan(word, batch_.layouts[batch_.points[i].layout].size());
    word += words.size();
    if (all.rows[i] == kRefused) continue;
    kept.Add(all.rows[i], all.shapes[i], all.times[i]);
    resolved_.points.push_back(i);
    resolved_.own_words.Append(words);
  }
  kept.words = resolved_.own_words;
  resolved_.entries = std::move(kept);
}

Result<ResolvedBatch> Catalog::Resolve(const WriteBatch& batch, KeyDecoder& keys,
                                       Metering metering) {
  return Resolver(*this, batch, keys).Run(metering);
}

std::shared_ptr<const TableView> Catalog::View() const {
  const std::lock_guard lock(view_mutex_);
  return view_;
}

void Catalog::Publish() {
  memory_bytes_ =
      table_.memory_bytes() + keys_.memory_bytes() +
      shapes_by_layout_.capacity() * (sizeof(decltype(shapes_by_layout_)::value_type) + 1);
  std::shared_ptr<const TableView> view = table_.View();
  const std::lock_guard lock(view_mutex_);
  view_.swap(view);
}

}  // namespace varve::engine
