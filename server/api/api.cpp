#include "server/api/api.h"

#include <algorithm>
#include <array>
#include <new>

#include "engine/base/error.h"
#include "engine/base/logging.h"
#include "server/access/confined_database.h"
#include "server/api/dialect.h"
#include "server/api/endpoints.h"
#include "server/api/gate.h"
#include "server/api/page.h"
#include "server/http/text.h"
#include "server/protocol/text.h"
#include "server/version.h"

namespace varve::server {
namespace {

using enum Dialect;
using namespace need;

// Holds the longest query, with every byte escaped.
constexpr size_t kMaxFormBytes = size_t{4} << 20;
// Most starts take less, and a client that connects at once is then never turned away.
constexpr std::chrono::milliseconds kStartPatience(500);

// As the Allow header lists them.
constexpr std::string_view kGet = "GET, HEAD";
constexpr std::string_view kPost = "POST";
constexpr std::string_view kGetOrPost = "GET, HEAD, POST";
constexpr std::string_view kPostOrPut = "POST, PUT";

enum BodyUse : uint8_t { kForm, kData };

struct Route {
  std::string_view path;  // A * stands for any text.
  std::string_view methods;
  Need need;
  Dialect dialect;
  Status (*endpoint)(Call&);
  BodyUse body = kForm;
};

constexpr auto kRoutes = std::to_array<Route>({
    {"/write", kPost, kWrite, kInfluxV1, endpoint::WriteV1, kData},
    {"/api/v2/write", kPost, kWrite, kInfluxV2, endpoint::WriteV2, kData},
    {"/api/v3/write_lp", kPost, kWrite, kInfluxV3, endpoint::WriteV3, kData},
    {"/api/v1/write", kPost, kWrite, kRemoteWrite, endpoint::RemoteWrite, kData},
    {"/api/v1/otlp/v1/metrics", kPost, kWrite, kOtlp, endpoint::WriteOtlp, kData},
    {"/api/v1/import", kPost, kWrite, kPrometheus, endpoint::Import, kData},
    {"/ping", kGet, kNothing, kInfluxV1, endpoint::Ping},
    {"/health", kGet, kNothing, kInfluxV2, endpoint::Health},
    {"/query", kGetOrPost, kReadOrWrite, kInfluxV1, endpoint::InfluxQuery},

    {"/api/v1/query", kGetOrPost, kRead, kPrometheus, endpoint::InstantQuery},
    {"/api/v1/query_range", kGetOrPost, kRead, kPrometheus, endpoint::RangeQuery},
    {"/api/v1/series", kGetOrPost, kRead, kPrometheus, endpoint::Series},
    {"/api/v1/labels", kGetOrPost, kRead, kPrometheus, endpoint::LabelNames},
    {"/api/v1/label/*/values", kGetOrPost, kRead, kPrometheus, endpoint::LabelValues},
    {"/api/v1/export", kGetOrPost, kRead, kPrometheus, endpoint::Export},
    {"/api/v1/format_query", kGetOrPost, kRead, kPrometheus, endpoint::FormatQuery},
    {"/api/v1/metadata", kGetOrPost, kRead, kPrometheus, endpoint::Metadata},
    {"/api/v1/query_exemplars", kGetOrPost, kRead, kPrometheus, endpoint::Exemplars},
    {"/api/v1/rules", kGetOrPost, kRead, kPrometheus, endpoint::Rules},
    {"/api/v1/targets", kGet, kReadAll, kPrometheus, endpoint::Targets},
    {"/api/v1/status/buildinfo", kGet, kRead, kPrometheus, endpoint::BuildInfo},
    {"/api/v1/status/tsdb", kGetOrPost, kRead, kPrometheus, endpoint::Cardinality},
    {"/api/v1/status/retention", kGet, kReadAll, kPrometheus, endpoint::Retention},
    {"/api/v1/status/aggregates", kGet, kReadAll, kPrometheus, endpoint::Aggregates},
    {"/api/v1/status/jobs", kGet, kReadAll, kPrometheus, endpoint::Jobs},

    {"/api/v1/admin/compact", kPost, kAdminAll, kPrometheus, endpoint::Compact},
    {"/api/v1/admin/tsdb/delete_series", kPostOrPut, kAdmin, kPrometheus, endpoint::DeleteSeries},
    {"/api/v1/admin/peer", kPost, kAdminAll, kPlain, endpoint::AnswerPeer, kData},
    {"/-/reload", kPostOrPut, kAdminAll, kPlain, endpoint::Reload},
    {"/-/ready", kGet, kNothing, kPlain, endpoint::Ready},
    {"/metrics", kGet, kReadAll, kPlain, endpoint::Metrics},
});

// Null if there is none.
const Route* FindRoute(std::string_view path, std::string_view& wildcard) {
  for (const Route& route : kRoutes) {
    std::string_view suffix = route.path;
    std::string_view rest = path;
    if (!TakePrefix(rest, TakeUntil(suffix, '*')) || !rest.ends_with(suffix)) continue;
    wildcard = rest.substr(0, rest.size() - suffix.size());
    if (wildcard.empty() == suffix.empty()) return &route;
  }
  return nullptr;
}

bool Allows(const Route& route, std::string_view method) {
  for (std::string_view list = route.methods; !list.empty();) {
    if (Trim(TakeUntil(list, ',')) == method) return true;
  }
  return false;
}

// A browser answers a challenge for Basic with a password box, but a script asks in its own way.
const char* ChallengeFor(const Request& request) {
  const bool is_script = !request.header("X-Requested-With").empty();
  return is_script ? R"(Bearer realm="Varve")" : R"(Basic realm="Varve")";
}

// A form's values come before the URL's, as in Prometheus.
Status ReadParameters(const Route& route, Call& call) {
  const Request& request = call.exchange.request();
  // A stranger's body must take no room from others.
  if (route.body == kForm && !route.need.is_open() && !call.exchange.body_done()) {
    Body body(call.exchange, call.services.bodies, kMaxFormBytes);
    VARVE_TRY(body.Read());
    if (request.HasMediaType("application/x-www-form-urlencoded")) {
      VARVE_TRY(call.parameters.Add(body.view()));
    } else {
      call.body_ignored = !body.view().empty();
    }
  }
  return call.parameters.Add(request.query);
}

Status RunEndpoint(const Route& route, Call& call) {
  try {
    return route.endpoint(call);
  } catch (const std::bad_alloc&) {
    return {StatusCode::kUnavailable, "the system is out of memory"};
  }
}

Status Serve(const Route& route, Call& call, const ConfinedDatabase& confined) {
  Exchange& exchange = call.exchange;
  if (const Status status = ReadParameters(route, call); !status.ok()) {
    return SendFailure(exchange, route.dialect, VerdictOnWrite(status.code()), status.message());
  }
  Status status = RunEndpoint(route, call);
  if (status.ok()) return {};
  if (confined.denied()) return SendFailure(exchange, route.dialect, kDenied, status.message());
  const Verdict verdict = (route.body == kData ? VerdictOnWrite : VerdictOnRead)(status.code());
  if (verdict.status == HttpStatus::kInternalError) {
    Log(Severity::kError, "{} failed: {}", route.path, status.message());
  }
  if (exchange.reply_started()) return status;
  return SendFailure(exchange, route.dialect, verdict, status.message());
}

}  // namespace

void Api::Start(engine::Database& database, const Membership* membership) {
  services_.membership = membership;
  services_.config.Start(database);
  started_.set_value(&database);
}

std::vector<std::string_view> Api::Paths() {
  std::vector<std::string_view> paths(kRoutes.size());
  std::ranges::transform(kRoutes, paths.begin(), &Route::path);
  return paths;
}

// A reply that cannot be sent has nobody left to tell, and the server closes its connection.
void Api::Handle(Exchange& exchange) { static_cast<void>(Dispatch(exchange)); }

void Api::Refuse(Exchange& exchange, HttpStatus status, std::string_view cause) {
  static_cast<void>(SendFailure(exchange, kPlain, {status}, cause));
}

Status Api::Dispatch(Exchange& exchange) {
  const Request& request = exchange.request();
  const Gate gate(request, services_.config.current(), services_.options.exposure);
  // In plain text, which makes Telegraf keep its data until the cause is mended.
  if (const Status status = gate.CheckOrigin(); !status.ok()) {
    return SendFailure(exchange, kPlain, {HttpStatus::kForbidden}, status.message());
  }
  if (request.path == "/-/healthy") {
    return exchange.Reply(HttpStatus::kOk, kPlainTextType, "Varve is healthy.\n");
  }
  if (const PageFile* const file = FindPageFile(request)) return SendPageFile(exchange, *file);

  std::string_view wildcard;
  const Route* const route = FindRoute(request.path, wildcard);
  if (route == nullptr) {
    return SendFailure(exchange, request.path.starts_with("/api/v1/") ? kPrometheus : kPlain,
                       {HttpStatus::kNotFound, "not_found"},
                       fmt::format("Varve has no endpoint at {}", Quoted(request.path)));
  }
  std::vector<Header>& headers = exchange.response().headers;
  if (IsInflux(route->dialect)) {
    headers = {{"X-Influxdb-Version", std::string(kVersion)}, {"X-Influxdb-Build", "Varve"}};
  }
  if (!Allows(*route, request.method)) {
    headers.push_back({"Allow", std::string(route->methods)});
    return SendFailure(
        exchange, route->dialect, {HttpStatus::kMethodNotAllowed},
        fmt::format("{} takes {}, not {}", route->path, route->methods, Quoted(request.method)));
  }
  if (const Status status = gate.Check(route->need); !status.ok()) {
    if (!gate.knows_caller()) headers.push_back({"WWW-Authenticate", ChallengeFor(request)});
    return SendFailure(exchange, route->dialect, gate.knows_caller() ? kDenied : kStranger,
                       status.message());
  }
  if (database_.wait_for(kStartPatience) != std::future_status::ready) {
    return SendFailure(exchange, route->dialect, VerdictOnRead(StatusCode::kUnavailable),
                       "the server is starting");
  }
  const Grant& grant = gate.grant();
  engine::Database& whole = *database_.get();
  ConfinedDatabase confined(whole, grant);
  Call call = {exchange, services_, grant, grant.confined() ? confined : whole, {}, wildcard};
  return Serve(*route, call, confined);
}

}  // namespace varve::server
