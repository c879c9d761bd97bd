#include "server/api/dialect.h"

#include <string>

#include "server/json/document.h"
#include "server/protocol/otlp/otlp.h"

namespace varve::server {
namespace {

using enum HttpStatus;
using json::Document;

// Telegraf resends a batch without end if it finds this phrase, which a quoted line may hold.
std::string WithoutRetryPhrase(std::string cause) {
  constexpr std::string_view kPhrase = "database not found";
  for (size_t at = 0; (at = cause.find(kPhrase, at)) != std::string::npos;) {
    cause[at + kPhrase.find(' ')] = '_';
  }
  return cause;
}

std::string_view InfluxV2Code(HttpStatus status) {
  switch (status) {
    case kUnauthorized:
      return "unauthorized";
    case kForbidden:
      return "forbidden";
    case kMethodNotAllowed:
      return "method not allowed";
    case kContentTooLarge:
      return "request too large";
    case kUnsupportedMediaType:
      return "unsupported media type";
    case kUnavailable:
      return "unavailable";
    default:
      return "invalid";
  }
}

Document InfluxV3Failure(std::string_view cause, std::span<const Refusal> refusals) {
  Document data;
  for (const Refusal& refusal : refusals) {
    data.push_back({{"original_line", refusal.text},
                    {"line_number", refusal.number},
                    {"error_message", refusal.cause}});
  }
  return {{"error", cause}, {"data", std::move(data)}};
}

}  // namespace

Verdict VerdictOnWrite(StatusCode code) {
  switch (code) {
    case StatusCode::kInvalid:
      return {kBadRequest};
    case StatusCode::kLimit:
      return {kContentTooLarge};
    case StatusCode::kUnprocessable:
      return {kUnsupportedMediaType};
    default:
      return VerdictOnRead(StatusCode::kUnavailable);
  }
}

Verdict VerdictOnRead(StatusCode code) {
  switch (code) {
    case StatusCode::kInvalid:
      return {kBadRequest};
    case StatusCode::kUnprocessable:
    case StatusCode::kLimit:
      return {kUnprocessable, "execution"};
    case StatusCode::kCanceled:
      return {kClientLeft, "canceled"};
    case StatusCode::kTimeout:
      return {kUnavailable, "timeout"};
    case StatusCode::kUnavailable:
      return {kUnavailable, "unavailable"};
    default:
      return {kInternalError, "internal"};
  }
}

Status SendFailure(Exchange& exchange, Dialect dialect, Verdict verdict, std::string_view cause,
                   std::span<const Refusal> refusals) {
  // Told so in JSON, Telegraf drops its data. In plain text it keeps it until the token is mended.
  const bool is_denial = verdict.status == kUnauthorized || verdict.status == kForbidden;
  if (is_denial && exchange.request().path == "/write") dialect = Dialect::kPlain;
  Document body;
  switch (dialect) {
    case Dialect::kPrometheus:
      body = {{"status", "error"}, {"errorType", verdict.error_type}, {"error", cause}};
      break;
    case Dialect::kInfluxV1:
      body = {{"error", WithoutRetryPhrase(std::string(cause))}};
      break;
    case Dialect::kInfluxV2:
      body = {{"code", InfluxV2Code(verdict.status)}, {"message", cause}};
      break;
    case Dialect::kInfluxV3:
      body = InfluxV3Failure(cause, refusals);
      break;
    case Dialect::kOtlp: {
      const bool is_json = !exchange.request().HasMediaType(kProtobufType);
      return exchange.Reply(verdict.status, is_json ? kJsonType : kProtobufType,
                            otlp::FailureBody(cause, is_json));
    }
    case Dialect::kRemoteWrite:
      // vmagent would offer an oversized block forever.
      if (verdict.status == kContentTooLarge &&
          exchange.request().header("User-Agent").starts_with("vmagent")) {
        verdict.status = kBadRequest;
      }
      [[fallthrough]];
    case Dialect::kPlain:
      return exchange.Reply(verdict.status, kPlainTextType, std::string(cause) + '\n');
  }
  return exchange.Reply(verdict.status, kJsonType, json::Dump(body));
}

}  // namespace varve::server
