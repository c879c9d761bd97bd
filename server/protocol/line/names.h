#pragma once

// Line protocol's measurements, tags and field names.

#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "engine/write_batch.h"
#include "server/protocol/line/source.h"
#include "server/protocol/row_rules.h"

namespace varve::server::line {

// The bytes that a backslash escapes.
inline constexpr std::string_view kMeasurementEscapes = ", ";
inline constexpr std::string_view kNameEscapes = ",= ";

// Checks and unescapes the names within one stretch of a line, from left to right.
class NameReader {
 public:
  // Columns count from `line`. Names with escapes are put in `scratch`, whose content is replaced.
  NameReader(const char* line, std::string_view stretch, Bytes& scratch);

  // Replaces `name`, as it was spelled, with what it means. `role` names it in a failure.
  Status Read(std::string_view role, std::string_view escapes, std::string_view& name);

 private:
  std::string_view Unescape(std::string_view spelled, std::string_view escapes);

  const char* line_;
  Source source_;
  const char* unusual_;  // The text from the last name read up to here needs no closer look.
  Bytes& scratch_;
};

// Decodes what precedes a line's fields.
class KeyDecoder final : public engine::KeyDecoder {
 public:
  explicit KeyDecoder(std::string_view database, std::span<const engine::Label> labels = {})
      : finisher_(database, labels) {}

  Status Decode(std::string_view key, engine::RowLabels& out) override;

 private:
  RowFinisher finisher_;
  Bytes scratch_;
};

}  // namespace varve::server::line
