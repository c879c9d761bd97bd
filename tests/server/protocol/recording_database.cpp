#include "tests/server/protocol/recording_database.h"

#include <fmt/core.h>

#include "compression/histogram_codec.h"
#include "engine/base/error.h"
#include "server/protocol/histogram_json.h"
#include "server/protocol/text.h"

namespace varve::server::test {
namespace {

using engine::ValueType;

std::string Name(std::string_view text) {
  if (text.empty() || !IsUtf8(text)) FAIL("a decoder let a bad name through: ", Quoted(text));
  return std::string(text);
}

Value ValueOf(ValueType type, engine::Word word, std::string_view text_pool) {
  if (type == ValueType::kFloat) return Float(std::bit_cast<double>(word));
  if (type == ValueType::kInteger) return word;
  if (type == ValueType::kUnsigned) return static_cast<uint64_t>(word);
  if (type == ValueType::kString) return std::string(engine::TextOf(word, text_pool));
  if (type == ValueType::kHistogram) {
    const std::string_view packed = engine::TextOf(word, text_pool);
    REQUIRE(compression::HistogramUnpacker().Read(packed));
    return PackedHistogram{std::string(packed)};
  }
  REQUIRE((word == 0 || word == 1));
  return word == 1;
}

struct ValueText {
  std::string operator()(Float value) const {
    return fmt::format("{}", std::bit_cast<double>(value.bits));
  }
  std::string operator()(int64_t value) const { return fmt::format("{}i", value); }
  std::string operator()(uint64_t value) const { return fmt::format("{}u", value); }
  std::string operator()(bool value) const { return fmt::format("{}", value); }
  std::string operator()(const std::string& value) const { return Quoted(value); }
  std::string operator()(const PackedHistogram& value) const { return JsonOf(value); }
};

}  // namespace

std::vector<uint32_t> Written::refused_numbers() const {
  std::vector<uint32_t> numbers;
  numbers.reserve(report.refusals.size());
  for (const Refusal& refusal : report.refusals) numbers.push_back(refusal.number);
  return numbers;
}

Result<engine::WriteOutcome> RecordingDatabase::Write(const engine::WriteBatch& batch,
                                                      engine::KeyDecoder& keys,
                                                      engine::OnRefusal on_refusal) {
  VARVE_TRY(failure);
  engine::WriteOutcome outcome;
  const size_t points_before = points.size();
  const engine::Word* words = batch.words.data();
  for (const engine::WriteBatch::Point& point : batch.points) {
    const engine::WriteBatch::Layout& layout = batch.layouts.at(point.layout);
    if (Result<Point> row = RowOf(point, keys); row.ok()) {
      row->time = point.time;
      for (size_t i = 0; i < layout.size(); ++i) {
        row->fields.insert_or_assign(layout[i].name,
                                     ValueOf(layout[i].type, words[i], batch.text_pool.view()));
      }
      points.push_back(*std::move(row));
    } else if (++outcome.points_refused <= engine::WriteOutcome::kMaxRefusalsListed) {
      outcome.refusals.push_back({point.origin, std::string(row.status().message())});
    }
    words += layout.size();
  }
  REQUIRE(words - batch.words.data() == batch.words.size());
  if (outcome.points_refused != 0 && on_refusal == engine::OnRefusal::kStoreNothing) {
    points.resize(points_before);
  }
  outcome.points_stored = points.size() - points_before;
  return outcome;
}

Result<Point> RecordingDatabase::RowOf(const engine::WriteBatch::Point& point,
                                       engine::KeyDecoder& keys) {
  if (const auto known = rows_.find(point.key_fingerprint); known != rows_.end()) {
    return known->second;
  }
  ++keys_decoded;
  engine::RowLabels labels;
  VARVE_TRY(keys.Decode(point.key, labels));
  Point row{.measurement = Name(labels.measurement)};
  for (const engine::Label& tag : labels.tags) {
    if (tag.name == engine::kNameLabel ||
        tag.fingerprint != engine::Label(tag.name, tag.value).fingerprint) {
      FAIL("a decoder made a bad label: ", Quoted(tag.name));
    }
    if (!row.tags.emplace(Name(tag.name), Name(tag.value)).second) {
      return Error(StatusCode::kInvalid, "the tag {} is repeated", Quoted(tag.name));
    }
  }
  return rows_[point.key_fingerprint] = row;
}

Status RecordingDatabase::UpdateMetadata(std::span<const engine::MetricMetadata> updates,
                                         std::string_view /*scope*/) {
  VARVE_TRY(failure);
  metadata_.insert(metadata_.end(), updates.begin(), updates.end());
  return {};
}

Written WriteLines(std::string_view body, const LineProtocolOptions& options) {
  RecordingDatabase database;
  engine::WriteBatch batch;
  Result<IngestReport> report = WriteLineProtocol(Unpadded(body).view(), options, batch, database);
  REQUIRE_MESSAGE(report.ok(), report.status().message());
  REQUIRE(report->stored == database.points.size());
  return {*std::move(report), std::move(database.points)};
}

std::string JsonOf(const PackedHistogram& histogram) {
  Bytes json;
  AppendHistogramJson(histogram.bytes, json);
  return std::string(json.view());
}

std::string Repeated(std::string_view text, size_t count) {
  std::string whole;
  for (size_t i = 0; i < count; ++i) whole += text;
  return whole;
}

std::ostream& operator<<(std::ostream& out, const Point& point) {
  out << Quoted(point.measurement);
  for (const auto& [name, value] : point.tags) out << ',' << Quoted(name) << '=' << Quoted(value);
  for (const auto& [name, value] : point.fields) {
    out << ' ' << Quoted(name) << '=' << std::visit(ValueText(), value);
  }
  return out << ' ' << point.time;
}

std::ostream& operator<<(std::ostream& out, const std::vector<Point>& points) {
  for (const Point& point : points) out << '\n' << point;
  return out << '\n';
}

}  // namespace varve::server::test
