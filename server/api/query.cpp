// PromQL over HTTP.

#include "query/query.h"

#include <array>

#include "engine/base/error.h"
#include "server/api/arguments.h"
#include "server/api/endpoints.h"
#include "server/api/list_reply.h"
#include "server/api/query_stats.h"
#include "server/api/read.h"
#include "server/json/result_list.h"

namespace varve::server::endpoint {
namespace {

// In the order of query::ValueType.
constexpr auto kResultTypes =
    std::to_array<std::string_view>({"scalar", "string", "vector", "matrix"});

Result<query::Answer> Evaluate(Call& call, Admission& admission, query::Request& request,
                               QueryTimes& times) {
  const query::Limits& limits = call.services.options.query_limits;
  request.poll = [&] { return admission.Check(); };
  request.limits = limits;
  const auto attempt = [&] {
    request.limits.max_memory_bytes = admission.max_bytes();
    return query::Evaluate(request, *call.database.TakeSnapshot(), call.services.threads);
  };
  if (auto answer = attempt(); answer.status().code() != StatusCode::kLimit) return answer;
  // Text that is past a limit need not wait for its turn to be told so.
  VARVE_TRY(query::CheckSyntax(request.expression, limits));
  const auto requeued = SteadyClock::now();
  VARVE_TRY(admission.EnterHeavy());
  times.queued += SteadyClock::now() - requeued;
  return attempt();
}

Result<bool> AggregatesArgument(const Parameters& parameters) {
  const std::string_view value = parameters.Get("aggregates");
  if (value.empty() || value == "on" || value == "off") return value != "off";
  return BadArgument("aggregates", "it must be on or off");
}

// `request` has its times.
Status Answer(Call& call, Admission& admission, SteadyClock::time_point arrival,
              query::Request request) {
  QueryTimes times{.queued = SteadyClock::now() - arrival};
  request.keep_account = !call.parameters.Get("stats").empty();
  VARVE_ASSIGN(request.use_aggregates, AggregatesArgument(call.parameters));
  request.expression = call.parameters.Get("query");
  VARVE_ASSIGN(const size_t limit, LimitArgument(call.parameters));
  VARVE_ASSIGN(const int64_t lookback_ns, DurationArgument(call.parameters, "lookback_delta", 0));
  if (lookback_ns < 0) return BadArgument("lookback_delta", "it must not be negative");
  const std::shared_ptr<const Config> config = call.services.config.current();
  if (lookback_ns != 0) {
    request.lookback_ns = lookback_ns;
  } else {
    request.lookback_rules = config->lookback_rules;
  }

  Result<query::Answer> answer = Evaluate(call, admission, request, times);
  times.total = SteadyClock::now() - arrival;
  if (answer.status().code() == StatusCode::kInvalid) {
    return BadArgument("query", answer.status().message());
  }
  VARVE_TRY(answer.status());
  admission.KeepOnly(answer->storage_bytes + std::span(answer->series).size_bytes());
  return SendList(call, json::ResultList(*answer),
                  {.result_type = kResultTypes[static_cast<size_t>(answer->type)],
                   .limit = limit,
                   .warnings = std::move(answer->warnings),
                   .infos = std::move(answer->infos),
                   .stats = request.keep_account ? FormatQueryStats(times, answer->account) : ""});
}

// Answers give times in milliseconds, so a step is cut to those.
Result<int64_t> StepArgument(const Call& call, TimeRange range) {
  VARVE_ASSIGN(int64_t step_ns, DurationArgument(call.parameters, "step", std::nullopt));
  if (step_ns < kNanosPerMilli) {
    return BadArgument("step",
                       "zero or negative query resolution step widths are not accepted: use 1ms "
                       "or more");
  }
  step_ns -= step_ns % kNanosPerMilli;
  const uint64_t span_ns = static_cast<uint64_t>(range.last) - static_cast<uint64_t>(range.first);
  const size_t max_points = call.services.options.query_limits.max_points;
  if (span_ns / step_ns <= max_points) return step_ns;
  return Error(StatusCode::kInvalid,
               "exceeded maximum resolution of {} points per timeseries: use a longer step",
               max_points);
}

}  // namespace

Status InstantQuery(Call& call) {
  const auto arrival = SteadyClock::now();
  return RunRead(call, ReadKind::kInstant, [&](Admission& admission) -> Status {
    // Rounded up, so that it sees a sample that was stamped a moment ago.
    const Timestamp now = call.services.options.clock->Now() + kNanosPerMilli - 1;
    VARVE_ASSIGN(const Timestamp time,
                 TimeArgument(call.parameters, "time", now - now % kNanosPerMilli));
    return Answer(call, admission, arrival, {.start = time, .end = time});
  });
}

Status RangeQuery(Call& call) {
  const auto arrival = SteadyClock::now();
  return RunRead(call, ReadKind::kRange, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const TimeRange range, RangeArgument(call.parameters, std::nullopt));
    VARVE_ASSIGN(const int64_t step_ns, StepArgument(call, range));
    return Answer(call, admission, arrival,
                  {.start = range.first, .end = range.last, .step_ns = step_ns});
  });
}

}  // namespace varve::server::endpoint
