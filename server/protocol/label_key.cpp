#include "server/protocol/label_key.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/protocol/protobuf.h"
#include "server/protocol/refusals.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

constexpr uint32_t kLabelName = 1;
constexpr uint32_t kLabelValue = 2;

constexpr char TagOf(uint32_t field) {
  return static_cast<char>(protozero::tag_and_type(field, pbf_wire_type::length_delimited));
}

size_t FieldBytes(std::string_view text) {
  return 1 + protozero::length_of_varint(text.size()) + text.size();
}

// Calls `visit` with the name and value of each label in `key`, a run of a TimeSeries' fields.
template <typename Visit>
void ForEachLabel(std::string_view key, Visit visit) {
  for (pbf_reader series = FieldsOf(key); series.next(kLabelField);) {
    std::string_view name;
    std::string_view value;
    for (pbf_reader label = FieldsOf(BytesOf(series)); label.next();) {
      if (label.tag() == kLabelName) {
        name = BytesOf(label);
      } else if (label.tag() == kLabelValue) {
        value = BytesOf(label);
      } else {
        label.skip();
      }
    }
    visit(name, value);
  }
}

Status Add(std::string_view name, std::string_view value, engine::RowLabels& row) {
  VARVE_TRY(CheckName("label name", name));
  if (value.empty()) return {};  // To Prometheus, the same as no label.
  VARVE_TRY(CheckName("label value", value));
  if (name == engine::kNameLabel) {
    if (!row.measurement.empty()) return Error(StatusCode::kInvalid, "__name__ is repeated");
    row.measurement = value;
  } else if (row.tags.size() <= kMaxLabels) {  // One too many is enough to be refused.
    row.tags.emplace_back(name, value);
  }
  return {};
}

}  // namespace

void AppendLabel(std::string_view name, std::string_view value, Bytes& key) {
  const size_t size = FieldBytes(name) + FieldBytes(value);
  char* next = key.Extend(1 + protozero::length_of_varint(size) + size);
  const auto start_field = [&](uint32_t field, size_t bytes) {
    *next++ = TagOf(field);
    next += protozero::add_varint_to_buffer(next, bytes);
  };
  start_field(kLabelField, size);
  start_field(kLabelName, name.size());
  next = std::ranges::copy(name, next).out;
  start_field(kLabelValue, value.size());
  std::ranges::copy(value, next);
}

std::string SpellKey(std::string_view key, std::string_view /*body*/) {
  std::string metric;
  std::string labels;
  ForEachLabel(key, [&](std::string_view name, std::string_view value) {
    if (name == engine::kNameLabel && metric.empty()) {
      metric = value;
    } else {
      labels += fmt::format("{}{}=\"{}\"", labels.empty() ? "" : ",", name, value);
    }
  });
  return Excerpt(metric + "{" + labels + "}", kRefusalTextBytes);
}

void ThrowIfBroken(std::string_view key) {
  ForEachLabel(key, [](std::string_view, std::string_view) {});
}

Status LabelKeyDecoder::Decode(std::string_view key, engine::RowLabels& out) {
  out.measurement = {};
  out.tags.clear();
  Status status;
  try {
    ForEachLabel(key, [&](std::string_view name, std::string_view value) {
      if (status.ok()) status = Add(name, value, out);
    });
  } catch (const protozero::exception&) {
    return Error(StatusCode::kInvalid, "a label is broken protobuf");
  }
  VARVE_TRY(status);
  if (out.measurement.empty()) return Error(StatusCode::kInvalid, "there is no __name__ label");
  return finisher_.Finish(out);
}

}  // namespace varve::server
