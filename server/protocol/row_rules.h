#pragma once

// The rules for a row's labels that hold whatever the protocol.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/hash.h"
#include "engine/base/status.h"
#include "engine/write_batch.h"

namespace varve::server {

// Fails unless `text` is UTF-8, not empty and within kMaxNameBytes. `role` names it in the message.
Status CheckName(std::string_view role, std::string_view text);

// The value of the `db` label. InfluxDB 1 reads a bucket as "database/retention policy".
std::string DatabaseLabel(std::string_view name, std::string_view policy);

// The faults that concern a whole request.
Status CheckRequest(std::string_view body, std::string_view database);

// A body that is not UTF-8 text at all gets one clear answer, and no list of garbled lines.
Status CheckIsText(std::string_view body);

// Decodes a key as the engine would: with its tags sorted, and refused if one repeats.
Status DecodeSorted(std::string_view key, engine::KeyDecoder& keys, engine::RowLabels& row);

// What to add to a key's fingerprint, since the same bytes may name another row elsewhere.
Fingerprint KeyContext(std::string_view protocol, std::string_view database,
                       std::span<const engine::Label> labels = {});

// Gives rows the labels that Varve sets.
class RowFinisher {
 public:
  // Both are borrowed, and may be empty. No name is set twice.
  explicit RowFinisher(std::string_view database, std::span<const engine::Label> labels = {})
      : database_(database), labels_(labels), renamed_labels_(labels.size()) {}

  // Renames the tags that collide with those labels, adds them and applies kMaxLabels. The
  // new names last until the next call.
  Status Finish(engine::RowLabels& row);

 private:
  std::string_view database_;
  std::span<const engine::Label> labels_;
  std::vector<std::string> renamed_labels_;
  std::string renamed_name_;
  std::string renamed_database_;
};

}  // namespace varve::server
