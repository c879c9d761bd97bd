#include "server/import/json_record.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/base/error.h"
#include "engine/model/every.h"
#include "engine/model/histogram_math.h"
#include "engine/model/metric.h"
#include "query/query.h"
#include "server/http/text.h"
#include "server/protocol/export_writer.h"
#include "server/protocol/histogram_json.h"
#include "server/protocol/ingest.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

using engine::Bucket;
using engine::ValueType;
using engine::Word;
using Json = nlohmann::json;

// A parsed value takes many times its text, so a long line is given up at this many parts.
constexpr size_t kMaxParts = 4 * kMaxLabels + 20 * compression::kMaxHistogramBuckets;

// Null if there is no such member.
const Json& Member(const Json& object, std::string_view name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

Status Expected(std::string_view name, std::string_view what) {
  return Error(StatusCode::kInvalid, "{} must be {}", Quoted(name), what);
}

Result<std::string_view> Text(const Json& object, std::string_view name) {
  const Json& member = Member(object, name);
  if (!member.is_string()) return Expected(name, "a string");
  return std::string_view(member.get_ref<const std::string&>());
}

// Exports give digits in a string, and people write them bare.
template <typename Integer>
Result<Integer> WholeNumber(const Json& object, std::string_view name) {
  const Json& member = Member(object, name);
  std::optional<Integer> number;
  if (member.is_string()) number = ParseInteger<Integer>(member.get_ref<const std::string&>());
  if (member.is_number_integer()) number = ParseInteger<Integer>(member.dump());
  if (!number) return Expected(name, "a whole number that fits 64 bits");
  return *number;
}

Result<Word> FloatBits(const Json& object, std::string_view name, std::string_view bits_name) {
  const Json& member = Member(object, name);
  if (member.is_number()) return std::bit_cast<Word>(member.get<double>());
  const Result<std::string_view> spelled = Text(object, name);
  const auto fits = [&](Word word) {
    return spelled.ok() && !spelled->empty() && *spelled == NonFiniteName(ValueType::kFloat, word);
  };
  if (Result<std::string_view> bits = Text(object, bits_name); bits.ok()) {
    const auto word = TakePrefix(*bits, "0x") ? ParseInteger<uint64_t>(*bits, 16) : std::nullopt;
    if (word && fits(static_cast<Word>(*word))) return static_cast<Word>(*word);
    return Expected(bits_name, fmt::format("the bits of {} in hexadecimal", Quoted(name)));
  }
  for (const double value : {double{NAN}, HUGE_VAL, -HUGE_VAL}) {
    if (fits(std::bit_cast<Word>(value))) return std::bit_cast<Word>(value);
  }
  if (fits(engine::kStaleMarker)) return engine::kStaleMarker;
  return Expected(name, R"(a number, "NaN", "stale", "+Inf" or "-Inf")");
}

Result<Word> WordOf(const Json& object, ValueType type) {
  if (type == ValueType::kFloat) return FloatBits(object, "value", "bits");
  if (type == ValueType::kInteger) return WholeNumber<Word>(object, "value");
  if (type == ValueType::kUnsigned) {
    VARVE_ASSIGN(const uint64_t number, WholeNumber<uint64_t>(object, "value"));
    return static_cast<Word>(number);
  }
  const Json& value = Member(object, "value");
  if (!value.is_boolean()) return Expected("value", "true or false");
  return value.get<bool>() ? 1 : 0;
}

// Whether some run of samples could have given it, as far as readers rely on that.
Status CheckBucket(const Bucket& bucket, Timestamp end) {
  if (bucket.width_ns < engine::kShortestTierNs || bucket.width_ns > engine::kLongestEveryNs) {
    return Expected("every", "a duration from 1s to 1y");
  }
  if (bucket.span().last != end || !bucket.span().Contains(bucket.first_time) ||
      bucket.first_time > bucket.last_time) {
    return Expected("end", "the multiple of 'every' that closes 'first_time' to 'last_time'");
  }
  const uint64_t length_ns = bucket.last_time - bucket.first_time;
  if (bucket.count < (length_ns == 0 ? 1 : 2) || bucket.count > length_ns + 1) {
    return Expected("count", "a number of samples that fits 'first_time' to 'last_time'");
  }
  if (engine::IsStaleMarker(bucket.first) || engine::IsStaleMarker(bucket.last)) {
    return {StatusCode::kInvalid, "a bucket holds no staleness marker"};
  }
  if (!IsOfOneKind(bucket)) {
    return {StatusCode::kInvalid, "a bucket holds either floats, or histograms of one kind"};
  }
  return bucket.min > bucket.max ? Expected("min", "at most 'max'") : Status();
}

}  // namespace

Result<JsonRecord> JsonRecord::Parse(std::string_view line) {
  size_t parts = 0;
  Json::parser_callback_t count_parts;
  if (line.size() > kMaxParts) {
    count_parts = [&](int, Json::parse_event_t, Json&) {
      if (++parts > kMaxParts) throw std::length_error("too many parts");
      return true;
    };
  }
  try {
    Json object = Json::parse(line, count_parts);
    if (object.is_object()) return JsonRecord(std::move(object));
    return Status(StatusCode::kInvalid, "the line is not a JSON object");
  } catch (const Json::parse_error& error) {
    return Error(StatusCode::kInvalid, "column {}: the line is not valid JSON", error.byte);
  } catch (const Json::out_of_range&) {
    return Status(StatusCode::kInvalid, "a number is too large for a float64");
  } catch (const std::length_error&) {
    return Error(StatusCode::kInvalid, "the line has more than {} names and values", kMaxParts);
  }
}

bool JsonRecord::HasOnlySample() const {
  const size_t bits = object_.contains("bits") ? 1 : 0;
  return object_.size() == 3 + bits + object_.count("step") && object_.contains("time") &&
         object_.contains("type") && object_.contains("value") &&
         (bits == 1 || !Member(object_, "value").is_string() || Member(object_, "type") != "float");
}

Status JsonRecord::ReadSeries(engine::RowLabels& row, std::string_view& field) const {
  const Json& metric = Member(object_, "metric");
  if (!metric.is_object()) return Expected("metric", "an object of labels, as in Varve's exports");
  VARVE_ASSIGN(const std::string_view name, Text(metric, engine::kNameLabel));
  row.measurement = name;
  field = {};
  if (object_.contains("measurement") || object_.contains("field")) {
    VARVE_ASSIGN(row.measurement, Text(object_, "measurement"));
    VARVE_ASSIGN(field, Text(object_, "field"));
    VARVE_TRY(CheckName("field", field));
    if (engine::MetricName(row.measurement, field) != name) {
      return Error(StatusCode::kInvalid, "the measurement and field do not spell the name {}",
                   Quoted(name));
    }
  }
  VARVE_TRY(CheckName("measurement", row.measurement));
  row.tags.clear();
  for (const auto& [label, ignored] : metric.get_ref<const Json::object_t&>()) {
    VARVE_ASSIGN(const std::string_view value, Text(metric, label));
    if (label == engine::kNameLabel || value.empty()) continue;
    VARVE_TRY(CheckName("label name", label));
    VARVE_TRY(CheckName("label value", value));
    row.tags.emplace_back(label, value);
  }
  return {};
}

bool JsonRecord::is_bucket() const {
  const Result<std::string_view> type = Text(object_, "type");
  return type.ok() && *type == "bucket";
}

Result<Bucket> JsonRecord::ReadBucket(engine::HistogramStore& histograms) const {
  const Json& value = Member(object_, "value");
  Bucket bucket{};
  VARVE_ASSIGN(const std::string_view every, Text(value, "every"));
  if (const Result<int64_t> width = query::ParseDuration(every); width.ok()) {
    bucket.width_ns = *width;
  }
  VARVE_ASSIGN(const Timestamp end, WholeNumber<Timestamp>(value, "end"));
  VARVE_ASSIGN(bucket.count, WholeNumber<uint64_t>(value, "count"));
  VARVE_ASSIGN(bucket.first_time, WholeNumber<Timestamp>(value, "first_time"));
  VARVE_ASSIGN(bucket.last_time, WholeNumber<Timestamp>(value, "last_time"));
  for (const auto& [name, member] : kBucketFigures) {
    if (const Json& figure = Member(value, name); figure.is_object()) {
      Bytes packed;
      VARVE_TRY(PackHistogramJson(figure, packed));
      bucket.*member = histograms.Unpack(packed.view());
      continue;
    }
    VARVE_ASSIGN(const Word word, FloatBits(value, name, fmt::format("{}_bits", name)));
    bucket.*member = engine::AsNumber(ValueType::kFloat, word);
  }
  VARVE_TRY(CheckBucket(bucket, end));
  return bucket;
}

Result<int64_t> JsonRecord::ReadStepLength() const {
  if (!object_.contains("step")) return 0;
  VARVE_ASSIGN(const std::string_view text, Text(object_, "step"));
  VARVE_ASSIGN(const Timestamp time, WholeNumber<Timestamp>(object_, "time"));
  Result<int64_t> length_ns = query::ParseDuration(text);
  if (!length_ns.ok() || *length_ns <= 0 || *length_ns > engine::kLongestEveryNs ||
      time % *length_ns != 0) {
    return Expected("step", "a duration up to 1y, of which 'time' is a multiple");
  }
  const Json& type = Member(object_, "type");
  if ((type != "float" && type != "histogram") || Member(object_, "value") == "stale") {
    return Status(StatusCode::kInvalid,
                  "a step is a float or a histogram, and no staleness marker");
  }
  return length_ns;
}

Result<JsonRecord::Sample> JsonRecord::ReadSample(Bytes& text_pool) const {
  Sample sample{};
  VARVE_ASSIGN(sample.time, WholeNumber<Timestamp>(object_, "time"));
  VARVE_ASSIGN(const std::string_view type, Text(object_, "type"));
  const auto* const known = std::ranges::find(kTypeNames, type);
  if (known == kTypeNames.end()) {
    return Expected("type", "float, int, uint, bool, string, histogram or bucket");
  }
  sample.type = static_cast<ValueType>(known - kTypeNames.begin());
  if (!IsPooled(sample.type)) {
    VARVE_ASSIGN(sample.word, WordOf(object_, sample.type));
    return sample;
  }
  const size_t start = text_pool.size();
  if (sample.type == ValueType::kHistogram) {
    VARVE_TRY(PackHistogramJson(Member(object_, "value"), text_pool));
  } else {
    VARVE_ASSIGN(const std::string_view text, Text(object_, "value"));
    if (text.size() > kMaxStringBytes) {
      return Error(StatusCode::kInvalid, "the string is over the limit of {} bytes",
                   kMaxStringBytes);
    }
    text_pool.Append(text);
  }
  sample.word = engine::TextWord(start, text_pool.size() - start);
  return sample;
}

}  // namespace varve::server
