#include "server/api/read.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/api/arguments.h"

namespace varve::server {
namespace {

class Running {
 public:
  explicit Running(Services& services) : count_(services.reads_running) { ++count_; }
  Running(const Running&) = delete;
  ~Running() { --count_; }

 private:
  std::atomic<uint64_t>& count_;
};

Status Admit(Call& call, const std::function<Status(Admission&)>& read) {
  const int64_t most_ns = call.services.options.query_timeout.count();
  VARVE_ASSIGN(const int64_t asked_ns, DurationArgument(call.parameters, "timeout", most_ns));
  if (asked_ns < 0) return BadArgument("timeout", "it must not be negative");
  Admission admission(call, std::chrono::nanoseconds(std::min(asked_ns, most_ns)));
  VARVE_TRY(admission.EnterLight());
  const Running running(call.services);
  return read(admission);
}

}  // namespace

Admission::Admission(Call& call, std::chrono::nanoseconds timeout)
    : call_(call),
      timeout_(timeout),
      light_(call.services.light_queries),
      heavy_(call.services.heavy_queries) {}

Status Admission::Check() const {
  if (SteadyClock::now() - start_ < timeout_) return call_.exchange.CheckClient();
  return Error(StatusCode::kTimeout, "query timed out after {} s",
               std::chrono::duration<double>(timeout_).count());
}

Status Admission::EnterLight() {
  VARVE_TRY(light_.Grow(call_.services.options.light_query_bytes, [this] { return Check(); }));
  return Check();
}

Status Admission::EnterHeavy() {
  light_.Shrink(0);
  return heavy_.Grow(call_.services.options.query_limits.max_memory_bytes,
                     [this] { return Check(); });
}

void Admission::KeepOnly(size_t bytes) {
  light_.Shrink(bytes);
  heavy_.Shrink(bytes);
}

Status RunRead(Call& call, ReadKind kind, const std::function<Status(Admission&)>& read) {
  const auto start = SteadyClock::now();
  Status status = Admit(call, read);
  ReadCounters& counters = call.services.reads[static_cast<size_t>(kind)];
  counters.duration.Record(SteadyClock::now() - start);
  if (!status.ok()) ++counters.failures;
  return status;
}

Result<Scope> Scope::Of(const Call& call, int64_t unit_ns) {
  Scope scope;
  VARVE_ASSIGN(scope.selectors, MatchArgument(call.parameters, call.services.options.query_limits));
  VARVE_ASSIGN(scope.range, RangeArgument(call.parameters, TimeRange(), unit_ns));
  return scope;
}

Result<std::unique_ptr<engine::Selection>> Select(Call& call, const Scope& scope) {
  if (scope.selectors.empty()) {
    return Status(StatusCode::kInvalid,
                  R"(no match[] parameter provided; {__name__!=""} names every series)");
  }
  return call.database.TakeSnapshot()->Select(
      scope.selectors, {.range = scope.range,
                        .only_present = true,
                        .max_series = call.services.options.query_limits.max_series});
}

}  // namespace varve::server
