// OTLP's JSON is its protobuf in another spelling, so it is turned into that and read once.

#include <absl/strings/ascii.h>

#include <array>
#include <charconv>
#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "compression/wire.h"
#include "engine/base/error.h"
#include "server/protocol/line/source.h"
#include "server/protocol/otlp/attributes.h"
#include "server/protocol/otlp/json_scanner.h"
#include "server/protocol/otlp/otlp.h"
#include "server/protocol/quoting.h"

namespace varve::server::otlp {
namespace {

using protozero::pbf_wire_type;
using protozero::pbf_writer;

// Each level of an attribute takes up to three messages.
constexpr size_t kMaxDepth = 4 * kMaxNesting;

enum Type : uint8_t {
  kString,
  kBool,
  kDouble,
  kVarint,
  kSignedVarint,
  kZigZag,
  kFixed,
  kSignedFixed,
  // The rest are messages.
  kRequest,
  kResourceMetrics,
  kResource,
  kScopeMetrics,
  kMetric,
  kNumbers,
  kHistograms,
  kExponentials,
  kSummaries,
  kNumberPoint,
  kHistogramPoint,
  kExponentialPoint,
  kSummaryPoint,
  kBuckets,
  kQuantile,
  kPair,
  kValue,
  kArray,
  kMap,
  kExemplar,
};

struct Field {
  std::string_view name;
  uint32_t number;
  Type type;
};

// The fields that Varve reads. Bytes are base64 in JSON, and become that as a label too.
const std::vector<Field>& SchemaOf(Type message) {
  static const auto kMessages = [] {
    const Field temporality{"aggregationTemporality", 2, kVarint};
    const Field time{"timeUnixNano", 3, kFixed};
    const Field count{"count", 4, kFixed};
    const Field sum{"sum", 5, kDouble};
    // clang-format off
    const std::vector<std::pair<Type, std::vector<Field>>> messages = {
        {kRequest, {{"resourceMetrics", 1, kResourceMetrics}}},
        {kResourceMetrics, {{"resource", 1, kResource}, {"scopeMetrics", 2, kScopeMetrics}}},
        {kResource, {{"attributes", 1, kPair}}},
        {kScopeMetrics, {{"metrics", 2, kMetric}}},
        {kMetric, {{"name", 1, kString}, {"description", 2, kString}, {"unit", 3, kString},
                   {"gauge", 5, kNumbers}, {"sum", 7, kNumbers}, {"histogram", 9, kHistograms},
                   {"exponentialHistogram", 10, kExponentials}, {"summary", 11, kSummaries}}},
        {kNumbers, {{"dataPoints", 1, kNumberPoint}, temporality, {"isMonotonic", 3, kBool}}},
        {kHistograms, {{"dataPoints", 1, kHistogramPoint}, temporality}},
        {kExponentials, {{"dataPoints", 1, kExponentialPoint}, temporality}},
        {kSummaries, {{"dataPoints", 1, kSummaryPoint}}},
        {kNumberPoint, {time, {"attributes", 7, kPair}, {"asDouble", 4, kDouble},
                   {"asInt", 6, kSignedFixed}, {"exemplars", 5, kExemplar}, {"flags", 8, kVarint}}},
        {kHistogramPoint, {time, count, sum, {"attributes", 9, kPair}, {"bucketCounts", 6, kFixed},
                      {"explicitBounds", 7, kDouble}, {"exemplars", 8, kExemplar},
                      {"flags", 10, kVarint}}},
        {kExponentialPoint, {time, count, sum, {"attributes", 1, kPair}, {"scale", 6, kZigZag},
                        {"zeroCount", 7, kFixed}, {"positive", 8, kBuckets},
                        {"negative", 9, kBuckets}, {"flags", 10, kVarint},
                        {"exemplars", 11, kExemplar}, {"zeroThreshold", 14, kDouble}}},
        {kSummaryPoint, {time, count, sum, {"attributes", 7, kPair}, {"quantileValues", 6, kQuantile},
                    {"flags", 8, kVarint}}},
        {kBuckets, {{"offset", 1, kZigZag}, {"bucketCounts", 2, kVarint}}},
        {kQuantile, {{"quantile", 1, kDouble}, {"value", 2, kDouble}}},
        {kPair, {{"key", 1, kString}, {"value", 2, kValue}}},
        {kValue, {{"stringValue", 1, kString}, {"boolValue", 2, kBool},
                  {"intValue", 3, kSignedVarint}, {"doubleValue", 4, kDouble},
                  {"arrayValue", 5, kArray}, {"kvlistValue", 6, kMap},
                  {"bytesValue", 1, kString}}},
        {kArray, {{"values", 1, kValue}}},
        {kMap, {{"values", 1, kPair}}},
        {kExemplar, {}}};
    // clang-format on
    std::array<std::vector<Field>, kExemplar + 1> by_type;
    for (const auto& [type, fields] : messages) by_type[type] = fields;
    return by_type;
  }();
  return kMessages[message];
}

// Some senders keep protobuf's own spelling, and to ignore that would drop their data in silence.
bool IsSnakeCaseOf(std::string_view spelled, std::string_view name) {
  for (const char letter : name) {
    if (absl::ascii_isupper(letter) && !TakePrefix(spelled, "_")) return false;
    if (!spelled.starts_with(absl::ascii_tolower(letter))) return false;
    spelled.remove_prefix(1);
  }
  return spelled.empty();
}

const Field* FindField(Type message, std::string_view name) {
  for (const Field& field : SchemaOf(message)) {
    if (name == field.name) return &field;
  }
  for (const Field& field : SchemaOf(message)) {
    if (IsSnakeCaseOf(name, field.name)) return &field;
  }
  return nullptr;
}

// It may also be NaN, Infinity or -Infinity.
std::optional<double> FloatOf(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

template <typename Integer>
std::optional<Integer> IntegerOf(std::string_view text) {
  if (const std::optional<Integer> whole = ParseInteger<Integer>(text)) return whole;
  if (text == "AGGREGATION_TEMPORALITY_UNSPECIFIED") return 0;
  if (text == "AGGREGATION_TEMPORALITY_DELTA") return 1;
  if (text == "AGGREGATION_TEMPORALITY_CUMULATIVE") return 2;
  const double number = FloatOf(text).value_or(0.5);
  const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p63;
  if (!is_whole || !std::in_range<Integer>(static_cast<int64_t>(number))) return std::nullopt;
  return static_cast<Integer>(number);
}

// What is thrown at sound JSON that is not OTLP. Its path grows as it passes each message.
struct Mismatch {
  std::string path;
  std::string_view expected;
};

class Translator {
 public:
  Translator(std::string_view json, Bytes& out) : json_(json), out_(out) {}

  void WriteRequest() {
    WriteFields(kRequest, 0);
    json_.ExpectEnd();
  }

 private:
  void WriteFields(Type message, size_t depth) {
    if (json_.Peek() != '{') Refuse("an object");
    if (depth > kMaxDepth) throw Mismatch{"", "nested less deeply"};
    json_.ForEachMember([&](std::string_view name) {
      const Field* const field = FindField(message, name);
      if (field == nullptr || json_.Peek() == 'n') return json_.SkipValue(kMaxDepth);
      if (json_.Peek() != '[') return WriteAt(*field, std::nullopt, depth);
      json_.ForEachItem([&](size_t index) { WriteAt(*field, index, depth); });
    });
  }

  void WriteAt(const Field& field, std::optional<size_t> index, size_t depth) {
    try {
      field.type >= kRequest ? WriteMessage(field, depth + 1) : WriteScalar(field);
    } catch (Mismatch& mismatch) {
      mismatch.path = fmt::format(".{}{}{}", field.name, index ? fmt::format("[{}]", *index) : "",
                                  mismatch.path);
      throw;
    }
  }

  // Its size is known only afterwards, so it is padded to the longest that protobuf allows.
  void WriteMessage(const Field& field, size_t depth) {
    constexpr size_t kSizeBytes = 5;
    WriteTag(field, pbf_wire_type::length_delimited);
    const size_t place = out_.size();
    out_.Extend(kSizeBytes);
    WriteFields(field.type, depth);
    const size_t size = out_.size() - place - kSizeBytes;
    for (size_t i = 0; i < kSizeBytes; ++i) {
      out_[place + i] = static_cast<char>((size >> 7 * i & 0x7f) | (i + 1 < kSizeBytes ? 0x80 : 0));
    }
  }

  void WriteScalar(const Field& field) {
    switch (field.type) {
      case kString:
        if (json_.Peek() != '"') Refuse("a string");
        WriteTag(field, pbf_wire_type::length_delimited);
        return PutText(json_.String(), out_);
      case kBool:
        if (json_.Take("true")) return WriteVarint(field, 1);
        return json_.Take("false") ? WriteVarint(field, 0) : Refuse("true or false");
      case kDouble:
        return WriteWord(field, Read(FloatOf, "a number that fits a float64"));
      case kVarint:
        return WriteVarint(field, Read(IntegerOf<uint64_t>, "a uint64"));
      case kSignedVarint:
        return WriteVarint(field, Read(IntegerOf<int64_t>, "an int64"));
      case kZigZag:
        return WriteVarint(field, ZigZag(Read(IntegerOf<int32_t>, "an int32")));
      case kFixed:
        return WriteWord(field, Read(IntegerOf<uint64_t>, "a uint64"));
      default:
        return WriteWord(field, Read(IntegerOf<int64_t>, "an int64"));
    }
  }

  // A number may be in quotes.
  template <typename T>
  T Read(std::optional<T> (*parse)(std::string_view), std::string_view expected) {
    if (json_.Peek() != '"' && !json_.IsAtNumber()) Refuse(expected);
    const std::optional<T> number = parse(json_.Peek() == '"' ? json_.String() : json_.Number());
    if (!number) throw Mismatch{"", expected};
    return *number;
  }

  // If the next value is no JSON at all, that is what is thrown.
  [[noreturn]] void Refuse(std::string_view expected) {
    json_.SkipValue(kMaxDepth);
    throw Mismatch{"", expected};
  }

  void WriteTag(const Field& field, pbf_wire_type type) {
    out_.push_back(static_cast<char>(protozero::tag_and_type(field.number, type)));
  }
  void WriteVarint(const Field& field, uint64_t number) {
    WriteTag(field, pbf_wire_type::varint);
    PutVarint(number, out_);
  }
  void WriteWord(const Field& field, auto word) {
    WriteTag(field, pbf_wire_type::fixed64);
    PutFixed(word, out_);
  }

  JsonScanner json_;
  Bytes& out_;
};

std::string AsJson(std::string_view text) {
  Bytes json;
  AppendJsonString(text, json);
  return std::string(json.view());
}

}  // namespace

Result<Bytes> FromJson(std::string_view json) {
  Bytes message;
  const size_t size = json.size();
  TakePrefix(json, line::kByteOrderMark);
  try {
    Translator(json, message).WriteRequest();
  } catch (const JsonScanner::Broken& broken) {
    return Error(StatusCode::kInvalid, "the body is not valid JSON at byte {}",
                 size - broken.bytes_left + 1);
  } catch (const Mismatch& mismatch) {
    return Error(StatusCode::kInvalid, "the request{} must be {}", mismatch.path,
                 mismatch.expected);
  }
  return message;
}

std::string SuccessBody(size_t rejected, std::string_view cause, bool as_json) {
  if (cause.empty()) return as_json ? "{}" : "";
  if (as_json) {
    return fmt::format(R"({{"partialSuccess":{{"rejectedDataPoints":"{}","errorMessage":{}}}}})",
                       rejected, AsJson(cause));
  }
  std::string partial;
  pbf_writer(partial).add_uint64(1, rejected);
  pbf_writer(partial).add_string(2, cause.data(), cause.size());
  std::string body;
  pbf_writer(body).add_message(1, partial);
  return body;
}

// A google.rpc.Status, whose code OTLP lets a server leave out.
std::string FailureBody(std::string_view cause, bool as_json) {
  if (as_json) return fmt::format(R"({{"message":{}}})", AsJson(cause));
  std::string body;
  pbf_writer(body).add_string(2, cause.data(), cause.size());
  return body;
}

}  // namespace varve::server::otlp
