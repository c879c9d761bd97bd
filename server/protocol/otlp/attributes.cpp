#include "server/protocol/otlp/attributes.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "query/answer.h"
#include "server/protocol/ingest.h"
#include "server/protocol/label_key.h"
#include "server/protocol/otlp/naming.h"
#include "server/protocol/protobuf.h"
#include "server/protocol/quoting.h"

namespace varve::server::otlp {
namespace {

// NOLINTBEGIN(performance-enum-size)
enum PairField : uint32_t { kPairKey = 1, kPairValue = 2 };
enum ValueField : uint32_t {
  kStringValue = 1,
  kBoolValue,
  kIntValue,
  kDoubleValue,
  kArrayValue,
  kMapValue,
  kBytesValue
};
// NOLINTEND(performance-enum-size)
constexpr uint32_t kItem = 1;

std::pair<std::string_view, std::string_view> ReadPair(std::string_view message) {
  std::pair<std::string_view, std::string_view> pair;
  for (pbf_reader field = FieldsOf(message); field.next();) {
    if (field.tag() > kPairValue) {
      field.skip();
      continue;
    }
    std::string_view& part = field.tag() == kPairKey ? pair.first : pair.second;
    part = BytesOf(field);
  }
  return pair;
}

void AppendText(std::string_view text, bool quoted, Bytes& out) {
  if (out.size() > kMaxKeyBytes) return;
  text = text.substr(0, kMaxKeyBytes + 1);
  quoted ? AppendJsonString(text, out) : out.Append(text);
}

// Arrays and maps become JSON. It gives up once `out` is longer than any key may be.
void AppendValue(std::string_view message, size_t depth, Bytes& out) {
  if (depth > kMaxNesting) {
    throw BrokenProtobuf("an attribute is nested deeper than the limit of 64");
  }
  pbf_reader field = FieldsOf(message);
  while (field.next() && field.tag() > kBytesValue) field.skip();
  const uint32_t kind = message.empty() ? 0 : field.tag();
  if (kind == kStringValue) {
    AppendText(BytesOf(field), depth > 0, out);
  } else if (kind == kBytesValue) {
    const std::string_view bytes = BytesOf(field).substr(0, kMaxKeyBytes);
    AppendText(absl::Base64Escape({bytes.data(), bytes.size()}), depth > 0, out);
  } else if (kind == kBoolValue) {
    out.Append(VarintOf(field) != 0 ? "true" : "false");
  } else if (kind == kIntValue) {
    out.Append(fmt::format_int(static_cast<int64_t>(VarintOf(field))).c_str());
  } else if (kind == kDoubleValue) {
    std::array<char, query::kMaxValueChars> text;
    out.Append({text.data(), query::PrintValue(std::bit_cast<double>(WordOf(field)), text.data())});
  } else if (kind == kArrayValue || kind == kMapValue) {
    out.push_back(kind == kArrayValue ? '[' : '{');
    bool is_first = true;
    ForEachField(BytesOf(field), kItem, [&](std::string_view item) {
      if (out.size() > kMaxKeyBytes) return;
      if (!std::exchange(is_first, false)) out.push_back(',');
      if (kind == kArrayValue) return AppendValue(item, depth + 1, out);
      const auto [key, value] = ReadPair(item);
      AppendText(key, true, out);
      out.push_back(':');
      AppendValue(value, depth + 1, out);
    });
    out.push_back(kind == kArrayValue ? ']' : '}');
  } else if (depth > 0) {
    out.Append("null");
  }
}

}  // namespace

Status Attributes::Read(std::string_view message, uint32_t field) {
  list_.clear();
  text_.clear();
  const auto place = [this] { return static_cast<uint32_t>(text_.size()); };
  for (pbf_reader pair = FieldsOf(message); pair.next(field);) {
    const auto [key, value] = ReadPair(BytesOf(pair));
    Attribute attribute{key, place()};
    AppendLabelName(key.substr(0, kMaxKeyBytes), text_);
    attribute.value_start = place();
    AppendValue(value, 0, text_);
    attribute.end = place();
    if (!key.empty() && attribute.end != attribute.value_start) list_.push_back(attribute);
    if (list_.size() > kMaxLabels || text_.size() > kMaxKeyBytes) {
      list_.clear();
      return Error(StatusCode::kInvalid, "the attributes pass the limit of {}, or of {} bytes",
                   kMaxLabels, kMaxKeyBytes);
    }
  }
  return {};
}

std::string_view Attributes::Take(std::string_view key) {
  const auto found = std::ranges::find(list_, key, &Attribute::key);
  if (found == list_.end()) return "";
  const std::string_view value = ValueOf(*found);
  list_.erase(found);
  return value;
}

void Attributes::AppendLabels(std::span<const std::string_view> reserved, Bytes& key) {
  std::ranges::sort(list_, {},
                    [this](const Attribute& one) { return std::pair(NameOf(one), one.key); });
  std::string joined;
  for (size_t i = 0; i < list_.size(); ++i) {
    const std::string_view name = NameOf(list_[i]);
    const std::string_view value = ValueOf(list_[i]);
    if (i + 1 < list_.size() && NameOf(list_[i + 1]) == name) {
      joined.append(value).push_back(';');
      continue;
    }
    if (name != engine::kNameLabel && !std::ranges::contains(reserved, name)) {
      AppendLabel(name, joined.empty() ? value : std::string_view(joined.append(value)), key);
    }
    joined.clear();
  }
}

}  // namespace varve::server::otlp
