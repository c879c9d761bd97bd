#include "server/protocol/export_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>

#include "engine/base/error.h"
#include "server/protocol/ingest.h"
#include "server/protocol/line/names.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

using engine::Series;
using engine::TypedSamples;
using engine::ValueType;
using engine::Word;

std::string_view NameOf(ValueType type) {
  static constexpr std::array<std::string_view, engine::kValueTypeCount> kNames = {
      "float", "int", "uint", "bool", "string"};
  return kNames[static_cast<size_t>(type)];
}

// A series that was written without a field is named by its measurement alone.
std::string_view FieldOf(const Series& series) {
  return series.metric->field.empty() ? engine::kValueField : series.metric->field;
}

// Empty for a value that is not a NaN or an infinity.
std::string_view NonFiniteName(ValueType type, Word word) {
  const auto value = std::bit_cast<double>(word);
  if (type != ValueType::kFloat || std::isfinite(value)) return {};
  if (std::isnan(value)) return word == engine::kStaleMarker ? "stale" : "NaN";
  return value > 0 ? "+Inf" : "-Inf";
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

// Quotes `text` with the escapes that line protocol and JSON share. Only JSON has any for the other
// control bytes.
void AppendString(std::string_view text, ExportFormat format, Bytes& out) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  out.push_back('"');
  for (const char byte : text) {
    const bool special = IsControl(byte) || byte == '"' || byte == '\\';
    const size_t escape = special ? kEscaped.find(byte) : std::string_view::npos;
    if (escape != std::string_view::npos) {
      out.push_back('\\');
      out.push_back(kLetters[escape]);
    } else if (special && format != ExportFormat::kLineProtocol) {
      out.Append(fmt::format("\\u{:04x}", static_cast<int>(byte)));
    } else {
      out.push_back(byte);
    }
  }
  out.push_back('"');
}

// As in {host="a",region="b"}, on one line whatever the labels hold.
void AppendTags(const engine::Tags& tags, Bytes& out) {
  out.push_back('{');
  for (size_t i = 0; i < tags.size(); ++i) {
    if (i != 0) out.push_back(',');
    out.Append(Excerpt(tags[i].name, kMaxNameBytes));
    out.push_back('=');
    AppendString(tags[i].value, ExportFormat::kJsonLines, out);
  }
  out.push_back('}');
}

class LineProtocolWriter final : public ExportWriter {
 public:
  std::string_view media_type() const override { return "text/plain; charset=utf-8"; }

  void Append(const Series& series, const TypedSamples& samples, Bytes& out) override {
    if (samples.size() == 0) return;
    if (!SpellPrefix(series)) return AppendUnspellable(series, samples.size(), out);
    for (size_t i = 0; i < samples.size(); ++i) {
      const ValueType type = samples.types[i];
      const std::string_view non_finite = NonFiniteName(type, samples.words[i]);
      if (!non_finite.empty()) out.Append("# line protocol cannot hold this; use format=jsonl: ");
      out.Append(prefix_.view());
      if (!non_finite.empty()) {
        out.Append(non_finite);
      } else if (type == ValueType::kString) {
        AppendString(samples.text(i), ExportFormat::kLineProtocol, out);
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

 private:
  // Spells all that precedes a value. Returns false if no spelling would be read back the same.
  bool SpellPrefix(const Series& series) {
    prefix_.clear();
    const std::string_view measurement = series.metric->measurement;
    if (measurement.starts_with('#') || measurement.starts_with(line::kByteOrderMark) ||
        !SpellName(measurement, line::kMeasurementEscapes, ',')) {
      return false;
    }
    for (const engine::Label& tag : series.tags) {
      if (!SpellName(tag.name, line::kNameEscapes, '=') ||
          !SpellName(tag.value, line::kNameEscapes, ',')) {
        return false;
      }
    }
    prefix_.back() = ' ';
    return prefix_.size() - 1 <= kMaxKeyBytes &&
           SpellName(FieldOf(series), line::kNameEscapes, '=');
  }

  bool SpellName(std::string_view name, std::string_view escapes, char delimiter) {
    for (const char byte : name) {
      if (IsControl(byte)) return false;
      if (std::ranges::count(escapes, byte) != 0) prefix_.push_back('\\');
      prefix_.push_back(byte);
    }
    prefix_.push_back(delimiter);
    return !name.ends_with('\\');  // It would escape the delimiter.
  }

  static void AppendUnspellable(const Series& series, size_t count, Bytes& out) {
    out.Append(
        fmt::format("# line protocol cannot spell this series; use format=jsonl for {} samples: {}",
                    count, Excerpt(series.metric->name.value, kMaxNameBytes)));
    AppendTags(series.tags, out);
    out.push_back('\n');
  }

  Bytes prefix_;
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
      out.Append("}\n");
    }
  }

 private:
  void SpellPrefix(const Series& series) {
    const auto member = [&](std::string_view before, std::string_view name, std::string_view text) {
      prefix_.Append(before);
      AppendString(name, ExportFormat::kJsonLines, prefix_);
      prefix_.push_back(':');
      AppendString(text, ExportFormat::kJsonLines, prefix_);
    };
    prefix_.clear();
    member(R"({"metric":{)", engine::kNameLabel, series.metric->name.value);
    for (const engine::Label& tag : series.tags) member(",", tag.name, tag.value);
    member("},", "measurement", series.metric->measurement);
    member(",", "field", FieldOf(series));
    prefix_.Append(R"(,"time":")");
  }

  static void AppendValue(const TypedSamples& samples, size_t index, Bytes& out) {
    const ValueType type = samples.types[index];
    const Word word = samples.words[index];
    if (type == ValueType::kString) {
      AppendString(samples.text(index), ExportFormat::kJsonLines, out);
    } else if (const std::string_view name = NonFiniteName(type, word); !name.empty()) {
      out.Append(fmt::format(R"("{}","bits":"{:#018x}")", name, static_cast<uint64_t>(word)));
    } else if (type == ValueType::kInteger || type == ValueType::kUnsigned) {
      out.push_back('"');
      AppendScalar(type, word, out);
      out.push_back('"');
    } else {
      AppendScalar(type, word, out);
      // Some readers take -0 for an integer, and lose its sign.
      if (word == std::bit_cast<Word>(-0.0)) out.Append(".0");
    }
  }

  Bytes prefix_;
};

class CsvWriter final : public ExportWriter {
 public:
  std::string_view media_type() const override { return "text/csv; charset=utf-8"; }
  std::string_view header() const override { return "name,labels,time,type,value\r\n"; }

  void Append(const Series& series, const TypedSamples& samples, Bytes& out) override {
    tags_.clear();
    AppendTags(series.tags, tags_);
    prefix_.clear();
    for (const std::string_view text : {series.metric->name.value, tags_.view()}) {
      AppendCell(text, prefix_);
      prefix_.push_back(',');
    }
    for (size_t i = 0; i < samples.size(); ++i) {
      const ValueType type = samples.types[i];
      out.Append(prefix_.view());
      AppendTime(samples.times[i], out);
      out.push_back(',');
      out.Append(NameOf(type));
      out.push_back(',');
      if (type == ValueType::kString) {
        AppendCell(samples.text(i), out);
      } else if (const auto name = NonFiniteName(type, samples.words[i]); !name.empty()) {
        AppendCell(name, out);
      } else {
        AppendScalar(type, samples.words[i], out);
      }
      out.Append("\r\n");
    }
  }

 private:
  // An apostrophe goes before whatever could start a formula: at the start of the cell, and where
  // a spreadsheet that splits at semicolons or tabs would start another.
  static void AppendCell(std::string_view text, Bytes& out) {
    out.push_back('"');
    bool at_start = true;
    for (const char byte : text) {
      if (at_start && (byte == '=' || byte == '+' || byte == '-' || byte == '@')) {
        out.push_back('\'');
      }
      if (byte == '"') out.push_back('"');
      out.push_back(byte);
      at_start = byte == ';' || IsControl(byte) || (at_start && (byte == ' ' || byte == '"'));
    }
    out.push_back('"');
  }

  // RFC 3339 in UTC, with a fraction only if there is one.
  static void AppendTime(Timestamp time, Bytes& out) {
    namespace chrono = std::chrono;
    const int64_t nanos = (time % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
    const auto second = chrono::floor<chrono::seconds>(
        chrono::sys_time<chrono::nanoseconds>(chrono::nanoseconds(time)));
    const auto day = chrono::floor<chrono::days>(second);
    const chrono::year_month_day date(day);
    const chrono::hh_mm_ss clock(second - day);
    const auto append = [&](int64_t number, int digits, char after) {
      char* const start = out.Extend(digits);
      for (int i = digits; i-- > 0; number /= 10) start[i] = static_cast<char>('0' + number % 10);
      out.push_back(after);
    };
    append(static_cast<int>(date.year()), 4, '-');
    append(static_cast<unsigned>(date.month()), 2, '-');
    append(static_cast<unsigned>(date.day()), 2, 'T');
    append(clock.hours().count(), 2, ':');
    append(clock.minutes().count(), 2, ':');
    append(clock.seconds().count(), 2, nanos == 0 ? 'Z' : '.');
    if (nanos != 0) append(nanos, 9, 'Z');
  }

  Bytes tags_;
  Bytes prefix_;
};

}  // namespace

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
