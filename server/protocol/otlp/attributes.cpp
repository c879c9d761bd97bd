#include "server/protocol/otlp/attributes.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>

#include "query/answer.h"
#include "server/protocol/ingest.h"
#include "server/protocol/label_key.h"
#include "server/protocol/otlp/naming.h"
#include "server/protocol/protobuf.h"
#include "server/protocol/quoting.h"

namespace varve::server::otlp {
namespace {

// NOLINTBEGIN(performance-enum-size)
enum PairField : uint32_t { kKey = 1, kValue = 2 };
enum ValueField : uint32_t { kString = 1, kBool, kInt, kDouble, kArray, kMap, kBytes };
// NOLINTEND(performance-enum-size)
constexpr uint32_t kItem = 1;

std::pair<std::string_view, std::string_view> ReadPair(std::string_view message) {
  std::pair<std::string_view, std::string_view> pair;
  for (pbf_reader field = FieldsOf(message); field.next();) {
    if (field.tag() > kValue) {
      field.skip();
      continue;
    }
    std::string_view& part = field.tag() == kKey ? pair.first : pair.second;
    part = BytesOf(field);
  }
  return pair;
}

void AppendText(std::string_view text, bool quoted, std::string& out) {
  Bytes json;
  if (quoted) AppendJsonString(text, json);
  out += quoted ? json.view() : text;
}

// Arrays and maps become JSON.
void AppendValue(std::string_view message, size_t depth, std::string& out) {
  if (depth > kMaxNesting)
    throw BrokenProtobuf("an attribute is nested deeper than the limit of 64");
  pbf_reader field = FieldsOf(message);
  while (field.next() && field.tag() > kBytes) field.skip();
  const uint32_t kind = message.empty() ? 0 : field.tag();
  if (kind == kString) {
    AppendText(BytesOf(field), depth > 0, out);
  } else if (kind == kBytes) {
    const std::string_view bytes = BytesOf(field);
    AppendText(absl::Base64Escape({bytes.data(), bytes.size()}), depth > 0, out);
  } else if (kind == kBool) {
    out += VarintOf(field) != 0 ? "true" : "false";
  } else if (kind == kInt) {
    out += fmt::format_int(static_cast<int64_t>(VarintOf(field))).c_str();
  } else if (kind == kDouble) {
    std::array<char, query::kMaxValueChars> text;
    out.append(text.data(), query::PrintValue(std::bit_cast<double>(WordOf(field)), text.data()));
  } else if (kind == kArray || kind == kMap) {
    out += kind == kArray ? '[' : '{';
    bool is_first = true;
    ForEachField(BytesOf(field), kItem, [&](std::string_view item) {
      if (!std::exchange(is_first, false)) out += ',';
      if (kind == kArray) return AppendValue(item, depth + 1, out);
      const auto [key, value] = ReadPair(item);
      AppendText(key, true, out);
      AppendValue(value, depth + 1, out += ':');
    });
    out += kind == kArray ? ']' : '}';
  } else if (depth > 0) {
    out += "null";
  }
}

}  // namespace

void Attributes::Read(std::string_view message, uint32_t field) {
  size_ = 0;
  ForEachField(message, field, [this](std::string_view pair) {
    if (size_ > kMaxLabels) return;
    if (size_ == list_.size()) list_.emplace_back();
    Attribute& attribute = list_[size_];
    const auto [key, value] = ReadPair(pair);
    attribute.key = key;
    attribute.name.clear();
    attribute.value.clear();
    AppendLabelName(key, attribute.name);
    AppendValue(value, 0, attribute.value);
    size_ += key.empty() || attribute.value.empty() ? 0 : 1;
  });
}

std::string Attributes::Take(std::string_view key) {
  const std::span attributes(list_.data(), size_);
  const auto found = std::ranges::find(attributes, key, &Attribute::key);
  if (found == attributes.end()) return "";
  std::swap(*found, list_[--size_]);
  return list_[size_].value;
}

void Attributes::AppendLabels(std::span<const std::string_view> reserved, Bytes& key) {
  const std::span attributes(list_.data(), size_);
  const auto order = [](const Attribute& each) { return std::tie(each.name, each.key); };
  if (!std::ranges::is_sorted(attributes, {}, order)) std::ranges::sort(attributes, {}, order);
  std::string joined;
  for (size_t i = 0; i < size_; ++i) {
    const auto& [own_name, name, value] = attributes[i];
    if (i + 1 < size_ && attributes[i + 1].name == name) {
      joined += value + ';';
      continue;
    }
    if (name != engine::kNameLabel && !std::ranges::contains(reserved, name)) {
      AppendLabel(name, joined.empty() ? value : joined += value, key);
    }
    joined.clear();
  }
}

}  // namespace varve::server::otlp
