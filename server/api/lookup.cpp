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
    if (!rest.contains('_')) return std::string(escaped);
    const std::string_view digits = TakeUntil(rest, '_');
    const auto code = digits.empty() ? '_' : ParseInteger<uint32_t>(digits, 16);
    if (!code || !utf::is_valid_codepoint(*code)) return std::string(escaped);
    utf::utf_traits<char>::encode(*code, std::back_inserter(name));
  }
}

// One more than the limit tells that the list was cut.
size_t EnoughFor(size_t limit) { return limit == SIZE_MAX ? limit : limit + 1; }

// `find(snapshot, selectors, options)` gives the strings.
template <typename Find>
Status SendStrings(Call& call, const Find& find) {
  return RunRead(call, ReadKind::kLookup, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const size_t limit, LimitArgument(call.parameters));
    VARVE_ASSIGN(const Scope scope, Scope::Of(call));
    VARVE_ASSIGN(const auto strings, admission.LightThenHeavy([&] {
      return find(*call.database.TakeSnapshot(), scope.selectors,
                  engine::LookupOptions{scope.range, EnoughFor(limit), admission.budget()});
    }));
    size_t bytes = strings.capacity() * sizeof(std::string);
    for (const std::string& text : strings) bytes += text.size();
    admission.KeepOnly(bytes);
    return SendList(call, json::StringList(strings), {.limit = limit});
  });
}

}  // namespace

Status Series(Call& call) {
  return RunRead(call, ReadKind::kLookup, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const size_t limit, LimitArgument(call.parameters));
    VARVE_ASSIGN(const Scope scope, Scope::Of(call));
    VARVE_ASSIGN(const auto selection, admission.LightThenHeavy([&] {
      return Select(*call.database.TakeSnapshot(), scope,
                    {.max_series = call.services.options.query_limits.max_series,
                     .enough_series = EnoughFor(limit),
                     .budget = admission.budget()});
    }));
    admission.KeepOnly(selection->memory_bytes());
    return SendList(call, json::LabelSetList(selection->series()), {.limit = limit});
  });
}

Status LabelNames(Call& call) {
  return SendStrings(call, std::mem_fn(&engine::Snapshot::LabelNames));
}

Status LabelValues(Call& call) {
  const std::string name = UnescapeLabelName(call.wildcard);
  if (!IsUtf8(name)) return Error(StatusCode::kInvalid, "invalid label name {}", Quoted(name));
  return SendStrings(call, [&](const engine::Snapshot& snapshot, const auto&... scope) {
    return snapshot.LabelValues(name, scope...);
  });
}

}  // namespace varve::server::endpoint
