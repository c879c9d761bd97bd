// What InfluxDB's clients ask before they write.

#include <algorithm>
#include <string>

#include "engine/base/error.h"
#include "server/api/dialect.h"
#include "server/api/endpoints.h"
#include "server/http/text.h"
#include "server/json/document.h"
#include "server/protocol/ingest.h"
#include "server/protocol/text.h"
#include "server/version.h"

namespace varve::server::endpoint {
namespace {

using json::Document;

constexpr std::string_view kSeparators = "; \t\r\n";

Status Send(Call& call, const Document& document) {
  return call.exchange.Reply(HttpStatus::kOk, kJsonType, json::Dump(document));
}

// Takes a keyword or an identifier, which may be quoted.
std::string TakeWord(std::string_view& text) {
  text = Trim(text);
  const bool quoted = TakePrefix(text, "\"");
  const std::string_view enders = quoted ? "\"" : kSeparators;
  std::string word;
  size_t at = 0;
  for (; at < text.size() && enders.find(text[at]) == std::string_view::npos; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    word.push_back(text[at]);
  }
  text.remove_prefix(std::min(at + (quoted ? 1 : 0), text.size()));
  return word;
}

Status Deny(Call& call, const Status& cause) {
  return SendFailure(call.exchange, Dialect::kInfluxV1, kDenied, cause.message());
}

Status CheckMayCreate(const Grant& grant, const std::string& name) {
  VARVE_TRY(grant.Check(need::kWrite));
  if (grant.Objection(kDatabaseLabel, name) == nullptr) return {};
  return Error(StatusCode::kInvalid, "the token may not write to the database {}", Quoted(name));
}

// A name without series has only its `db` label to be known by.
bool Owns(const Grant& grant, const std::string& database) {
  return std::ranges::all_of(grant.match, [&](const engine::Matcher& matcher) {
    return matcher.name() == kDatabaseLabel && matcher.Matches(database);
  });
}

Result<Document> ListDatabases(Call& call) {
  VARVE_ASSIGN(const auto labels,
               call.database.TakeSnapshot()->LabelValues(kDatabaseLabel, {}, {}));
  std::set<std::string> names = call.services.announced_databases.names();
  std::erase_if(names, [&](const std::string& name) { return !Owns(call.grant, name); });
  for (const std::string& label : labels) names.insert(label.substr(0, label.rfind('/')));
  Document series = {{"name", "databases"}, {"columns", Document::array({"name"})}};
  Document& rows = series["values"] = Document::array();
  for (const std::string& name : names) rows.push_back(Document::array({name}));
  return Document::array({std::move(series)});
}

}  // namespace

Status Ping(Call& call) {
  const std::string_view verbose = call.parameters.Get("verbose");
  if (verbose.empty() || verbose == "0" || verbose == "false") {
    return call.exchange.Reply(HttpStatus::kNoContent);
  }
  return Send(call, {{"version", kVersion}});
}

Status Health(Call& call) {
  return Send(call, {{"name", "influxdb"},
                     {"message", "ready for queries and writes"},
                     {"status", "pass"},
                     {"checks", Document::array()},
                     {"version", kVersion}});
}

Status InfluxQuery(Call& call) {
  std::string_view statement = Trim(call.parameters.Get("q"), kSeparators);
  if (statement.empty()) return {StatusCode::kInvalid, R"(missing required parameter "q")"};
  const std::string verb = TakeWord(statement);
  const std::string object = TakeWord(statement);
  const std::string name = TakeWord(statement);
  const auto is = [&](std::string_view other_verb, std::string_view other_object) {
    return EqualsIgnoringCase(verb, other_verb) && EqualsIgnoringCase(object, other_object);
  };

  Document result = {{"statement_id", 0}};
  if (is("CREATE", "DATABASE") && !name.empty() && !statement.contains(';')) {
    if (const Status may = CheckMayCreate(call.grant, name); !may.ok()) return Deny(call, may);
    call.services.announced_databases.Add(name);
  } else if (is("SHOW", "DATABASES") && name.empty() && statement.empty()) {
    if (const Status may = call.grant.Check(need::kRead); !may.ok()) return Deny(call, may);
    VARVE_ASSIGN(result["series"], ListDatabases(call));
  } else {
    return {StatusCode::kInvalid,
            "of InfluxQL, Varve takes only one CREATE DATABASE or SHOW DATABASES; send PromQL to "
            "/api/v1/query"};
  }
  return Send(call, {{"results", Document::array({std::move(result)})}});
}

}  // namespace varve::server::endpoint
