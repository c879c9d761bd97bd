// OTLP's JSON is its protobuf in another spelling, so it is turned into that and read once.

#include <absl/strings/ascii.h>

#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <protozero/pbf_writer.hpp>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/otlp/attributes.h"
#include "server/protocol/otlp/otlp.h"

namespace varve::server::otlp {
namespace {

using Json = nlohmann::json;
using protozero::pbf_writer;

enum Type : uint8_t {
  kString,
  kBool,
  kVarint,
  kZigZag,
  kFixed,
  kDouble,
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
  kNumber,
  kHistogram,
  kExponential,
  kSummary,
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
const std::vector<Field>& FieldsOf(Type message) {
  static const auto kMessages = [] {
    const Field temporality{"aggregationTemporality", 2, kVarint};
    const Field time{"timeUnixNano", 3, kFixed};
    const Field count{"count", 4, kFixed};
    const Field sum{"sum", 5, kDouble};
    // clang-format off
    return std::map<Type, std::vector<Field>>{
        {kRequest, {{"resourceMetrics", 1, kResourceMetrics}}},
        {kResourceMetrics, {{"resource", 1, kResource}, {"scopeMetrics", 2, kScopeMetrics}}},
        {kResource, {{"attributes", 1, kPair}}},
        {kScopeMetrics, {{"metrics", 2, kMetric}}},
        {kMetric, {{"name", 1, kString}, {"description", 2, kString}, {"unit", 3, kString},
                   {"gauge", 5, kNumbers}, {"sum", 7, kNumbers}, {"histogram", 9, kHistograms},
                   {"exponentialHistogram", 10, kExponentials}, {"summary", 11, kSummaries}}},
        {kNumbers, {{"dataPoints", 1, kNumber}, temporality, {"isMonotonic", 3, kBool}}},
        {kHistograms, {{"dataPoints", 1, kHistogram}, temporality}},
        {kExponentials, {{"dataPoints", 1, kExponential}, temporality}},
        {kSummaries, {{"dataPoints", 1, kSummary}}},
        {kNumber, {time, {"attributes", 7, kPair}, {"asDouble", 4, kDouble}, {"asInt", 6, kFixed},
                   {"exemplars", 5, kExemplar}, {"flags", 8, kVarint}}},
        {kHistogram, {time, count, sum, {"attributes", 9, kPair}, {"bucketCounts", 6, kFixed},
                      {"explicitBounds", 7, kDouble}, {"exemplars", 8, kExemplar},
                      {"flags", 10, kVarint}}},
        {kExponential, {time, count, sum, {"attributes", 1, kPair}, {"scale", 6, kZigZag},
                        {"zeroCount", 7, kFixed}, {"positive", 8, kBuckets},
                        {"negative", 9, kBuckets}, {"flags", 10, kVarint},
                        {"exemplars", 11, kExemplar}, {"zeroThreshold", 14, kDouble}}},
        {kSummary, {time, count, sum, {"attributes", 7, kPair}, {"quantileValues", 6, kQuantile},
                    {"flags", 8, kVarint}}},
        {kBuckets, {{"offset", 1, kZigZag}, {"bucketCounts", 2, kVarint}}},
        {kQuantile, {{"quantile", 1, kDouble}, {"value", 2, kDouble}}},
        {kPair, {{"key", 1, kString}, {"value", 2, kValue}}},
        {kValue, {{"stringValue", 1, kString}, {"boolValue", 2, kBool}, {"intValue", 3, kVarint},
                  {"doubleValue", 4, kDouble}, {"arrayValue", 5, kArray}, {"kvlistValue", 6, kMap},
                  {"bytesValue", 1, kString}}},
        {kArray, {{"values", 1, kValue}}},
        {kMap, {{"values", 1, kPair}}},
        {kExemplar, {}}};
    // clang-format on
  }();
  return kMessages.at(message);
}

// Some senders keep protobuf's own spelling, and to ignore that would drop their data in silence.
std::string AsCamelCase(std::string name) {
  for (size_t at = 0; (at = name.find('_', at)) != std::string::npos && at + 1 < name.size();) {
    name.replace(at, 2, 1, absl::ascii_toupper(name[at + 1]));
    ++at;
  }
  return name;
}

std::optional<uint64_t> IntegerOf(const Json& value) {
  if (value.is_number_integer()) return value.get<uint64_t>();
  if (value.is_number_float()) {
    const auto number = value.get<double>();
    if (number != std::trunc(number) || std::abs(number) >= 0x1p63) return std::nullopt;
    return static_cast<int64_t>(number);
  }
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (text == "AGGREGATION_TEMPORALITY_DELTA") return 1;
  if (text == "AGGREGATION_TEMPORALITY_CUMULATIVE") return 2;
  return text.starts_with('-') ? std::optional<uint64_t>(ParseInteger<int64_t>(text))
                               : ParseInteger<uint64_t>(text);
}

// As text it may also be NaN, Infinity or -Infinity.
std::optional<double> FloatOf(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  const std::string_view text = value.get_ref<const std::string&>();
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Status Expected(std::string_view what) { return Error(StatusCode::kInvalid, " must be {}", what); }

Status WriteMessage(const Json& object, Type type, size_t depth, std::string& out);

// The message of a failure starts with the rest of the path to its place.
Status WriteValue(const Json& value, const Field& field, size_t depth, std::string& out) {
  pbf_writer writer(out);
  if (field.type >= kRequest) {
    std::string message;
    VARVE_TRY(WriteMessage(value, field.type, depth + 1, message));
    writer.add_message(field.number, message);
  } else if (field.type == kString) {
    if (!value.is_string()) return Expected("a string");
    writer.add_string(field.number, value.get_ref<const std::string&>());
  } else if (field.type == kBool) {
    if (!value.is_boolean()) return Expected("true or false");
    writer.add_bool(field.number, value.get<bool>());
  } else if (field.type == kDouble) {
    const std::optional<double> number = FloatOf(value);
    if (!number) return Expected("a number");
    writer.add_double(field.number, *number);
  } else if (const std::optional<uint64_t> number = IntegerOf(value); !number) {
    return Expected("a whole number that fits 64 bits");
  } else if (field.type == kZigZag) {
    if (!std::in_range<int32_t>(int64_t(*number))) return Expected("a number that fits 32 bits");
    writer.add_sint32(field.number, static_cast<int32_t>(*number));
  } else {
    field.type == kFixed ? writer.add_fixed64(field.number, *number)
                         : writer.add_uint64(field.number, *number);
  }
  return {};
}

Status WriteMessage(const Json& object, Type type, size_t depth, std::string& out) {
  if (!object.is_object()) return Expected("an object");
  if (depth > 3 * kMaxNesting) return Expected("nested less deeply");
  const std::vector<Field>& fields = FieldsOf(type);
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    const auto field = key.contains('_') ? std::ranges::find(fields, AsCamelCase(key), &Field::name)
                                         : std::ranges::find(fields, key, &Field::name);
    if (field == fields.end() || value.is_null()) continue;
    const bool is_list = value.is_array();
    for (size_t i = 0; i < (is_list ? value.size() : 1); ++i) {
      const Status written = WriteValue(is_list ? value[i] : value, *field, depth, out);
      if (written.ok()) continue;
      return Error(StatusCode::kInvalid, ".{}{}{}", field->name,
                   is_list ? fmt::format("[{}]", i) : "", written.message());
    }
  }
  return {};
}

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Result<std::string> FromJson(std::string_view json) {
  std::string message;
  try {
    const Status written = WriteMessage(Json::parse(json), kRequest, 0, message);
    if (!written.ok()) return Error(StatusCode::kInvalid, "the request{}", written.message());
  } catch (const Json::parse_error& error) {
    return Error(StatusCode::kInvalid, "the body is not valid JSON at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    return Status(StatusCode::kInvalid, "a number is too large for a float64");
  }
  return message;
}

std::string SuccessBody(size_t rejected, std::string_view cause, bool as_json) {
  if (cause.empty()) return as_json ? "{}" : "";
  if (as_json) {
    return Dump({{"partialSuccess",
                  {{"rejectedDataPoints", std::to_string(rejected)}, {"errorMessage", cause}}}});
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
  if (as_json) return Dump({{"message", cause}});
  std::string body;
  pbf_writer(body).add_string(2, cause.data(), cause.size());
  return body;
}

}  // namespace varve::server::otlp
