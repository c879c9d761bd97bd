#include "server/protocol/export_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "engine/base/error.h"
#include "engine/model/histogram.h"
#include "server/protocol/histogram_json.h"
#include "server/protocol/ingest.h"
#include "server/protocol/line/names.h"
#include "server/protocol/quoting.h"
#include "server/protocol/text.h"
#include "server/protocol/time_text.h"

namespace varve::server {
namespace {

using engine::Bucket;
using engine::Series;
using engine::TypedSamples;
using engine::ValueType;
using engine::Word;

std::string_view NameOf(ValueType type) { return kTypeNames[static_cast<size_t>(type)]; }

// A series that was written without a field is named by its measurement alone.
std::string_view FieldOf(const Series& series) {
  return series.metric->field.empty() ? engine::kValueField : series.metric->field;
}

// A float gets the fewest digits that give its bits back.
template <typename T>
void AppendNumber(T number, Bytes& out) {
  constexpr size_t kMaxBytes = 32;
  char* const start = out.Extend(kMaxBytes);
  out.resize(fmt::format_to(start, FMT_COMPILE("{}"), number) - out.data());
}

// For any type but a string.
void AppendScalar(ValueType type, Word word, Bytes& out) {
  if (type == ValueType::kFloat) return AppendNumber(std::bit_cast<double>(word), out);
  if (type == ValueType::kInteger) return AppendNumber(word, out);
  if (type == ValueType::kUnsigned) return AppendNumber(static_cast<uint64_t>(word), out);
  out.Append(word != 0 ? "true" : "false");
}

std::string JsonOfHistogram(double number) {
  Bytes packed;
  Bytes json;
  engine::HistogramOf(number).Pack(packed);
  AppendHistogramJson(packed.view(), json);
  return std::string(json.view());
}

// As in {host="a",region="b"}, on one line whatever the labels hold.
void AppendTags(const engine::Tags& tags, Bytes& out) {
  out.push_back('{');
  for (size_t i = 0; i < tags.size(); ++i) {
    if (i != 0) out.push_back(',');
    out.Append(Excerpt(tags[i].name, kMaxNameBytes));
    out.push_back('=');
    AppendJsonString(tags[i].value, out);
  }
  out.push_back('}');
}

class LineProtocolWriter final : public ExportWriter {
 public:
  std::string_view media_type() const override { return "text/plain; charset=utf-8"; }

  void Append(const Series& series, const TypedSamples& samples, Bytes& out) override {
    if (samples.size() == 0) return;
    if (!SpellPrefix(series)) {
      return AppendComment(
          fmt::format("line protocol cannot spell this series; use format=jsonl for {} samples",
                      samples.size()),
          series, out);
    }
    for (size_t i = 0; i < samples.size(); ++i) {
      const ValueType type = samples.types[i];
      const std::string_view non_finite =
          type == ValueType::kHistogram ? "histogram" : NonFiniteName(type, samples.words[i]);
      if (!non_finite.empty()) out.Append("# line protocol cannot hold this; use format=jsonl: ");
      out.Append(prefix_.view());
      if (!non_finite.empty()) {
        out.Append(non_finite);
      } else if (type == ValueType::kString) {
        AppendLineString(samples.text(i), out);
      } else {
        AppendScalar(type, samples.words[i], out);
        if (type == ValueType::kInteger) out.push_back('i');
        if (type == ValueType::kUnsigned) out.push_back('u');
      }
      out.push_back(' ');
      AppendNumber(samples.times[i], out);
      out.push_back('\n');
    }
  }

  void AppendBuckets(const Series&, std::span<const Bucket> buckets, Bytes&) override {
    for (const Bucket& bucket : buckets) {
      Omission& omission = omissions_[bucket.width_ns];
      omission.times.Include({bucket.first_time, bucket.last_time});
      omission.samples += bucket.count;
    }
  }

  void EndSeries(const Series& series, Bytes& out) override {
    for (const auto& [width_ns, omission] : omissions_) {
      AppendComment(fmt::format("only the {} tier holds {} samples from {} to {}; use format=jsonl "
                                "for its buckets",
                                FormatDuration(width_ns), omission.samples,
                                FormatTime(omission.times.first), FormatTime(omission.times.last)),
                    series, out);
    }
    omissions_.clear();
  }

 private:
  // What one tier holds of the series. Any line written for it would be a sample nobody sent.
  struct Omission {
    TimeRange times = TimeRange::Empty();
    uint64_t samples = 0;
  };

  // Spells all that precedes a value. Returns false if no spelling would be read back the same.
  bool SpellPrefix(const Series& series) {
    prefix_.clear();
    const std::string_view measurement = series.metric->measurement;
    if (measurement.starts_with('#') || measurement.starts_with(line::kByteOrderMark) ||
        !AppendLineName(measurement, line::kMeasurementEscapes, ',', prefix_)) {
      return false;
    }
    for (const engine::Label& tag : series.tags) {
      if (!AppendLineName(tag.name, line::kNameEscapes, '=', prefix_) ||
          !AppendLineName(tag.value, line::kNameEscapes, ',', prefix_)) {
        return false;
      }
    }
    prefix_.back() = ' ';
    return prefix_.size() - 1 <= kMaxKeyBytes &&
           AppendLineName(FieldOf(series), line::kNameEscapes, '=', prefix_);
  }

  static void AppendComment(std::string_view text, const Series& series, Bytes& out) {
    out.Append(fmt::format("# {}: {}", text, Excerpt(series.metric->name.value, kMaxNameBytes)));
    AppendTags(series.tags, out);
    out.push_back('\n');
  }

  Bytes prefix_;
  std::map<int64_t, Omission> omissions_;  // By the tier's width.
};

// Times and integers are strings, because many readers of JSON round numbers to 53 bits.
class JsonLinesWriter final : public ExportWriter {
 public:
  std::string_view media_type() const override { return "application/x-ndjson"; }

  void Append(const Series& series, const TypedSamples& samples, Bytes& out) override {
    SpellPrefix(series);
    for (size_t i = 0; i < samples.size(); ++i) {
      out.Append(prefix_.view());
      AppendNumber(samples.times[i], out);
      out.Append(R"(","type":")");
      out.Append(NameOf(samples.types[i]));
      out.Append(R"(","value":)");
      AppendValue(samples, i, out);
      if (!samples.step_lengths_ns.empty() && samples.step_lengths_ns[i] != 0) {
        out.Append(fmt::format(R"(,"step":"{}")", FormatDuration(samples.step_lengths_ns[i])));
      }
      out.Append("}\n");
    }
  }

  void AppendBuckets(const Series& series, std::span<const Bucket> buckets, Bytes& out) override {
    SpellPrefix(series);
    for (const Bucket& bucket : buckets) {
      out.Append(prefix_.view());
      out.Append(
          fmt::format(R"({0}","type":"bucket","value":{{"every":"{1}","end":"{2}","count":"{3}",)"
                      R"("first_time":"{4}","last_time":"{0}")",
                      bucket.last_time, FormatDuration(bucket.width_ns), bucket.span().last,
                      bucket.count, bucket.first_time));
      for (const auto& [name, member] : kBucketFigures) {
        out.Append(fmt::format(R"(,"{}":)", name));
        if (engine::IsHistogram(bucket.*member)) {
          out.Append(JsonOfHistogram(bucket.*member));
        } else {
          AppendFloat(std::bit_cast<Word>(bucket.*member), name, out);
        }
      }
      out.Append("}}\n");
    }
  }

 private:
  void SpellPrefix(const Series& series) {
    const auto member = [&](std::string_view before, std::string_view name, std::string_view text) {
      prefix_.Append(before);
      AppendJsonString(name, prefix_);
      prefix_.push_back(':');
      AppendJsonString(text, prefix_);
    };
    prefix_.clear();
    member(R"({"metric":{)", engine::kNameLabel, series.metric->name.value);
    for (const engine::Label& tag : series.tags) member(",", tag.name, tag.value);
    prefix_.push_back('}');
    if (!series.metric->field.empty()) {
      member(",", "measurement", series.metric->measurement);
      member(",", "field", series.metric->field);
    }
    prefix_.Append(R"(,"time":")");
  }

  static void AppendValue(const TypedSamples& samples, size_t index, Bytes& out) {
    const ValueType type = samples.types[index];
    const Word word = samples.words[index];
    if (type == ValueType::kString) {
      AppendJsonString(samples.text(index), out);
    } else if (type == ValueType::kHistogram) {
      AppendHistogramJson(samples.text(index), out);
    } else if (type == ValueType::kFloat) {
      AppendFloat(word, "", out);
    } else if (type == ValueType::kBoolean) {
      AppendScalar(type, word, out);
    } else {
      out.push_back('"');
      AppendScalar(type, word, out);
      out.push_back('"');
    }
  }

  // What JSON has no number for is followed by a member "bits", or "`owner`_bits".
  static void AppendFloat(Word word, std::string_view owner, Bytes& out) {
    if (const std::string_view name = NonFiniteName(ValueType::kFloat, word); !name.empty()) {
      return out.Append(fmt::format(R"("{}","{}{}bits":"{:#018x}")", name, owner,
                                    owner.empty() ? "" : "_", static_cast<uint64_t>(word)));
    }
    AppendScalar(ValueType::kFloat, word, out);
    // Some readers take -0 for an integer, and lose its sign.
    if (word == std::bit_cast<Word>(-0.0)) out.Append(".0");
  }

  Bytes prefix_;
};

class CsvWriter final : public ExportWriter {
 public:
  std::string_view media_type() const override { return "text/csv; charset=utf-8"; }
  std::string_view header() const override { return "name,labels,time,type,value\r\n"; }

  void Append(const Series& series, const TypedSamples& samples, Bytes& out) override {
    SpellPrefix(series);
    for (size_t i = 0; i < samples.size(); ++i) {
      const ValueType type = samples.types[i];
      StartRow(samples.times[i], NameOf(type), out);
      if (type == ValueType::kString) {
        AppendCsvCell(samples.text(i), out);
      } else if (type == ValueType::kHistogram) {
        Bytes json;
        AppendHistogramJson(samples.text(i), json);
        AppendCsvCell(json.view(), out);
      } else {
        AppendValue(type, samples.words[i], out);
      }
      out.Append("\r\n");
    }
  }

  // The type says that a row is no sample, as in "1m mean".
  void AppendBuckets(const Series& series, std::span<const Bucket> buckets, Bytes& out) override {
    SpellPrefix(series);
    for (const Bucket& bucket : buckets) {
      const std::string every = FormatDuration(bucket.width_ns);
      const auto row = [&](std::string_view figure, double value) {
        StartRow(bucket.last_time, fmt::format("{} {}", every, figure), out);
        engine::IsHistogram(value)
            ? AppendCsvCell(JsonOfHistogram(value), out)
            : AppendValue(ValueType::kFloat, std::bit_cast<Word>(value), out);
        out.Append("\r\n");
      };
      const auto count = static_cast<double>(bucket.count);
      row("count", count);
      if (engine::IsHistogram(bucket.sum)) {
        row("sum", bucket.sum);
        continue;
      }
      row("mean", bucket.sum / count);
      row("min", bucket.min);
      row("max", bucket.max);
    }
  }

 private:
  void SpellPrefix(const Series& series) {
    tags_.clear();
    AppendTags(series.tags, tags_);
    prefix_.clear();
    for (const std::string_view text : {series.metric->name.value, tags_.view()}) {
      AppendCsvCell(text, prefix_);
      prefix_.push_back(',');
    }
  }

  void StartRow(Timestamp time, std::string_view type, Bytes& out) const {
    out.Append(prefix_.view());
    AppendTime(time, out);
    out.push_back(',');
    out.Append(type);
    out.push_back(',');
  }

  static void AppendValue(ValueType type, Word word, Bytes& out) {
    const std::string_view name = NonFiniteName(type, word);
    return name.empty() ? AppendScalar(type, word, out) : AppendCsvCell(name, out);
  }

  Bytes tags_;
  Bytes prefix_;
};

}  // namespace

std::string_view NonFiniteName(ValueType type, Word word) {
  const auto value = std::bit_cast<double>(word);
  if (type != ValueType::kFloat || std::isfinite(value)) return {};
  if (std::isnan(value)) return word == engine::kStaleMarker ? "stale" : "NaN";
  return value > 0 ? "+Inf" : "-Inf";
}

Result<ExportFormat> ParseExportFormat(std::string_view text) {
  if (text.empty() || text == "lp") return ExportFormat::kLineProtocol;
  if (text == "jsonl") return ExportFormat::kJsonLines;
  if (text == "csv") return ExportFormat::kCsv;
  return Error(StatusCode::kInvalid, "unknown format {}: use lp, jsonl or csv", Quoted(text));
}

std::unique_ptr<ExportWriter> ExportWriter::For(ExportFormat format) {
  if (format == ExportFormat::kJsonLines) return std::make_unique<JsonLinesWriter>();
  if (format == ExportFormat::kCsv) return std::make_unique<CsvWriter>();
  return std::make_unique<LineProtocolWriter>();
}

}  // namespace varve::server
