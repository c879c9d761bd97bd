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

Status CheckRequest(std::string_view body, std::string_view database) {
  if (body.size() > kMaxDecodedBodyBytes) {
    return Error(StatusCode::kLimit, "the body has {} bytes; the limit is {}", body.size(),
                 kMaxDecodedBodyBytes);
  }
  return database.empty() ? Status() : CheckName("database name", database);
}

Fingerprint KeyContext(std::string_view protocol, std::string_view database) {
  return FingerprintOf(FingerprintOf(protocol), database);
}

Status RowFinisher::Finish(engine::RowLabels& row) {
  if (row.tags.size() + (database_.empty() ? 0 : 1) > kMaxLabels) {
    return Error(StatusCode::kInvalid, "there are more labels than the limit of {}", kMaxLabels);
  }
  MoveAside(engine::kNameLabel, renamed_name_, row.tags);
  if (!database_.empty()) {
    MoveAside(kDatabaseLabel, renamed_database_, row.tags);
    row.tags.emplace_back(kDatabaseLabel, database_);
  }
  return {};
}

}  // namespace varve::server
