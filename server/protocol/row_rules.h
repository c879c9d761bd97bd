#pragma once

// The rules for a row's labels that hold whatever the protocol.

#include <string>
#include <string_view>

#include "engine/base/hash.h"
#include "engine/base/status.h"
#include "engine/write_batch.h"

namespace varve::server {

// Fails unless `text` is UTF-8, not empty and within kMaxNameBytes. `role` names it in the message.
Status CheckName(std::string_view role, std::string_view text);

// The faults that concern a whole request.
Status CheckRequest(std::string_view body, std::string_view database);

// What to add to a key's fingerprint, since the same bytes may name another row elsewhere.
Fingerprint KeyContext(std::string_view protocol, std::string_view database);

// Gives rows the labels that Varve sets.
class RowFinisher {
 public:
  // `database` is borrowed, and may be empty.
  explicit RowFinisher(std::string_view database) : database_(database) {}

  // Renames the tags that collide with those labels, adds the database and applies kMaxLabels. The
  // new names last until the next call.
  Status Finish(engine::RowLabels& row);

 private:
  std::string_view database_;
  std::string renamed_name_;
  std::string renamed_database_;
};

}  // namespace varve::server
