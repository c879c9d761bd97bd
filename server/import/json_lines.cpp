#include "server/import/json_lines.h"

#include <map>
#include <string>

#include "engine/model/metric.h"
#include "server/http/text.h"
#include "server/import/json_record.h"
#include "server/protocol/line/source.h"
#include "server/protocol/refusals.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

using engine::ValueType;
using engine::WriteBatch;

constexpr uint32_t kLinesPerReserve = 256;
constexpr size_t kLayoutBytes = 192;  // Beside its name.

// A key is any whole line that names the series.
class Keys final : public engine::KeyDecoder {
 public:
  explicit Keys(const ImportOptions& options) : finisher_(options.database, options.labels) {}

  Status Decode(std::string_view key, engine::RowLabels& out) override {
    VARVE_ASSIGN(record_, JsonRecord::Parse(key));
    std::string_view field;
    VARVE_TRY(record_->ReadSeries(out, field));
    return finisher_.Finish(out);
  }

 private:
  RowFinisher finisher_;
  std::optional<JsonRecord> record_;
};

// Adds points of one field to a batch.
class BatchFiller {
 public:
  explicit BatchFiller(WriteBatch& batch) : batch_(batch) { batch_.Clear(); }

  void Add(WriteBatch::Point point, const std::string& field, ValueType type, engine::Word word) {
    const auto [layout, is_new] = layouts_.try_emplace({field, type}, batch_.layouts.size());
    if (is_new) batch_.layouts.push_back({{field, type}});
    point.layout = layout->second;
    batch_.points.push_back(point);
    batch_.words.push_back(word);
  }

 private:
  WriteBatch& batch_;
  std::map<std::pair<std::string, ValueType>, uint32_t> layouts_;
};

class Decoder {
 public:
  // The final steps of aggregates with one `every`.
  struct Steps {
    WriteBatch points;
    BatchFiller filler{points};
  };

  Decoder(const ImportOptions& options, WriteBatch& samples)
      : context_(KeyContext("JSON lines", options.database, options.labels)),
        samples_(samples),
        sample_filler_(samples) {
    bucket_points_.make_room = [this](size_t bytes) { return samples_.Reserve(bytes); };
  }

  Status Add(std::string_view line, uint32_t number) {
    VARVE_ASSIGN(const JsonRecord record, Read(line));
    WriteBatch::Point point = {.key_fingerprint = fingerprint_, .key = key_, .origin = number};
    if (record.is_bucket()) {
      VARVE_ASSIGN(const engine::Bucket bucket, record.ReadBucket(histograms_));
      point.time = bucket.last_time;
      bucket_filler_.Add(point, field_, ValueType::kInteger, std::ssize(buckets_));
      buckets_.push_back(bucket);
      return {};
    }
    VARVE_ASSIGN(const int64_t step_length_ns, record.ReadStepLength());
    Steps* const steps = step_length_ns == 0 ? nullptr : &steps_[step_length_ns];
    VARVE_ASSIGN(const JsonRecord::Sample sample,
                 record.ReadSample((steps ? steps->points : samples_).text_pool));
    point.time = sample.time;
    if (steps == nullptr) {
      sample_filler_.Add(point, field_, sample.type, sample.word);
      return {};
    }
    // A step has no spelling, so its name must not depend on one.
    if (!field_.empty() && field_ != engine::kValueField) {
      return {StatusCode::kInvalid, "a step has no measurement and field"};
    }
    steps->points.step_length_ns = step_length_ns;
    steps->filler.Add(point, "", sample.type, sample.word);
    step_bytes_ += 2 * line.size();
    return {};
  }

  // As WriteBatch::Reserve, for both batches. A bucket has copies in a head and in a rewrite.
  Status Reserve() {
    samples_.decoder_bytes = buckets_.size() * 8 * sizeof(engine::Bucket) +
                             3 * histograms_.used_bytes() + step_bytes_ + layout_bytes_;
    return samples_.Reserve();
  }

  const WriteBatch& bucket_points() const { return bucket_points_; }
  std::span<const engine::Bucket> buckets() const { return buckets_; }
  const std::map<int64_t, Steps>& steps() const { return steps_; }

 private:
  // Most lines start as the one before did, up to their time, and then only the rest is parsed.
  Result<JsonRecord> Read(std::string_view line) {
    const size_t split = line.rfind(R"(,"time":)");
    std::string_view head;
    if (split != std::string_view::npos) {
      rest_ = line.substr(split);
      rest_[0] = '{';
      Result<JsonRecord> rest = JsonRecord::Parse(rest_);
      if (rest.ok() && rest->HasOnlySample()) head = line.substr(0, split);
      if (!head.empty() && head == head_) return rest;
    }
    VARVE_ASSIGN(JsonRecord record, JsonRecord::Parse(line));
    std::string_view field;
    VARVE_TRY(record.ReadSeries(row_, field));
    head_ = head;
    key_ = line;
    if (field_ != field) layout_bytes_ += kLayoutBytes + 2 * field.size();
    field_ = field;
    fingerprint_ = FingerprintOf(context_, row_.measurement);
    for (const engine::Label& tag : row_.tags) fingerprint_ += tag.fingerprint;
    return record;
  }

  const Fingerprint context_;
  WriteBatch& samples_;
  BatchFiller sample_filler_;
  WriteBatch bucket_points_;
  BatchFiller bucket_filler_{bucket_points_};
  std::vector<engine::Bucket> buckets_;
  engine::HistogramStore histograms_;  // Of those.
  std::map<int64_t, Steps> steps_;
  size_t step_bytes_ = 0;
  size_t layout_bytes_ = 0;  // At most.

  // The series of the last line.
  std::string_view head_;
  std::string_view key_;
  std::string field_;
  Fingerprint fingerprint_;

  std::string rest_;
  engine::RowLabels row_;
};

}  // namespace

Result<ImportReport> ImportJsonLines(std::string_view body, const ImportOptions& options,
                                     WriteBatch& batch, ImportTarget& target) {
  ImportReport report;
  Decoder decoder(options, batch);
  for (std::string_view rest = body; !rest.empty();) {
    std::string_view text = TakeUntil(rest, '\n');
    if (++report.lines % kLinesPerReserve == 0) VARVE_TRY(decoder.Reserve());
    TakePrefix(text, line::kByteOrderMark);
    text = Trim(text);
    if (!text.empty()) RefuseLineIfFailed(decoder.Add(text, report.lines), text, report);
  }

  VARVE_TRY(decoder.Reserve());
  Keys keys(options);
  VARVE_ASSIGN(engine::WriteOutcome outcome, target.Store(batch, {}, keys));
  AddOutcome(outcome, batch, LineOf, body, report);
  if (!decoder.buckets().empty()) {
    VARVE_ASSIGN(outcome, target.Store(decoder.bucket_points(), decoder.buckets(), keys));
    AddOutcome(outcome, decoder.bucket_points(), LineOf, body, report);
  }
  for (const auto& [length_ns, steps] : decoder.steps()) {
    VARVE_ASSIGN(outcome, target.Store(steps.points, {}, keys));
    AddOutcome(outcome, steps.points, LineOf, body, report);
  }
  report.samples = report.stored;
  return report;
}

}  // namespace varve::server
