// The key of a series that is named by its labels alone. It is spelled as remote write 1.0 sends
// it, as a run of protobuf fields, so that those keys need no copy.

#pragma once

#include <string>

#include "engine/write_batch.h"
#include "server/protocol/row_rules.h"

namespace varve::server {

inline constexpr uint32_t kLabelField = 1;

void AppendLabel(std::string_view name, std::string_view value, Bytes& key);

// As in up{job="a"}, for a Refusal. Throws if the key is broken protobuf.
std::string SpellKey(std::string_view key, std::string_view body = {});
void ThrowIfBroken(std::string_view key);

// What to add to a key's fingerprint.
inline Fingerprint LabelKeyContext(std::string_view database,
                                   std::span<const engine::Label> labels = {}) {
  return KeyContext("labels", database, labels);
}

class LabelKeyDecoder final : public engine::KeyDecoder {
 public:
  // As for a RowFinisher.
  explicit LabelKeyDecoder(std::string_view database, std::span<const engine::Label> labels = {})
      : finisher_(database, labels) {}

  Status Decode(std::string_view key, engine::RowLabels& out) override;

 private:
  RowFinisher finisher_;
};

}  // namespace varve::server
