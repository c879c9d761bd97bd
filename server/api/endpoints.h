#pragma once

// The endpoints; docs/http-api.md describes them. Each sends its reply, or returns a failure for
// the router to send in the route's dialect.

#include "engine/base/status.h"
#include "server/api/call.h"

namespace varve::server::endpoint {

// write.cpp
Status WriteV1(Call& call);
Status WriteV2(Call& call);
Status WriteV3(Call& call);
Status RemoteWrite(Call& call);
Status WriteOtlp(Call& call);
Status Import(Call& call);

// influx_handshake.cpp
Status Ping(Call& call);
Status Health(Call& call);
Status InfluxQuery(Call& call);

// query.cpp
Status InstantQuery(Call& call);
Status RangeQuery(Call& call);

// lookup.cpp
Status Series(Call& call);
Status LabelNames(Call& call);
Status LabelValues(Call& call);

// export.cpp
Status Export(Call& call);

// status.cpp
Status FormatQuery(Call& call);
Status Metadata(Call& call);
Status BuildInfo(Call& call);
Status Cardinality(Call& call);
Status Exemplars(Call& call);

// rules.cpp
Status Rules(Call& call);
Status Aggregates(Call& call);

// retention.cpp
Status Retention(Call& call);
Status Jobs(Call& call);

// targets.cpp
Status Targets(Call& call);

// deletion.cpp
Status DeleteSeries(Call& call);

// operation.cpp
Status Ready(Call& call);
Status Compact(Call& call);
Status Reload(Call& call);
Status AnswerPeer(Call& call);

// metrics.cpp
Status Metrics(Call& call);

}  // namespace varve::server::endpoint
