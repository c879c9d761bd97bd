#pragma once

// Each family of clients reads failures in its own way.

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/base/status.h"
#include "server/http/exchange.h"
#include "server/protocol/ingest.h"

namespace varve::server {

enum class Dialect : uint8_t {
  kPlain,
  kPrometheus,
  kInfluxV1,
  kInfluxV2,
  kInfluxV3,
  kRemoteWrite,
  kOtlp
};

inline constexpr std::string_view kProtobufType = "application/x-protobuf";

inline bool IsInflux(Dialect dialect) {
  return dialect >= Dialect::kInfluxV1 && dialect <= Dialect::kInfluxV3;
}

// How one failure is told over HTTP and, for Prometheus's clients, in "errorType".
struct Verdict {
  HttpStatus status;
  std::string_view error_type = "bad_data";
};

// For a request without a known token, and for one that its token does not allow.
inline constexpr Verdict kStranger = {HttpStatus::kUnauthorized, "unauthorized"};
inline constexpr Verdict kDenied = {HttpStatus::kForbidden, "forbidden"};

// For a failure to take in a request. Senders drop their data on a 4xx and retry on a 503.
Verdict VerdictOnWrite(StatusCode code);
// For a failure to answer one.
Verdict VerdictOnRead(StatusCode code);

// Sends a whole reply. Only InfluxDB 3's dialect has a place for `refusals`.
Status SendFailure(Exchange& exchange, Dialect dialect, Verdict verdict, std::string_view cause,
                   std::span<const Refusal> refusals = {});

}  // namespace varve::server
