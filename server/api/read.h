#pragma once

// What the endpoints that read stored data share.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/base/status.h"
#include "engine/snapshot.h"
#include "server/api/call.h"

namespace varve::server {

// A read's right to run: its room among the other reads, and its time.
class Admission {
 public:
  Admission(Call& call, std::chrono::nanoseconds timeout);

  // Fails once the time is up, the client has left or the server is stopping. Any thread may call.
  Status Check() const;

  // Both wait for room, and fail as Check does. The second gives up the room of the first.
  Status EnterLight();
  Status EnterHeavy();
  // Lets other reads in while a client takes its time over the answer.
  void KeepOnly(size_t bytes);

 private:
  Call& call_;
  const std::chrono::nanoseconds timeout_;
  const SteadyClock::time_point start_ = SteadyClock::now();
  MemoryBudget::Lease light_;
  MemoryBudget::Lease heavy_;
};

// Admits `read` as a light one, within the request's `timeout`, and counts it in /metrics.
Status RunRead(Call& call, ReadKind kind, const std::function<Status(Admission&)>& read);

// The series that `match[]`, `start` and `end` name.
struct Scope {
  // Seconds are rounded to a multiple of `unit_ns`.
  static Result<Scope> Of(const Call& call, int64_t unit_ns = kNanosPerMilli);

  std::vector<engine::Selector> selectors;
  TimeRange range;
};

// The series of `scope` that have a sample in its range. Fails with kInvalid if it has no selector.
Result<std::unique_ptr<engine::Selection>> Select(Call& call, const Scope& scope);

}  // namespace varve::server
