#include "server/protocol/row_rules.h"

#include <algorithm>
#include <vector>

#include "engine/base/error.h"
#include "server/protocol/ingest.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Prefixes the tag `name` until no other has its name. A repeated tag stays repeated, and so is
// still refused.
void MoveAside(std::string_view name, std::string& new_name, std::vector<engine::Label>& tags) {
  const auto is_taken = [&](std::string_view wanted) {
    return std::ranges::find(tags, wanted, &engine::Label::name) != tags.end();
  };
  if (!is_taken(name)) return;
  new_name = name;
  while (is_taken(new_name)) new_name.insert(0, "exported_");
  for (engine::Label& tag : tags) {
    if (tag.name == name) tag = engine::Label(new_name, tag.value);
  }
}

}  // namespace

Status CheckName(std::string_view role, std::string_view text) {
  if (text.empty()) return Error(StatusCode::kInvalid, "the {} is empty", role);
  if (text.size() > kMaxNameBytes) {
    return Error(StatusCode::kInvalid, "the {} {} has {} bytes; the limit is {}", role,
                 Quoted(text), text.size(), kMaxNameBytes);
  }
  if (!IsUtf8(text)) {
    return Error(StatusCode::kInvalid, "the {} {} is not valid UTF-8", role, Quoted(text));
  }
  return {};
}

std::string DatabaseLabel(std::string_view name, std::string_view policy) {
  if (name.empty()) return "";
  std::string label = policy.empty() ? std::string(name) : fmt::format("{}/{}", name, policy);
  const size_t slash = label.rfind('/');
  const bool has_policy = slash != std::string::npos && slash != 0;
  if (has_policy && (label.ends_with("/autogen") || label.ends_with('/'))) label.resize(slash);
  return label;
}

Status CheckRequest(std::string_view body, std::string_view database) {
  if (body.size() > kMaxDecodedBodyBytes) {
    return Error(StatusCode::kLimit, "the body has {} bytes; the limit is {}", body.size(),
                 kMaxDecodedBodyBytes);
  }
  return database.empty() ? Status() : CheckName("database name", database);
}

Status CheckIsText(std::string_view body) {
  if (body.starts_with("\xFF\xFE") || body.starts_with("\xFE\xFF")) {
    return Error(StatusCode::kInvalid, "the body is UTF-16; save it as UTF-8");
  }
  if (body.starts_with("\x1F\x8B")) {
    return Error(StatusCode::kInvalid, "the body is gzip; send it with Content-Encoding: gzip");
  }
  return {};
}

Status DecodeSorted(std::string_view key, engine::KeyDecoder& keys, engine::RowLabels& row) {
  VARVE_TRY(keys.Decode(key, row));
  std::ranges::sort(row.tags, {}, &engine::Label::name);
  const auto repeated = std::ranges::adjacent_find(row.tags, {}, &engine::Label::name);
  if (repeated == row.tags.end()) return {};
  return Error(StatusCode::kInvalid, "the tag {} is repeated", Quoted(repeated->name));
}

Fingerprint KeyContext(std::string_view protocol, std::string_view database,
                       std::span<const engine::Label> labels) {
  Fingerprint context = FingerprintOf(FingerprintOf(protocol), database);
  for (const engine::Label& label : labels) {
    context = FingerprintOf(FingerprintOf(context, label.name), label.value);
  }
  return context;
}

Status RowFinisher::Finish(engine::RowLabels& row) {
  if (row.tags.size() + labels_.size() + (database_.empty() ? 0 : 1) > kMaxLabels) {
    return Error(StatusCode::kInvalid, "there are more labels than the limit of {}", kMaxLabels);
  }
  MoveAside(engine::kNameLabel, renamed_name_, row.tags);
  for (size_t i = 0; i < labels_.size(); ++i) {
    MoveAside(labels_[i].name, renamed_labels_[i], row.tags);
    row.tags.push_back(labels_[i]);
  }
  if (!database_.empty()) {
    MoveAside(kDatabaseLabel, renamed_database_, row.tags);
    row.tags.emplace_back(kDatabaseLabel, database_);
  }
  return {};
}

}  // namespace varve::server
