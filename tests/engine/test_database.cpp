#include "tests/engine/test_database.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace varve::engine::test {
namespace {

class PlainKeys final : public KeyDecoder {
 public:
  Status Decode(std::string_view key, RowLabels& out) override {
    out = {key.substr(0, key.find(','))};
    for (size_t at = key.find(','); at != std::string_view::npos; at = key.find(',', at + 1)) {
      const std::string_view tag = key.substr(at + 1, key.find(',', at + 1) - at - 1);
      const size_t equals = tag.find('=');
      if (equals == std::string_view::npos) return {StatusCode::kInvalid, "a tag has no value"};
      out.tags.emplace_back(tag.substr(0, equals), tag.substr(equals + 1));
    }
    return {};
  }
};

bool Agree(const NumericSamples& numbers, const Samples& samples) {
  size_t i = 0;
  return numbers.size() == samples.size() && std::ranges::all_of(samples, [&](const auto& sample) {
           const double number = AsNumber(sample.second.type, sample.second.word);
           const size_t at = i++;
           return numbers.times[at] == sample.first &&
                  std::bit_cast<Word>(numbers.values[at]) == std::bit_cast<Word>(number) &&
                  (numbers.may_hold_nan || !std::isnan(number));
         });
}

}  // namespace

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "varve-XXXXXX") {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(path_); }

std::string ReadFile(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

void WriteFile(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::vector<std::string> FilesIn(const std::string& folder, std::string_view extension) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

Value Float(double number) { return {ValueType::kFloat, std::bit_cast<Word>(number)}; }
Value Integer(int64_t number) { return {ValueType::kInteger, number}; }
Value Text(std::string text) { return {ValueType::kString, 0, std::move(text)}; }

void Apply(const std::vector<Point>& points, Content& content) {
  for (const Point& point : points) {
    RowLabels row;
    Must(PlainKeys().Decode(point.key, row));
    Labels labels;
    for (const Label& tag : row.tags) labels.emplace(tag.name, tag.value);
    for (const auto& [field, value] : point.fields) {
      const bool bare = field.empty() || field == "value";
      labels["__name__"] = std::string(row.measurement) + (bare ? "" : "_" + field);
      content[labels][point.time] = value;
    }
  }
}

Matcher Match(std::string name, MatchType type, std::string value) {
  return Must(Matcher::Make(std::move(name), type, std::move(value)));
}

Labels LabelsOf(const Series& series) {
  Labels labels = {{"__name__", std::string(series.metric->name.value)}};
  for (const Label& tag : series.tags) labels.emplace(tag.name, tag.value);
  return labels;
}

Samples SamplesOf(const TypedSamples& typed) {
  Samples samples;
  for (size_t i = 0; i < typed.size(); ++i) {
    const bool is_text = typed.types[i] == ValueType::kString;
    samples.emplace_hint(
        samples.end(), typed.times[i],
        is_text ? Text(std::string(typed.text(i))) : Value{typed.types[i], typed.words[i]});
  }
  CHECK(std::ranges::adjacent_find(typed.times, std::greater_equal()) == typed.times.end());
  return samples;
}

Result<WriteOutcome> TryWrite(Database& database, const std::vector<Point>& points,
                              OnRefusal on_refusal) {
  WriteBatch batch;
  for (const Point& point : points) {
    const auto number = static_cast<uint32_t>(batch.points.size());
    batch.points.push_back({FingerprintOf(point.key), point.key, point.time, number, number + 1});
    WriteBatch::Layout& layout = batch.layouts.emplace_back();
    for (const auto& [name, value] : point.fields) {
      layout.push_back({name, value.type});
      batch.words.push_back(value.type == ValueType::kString ? batch.AddText(value.text)
                                                             : value.word);
    }
  }
  PlainKeys keys;
  return database.Write(batch, keys, on_refusal);
}

Result<WriteOutcome> TryWriteBuckets(Database& database,
                                     const std::vector<std::pair<std::string, Bucket>>& buckets) {
  WriteBatch batch;
  batch.layouts = {{{"value", ValueType::kInteger}}};
  std::vector<Bucket> bare;
  for (const auto& [key, bucket] : buckets) {
    const auto number = static_cast<uint32_t>(bare.size());
    batch.points.push_back({FingerprintOf(key), key, bucket.last_time, 0, number + 1});
    batch.words.push_back(number);
    bare.push_back(bucket);
  }
  PlainKeys keys;
  return database.WriteBuckets(batch, bare, keys);
}

Result<Content> TryRead(const Snapshot& snapshot, const std::vector<Selector>& selectors,
                        TimeRange range) {
  VARVE_ASSIGN(const auto selection, snapshot.Select(selectors, {.range = range}));
  const auto reader = selection->NewReader(SIZE_MAX);
  Content content;
  for (size_t i = 0; i < selection->series().size(); ++i) {
    VARVE_ASSIGN(const TypedSamples typed, reader->ReadTyped(i, range));
    const bool has_text = std::ranges::contains(typed.types, ValueType::kString);
    Samples samples = SamplesOf(typed);
    VARVE_ASSIGN(const NumericSamples numbers, reader->ReadNumbers(i, range));
    CHECK(Agree(numbers, samples));
    CHECK((selection->series()[i].may_hold_text || !has_text));
    if (samples.empty()) continue;
    CHECK(content.emplace(LabelsOf(selection->series()[i]), std::move(samples)).second);
  }
  return content;
}

TestDatabase::TestDatabase(Options base) : options_(std::move(base)) {
  options_.directory = folder_.path();
  Reopen();
}

Status TestDatabase::TryReopen() {
  Close();
  VARVE_ASSIGN(database_, Database::Open(options_));
  return {};
}

void TestDatabase::Write(const std::vector<Point>& points) {
  REQUIRE(Must(TryWrite(*database_, points)).points_stored == points.size());
}

}  // namespace varve::engine::test
