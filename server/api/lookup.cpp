// Series, label names and label values.

#include <boost/locale/utf.hpp>
#include <iterator>
#include <string>

#include "engine/base/error.h"
#include "server/api/arguments.h"
#include "server/api/endpoints.h"
#include "server/api/list_reply.h"
#include "server/api/read.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server::endpoint {
namespace {

// Undoes Prometheus's escaping of a name in a path, where a_b.c is U__a__b_2e_c. One that is
// malformed stands for itself.
std::string UnescapeLabelName(std::string_view escaped) {
  namespace utf = boost::locale::utf;
  std::string_view rest = escaped;
  if (!TakePrefix(rest, "U__")) return std::string(escaped);
  std::string name;
  while (true) {
    const size_t mark = rest.find('_');
    name += rest.substr(0, mark);
    if (mark == std::string_view::npos) return name;
    rest.remove_prefix(mark + 1);
    if (rest.find('_') == std::string_view::npos) return std::string(escaped);
    const std::string_view digits = TakeUntil(rest, '_');
    const auto code = digits.empty() ? '_' : ParseInteger<uint32_t>(digits, 16);
    if (!code || !utf::is_valid_codepoint(*code)) return std::string(escaped);
    utf::utf_traits<char>::encode(*code, std::back_inserter(name));
  }
}

// `find(snapshot, scope)` gives the strings.
template <typename Find>
Status SendStrings(Call& call, const Find& find) {
  return RunRead(call, ReadKind::kLookup, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const size_t limit, LimitArgument(call.parameters));
    VARVE_ASSIGN(const Scope scope, Scope::Of(call));
    VARVE_ASSIGN(const auto strings, find(*call.database.TakeSnapshot(), scope));
    admission.KeepOnly(strings.size() * 2 * sizeof(std::string));
    return SendList(call, json::StringList(strings), {.limit = limit});
  });
}

}  // namespace

Status Series(Call& call) {
  return RunRead(call, ReadKind::kLookup, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const size_t limit, LimitArgument(call.parameters));
    VARVE_ASSIGN(const Scope scope, Scope::Of(call));
    VARVE_ASSIGN(const auto selection, Select(call, scope));
    admission.KeepOnly(2 * selection->series().size_bytes());
    return SendList(call, json::LabelSetList(selection->series()), {.limit = limit});
  });
}

Status LabelNames(Call& call) {
  return SendStrings(call, [](const engine::Snapshot& snapshot, const Scope& scope) {
    return snapshot.LabelNames(scope.selectors, scope.range);
  });
}

Status LabelValues(Call& call) {
  const std::string name = UnescapeLabelName(call.wildcard);
  if (!IsUtf8(name)) return Error(StatusCode::kInvalid, "invalid label name {}", Quoted(name));
  return SendStrings(call, [&](const engine::Snapshot& snapshot, const Scope& scope) {
    return snapshot.LabelValues(name, scope.selectors, scope.range);
  });
}

}  // namespace varve::server::endpoint
