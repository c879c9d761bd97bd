#include "server/api/read.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/api/arguments.h"

namespace varve::server {
namespace {

// A dashboard's query takes less, and so is never refused for the length of others.
constexpr size_t kUncountedParameterBytes = size_t{64} << 10;
// It stays in the processor's cache until the kernel copies it.
constexpr size_t kMostPrintBytes = size_t{2} << 20;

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
  MemoryBudget::Lease parameters(call.services.long_parameters);
  const size_t parameter_bytes = call.parameters.memory_bytes();
  if (parameter_bytes > kUncountedParameterBytes && !parameters.TryGrow(parameter_bytes)) {
    return {StatusCode::kUnavailable,
            "the server is busy: very long queries fill their share of --memory"};
  }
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
      heavy_(call.services.heavy_request) {
  call_.exchange.set_on_slow_reader([this] { return CheckSlowReader(); });
}

Admission::~Admission() { call_.exchange.set_on_slow_reader(nullptr); }

Status Admission::Check() const {
  if (SteadyClock::now() - start_ < timeout_) return call_.exchange.CheckClient();
  return Error(StatusCode::kTimeout, "query timed out after {} s",
               std::chrono::duration<double>(timeout_).count());
}

Status Admission::EnterLight(size_t parts) {
  light_.Shrink(0);
  const size_t bytes =
      std::min(parts * call_.services.options.light_query_bytes, light_.max_bytes());
  VARVE_TRY(light_.Grow(bytes, [this] { return Check(); }));
  return Check();
}

Status Admission::EnterHeavy() {
  light_.Shrink(0);
  return heavy_.Grow(call_.services.options.query_limits.max_memory_bytes,
                     [this] { return Check(); });
}

engine::Budget Admission::budget(double share) const {
  return {&call_.services.threads, static_cast<size_t>(share * static_cast<double>(max_bytes())),
          [this] { return Check(); }};
}

void Admission::KeepOnly(size_t bytes) {
  // The text, and the same compressed.
  bytes += 2 * PrintBytes(call_.services.options);
  light_.Shrink(bytes);
  if (heavy_.bytes() != 0 && bytes <= light_.max_bytes() / 2 && light_.TryGrow(bytes)) {
    heavy_.Shrink(0);
  }
}

Status Admission::CheckSlowReader() {
  // An answer also keeps the heads that it read, which only matters once they are sealed.
  const auto heads_pile_up = [&] {
    if (SteadyClock::now() < next_head_check_) return false;
    next_head_check_ = SteadyClock::now() + std::chrono::seconds(1);
    return call_.database.GetStatistics().lingering_head_bytes >
           call_.services.options.memory_bytes / 6;
  };
  if (!light_.IsInTheWay() && !heavy_.IsInTheWay() && !heads_pile_up()) return {};
  return {StatusCode::kUnavailable, "the client reads too slowly, and its memory is needed"};
}

size_t PrintBytes(const ApiOptions& options) {
  return std::min(options.light_query_bytes / 8, kMostPrintBytes);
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

Result<std::unique_ptr<engine::Selection>> Select(const engine::Snapshot& snapshot,
                                                  const Scope& scope,
                                                  engine::SelectOptions options) {
  if (scope.selectors.empty()) {
    return Status(StatusCode::kInvalid,
                  R"(no match[] parameter provided; {__name__!=""} names every series)");
  }
  options.range = scope.range;
  options.only_present = true;
  return snapshot.Select(scope.selectors, options);
}

}  // namespace varve::server
