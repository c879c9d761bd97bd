#include "server/protocol/line/names.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/protocol/ingest.h"
#include "server/protocol/text.h"

namespace varve::server::line {

NameReader::NameReader(const char* line, std::string_view stretch, Bytes& scratch)
    : line_(line),
      source_(stretch),
      unusual_(source_.FindUnusual(stretch.data())),
      scratch_(scratch) {
  scratch_.clear();
  // Growing later would move the names already read.
  if (unusual_ != source_.end()) scratch_.reserve(stretch.size());
}

Status NameReader::Read(std::string_view role, std::string_view escapes, std::string_view& name) {
  if (unusual_ < name.data()) unusual_ = source_.FindUnusual(name.data());
  const bool plain = unusual_ >= name.data() + name.size();
  if (plain && !name.empty() && name.size() <= kMaxNameBytes) [[likely]] {
    return {};
  }
  const ptrdiff_t column = name.data() - line_ + 1;
  name = Unescape(name, escapes);
  if (const Status status = CheckName(role, name); !status.ok()) {
    return Error(StatusCode::kInvalid, "column {}: {}", column, status.message());
  }
  if (std::ranges::any_of(name, IsControl)) {
    return Error(StatusCode::kInvalid, "column {}: the {} {} holds a control character", column,
                 role, Quoted(name));
  }
  return {};
}

std::string_view NameReader::Unescape(std::string_view spelled, std::string_view escapes) {
  if (!spelled.contains('\\')) return spelled;
  const size_t start = scratch_.size();
  for (size_t i = 0; i < spelled.size(); ++i) {
    const bool is_escape = spelled[i] == '\\' && i + 1 < spelled.size() &&
                           escapes.find(spelled[i + 1]) != std::string_view::npos;
    if (!is_escape) scratch_.push_back(spelled[i]);
  }
  return scratch_.view().substr(start);
}

Status KeyDecoder::Decode(std::string_view key, engine::RowLabels& out) {
  if (key.size() > kMaxKeyBytes) {
    return Error(StatusCode::kInvalid, "the measurement and tags have {} bytes; the limit is {}",
                 key.size(), kMaxKeyBytes);
  }
  const Source source(key);
  NameReader names(key.data(), key, scratch_);
  const char* at = source.FindNameEnd(key.data());
  while (source.Peek(at) == '=') at = source.FindNameEnd(at + 1);
  out.measurement = {key.data(), at};
  VARVE_TRY(names.Read("measurement", kMeasurementEscapes, out.measurement));

  out.tags.clear();
  while (at != source.end() && out.tags.size() <= kMaxLabels) {
    const char* const equals = source.FindNameEnd(at + 1);
    std::string_view name(at + 1, equals);
    VARVE_TRY(names.Read("tag name", kNameEscapes, name));
    if (source.Peek(equals) != '=') {
      return Error(StatusCode::kInvalid, "column {}: expected '=' and a value after the tag {}",
                   equals - key.data() + 1, Quoted(name));
    }
    at = source.FindNameEnd(equals + 1);
    if (source.Peek(at) == '=') {
      return Error(StatusCode::kInvalid,
                   "column {}: found '=' in the value of the tag {}; write it as '\\='",
                   at - key.data() + 1, Quoted(name));
    }
    std::string_view value(equals + 1, at);
    VARVE_TRY(names.Read("tag value", kNameEscapes, value));
    out.tags.emplace_back(name, value);
  }
  return finisher_.Finish(out);
}

}  // namespace varve::server::line
