#pragma once

// What the endpoints that read stored data share.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "engine/base/status.h"
#include "engine/snapshot.h"
#include "server/api/call.h"

namespace varve::server {

// A read's right to run: its room among the other reads, and its time.
class Admission {
 public:
  Admission(Call& call, std::chrono::nanoseconds timeout);
  ~Admission();

  // Fails once the time is up, the client has left or the server is stopping. Any thread may call.
  Status Check() const;

  // Both give up the room held so far, wait for new room, and fail as Check does.
  Status EnterLight(size_t parts = 1);
  Status EnterHeavy();
  // What the read may take while it works.
  size_t max_bytes() const { return light_.bytes() + heavy_.bytes(); }
  // So much of that, for the engine.
  engine::Budget budget(double share = 1) const;

  // Returns attempt(), which keeps within max_bytes() or fails with kLimit. A read's needs are
  // known only by running it, and nearly all need little. So it runs as a light one first.
  template <typename Attempt>
  std::invoke_result_t<Attempt> LightThenHeavy(const Attempt& attempt) {
    if (auto result = attempt(); result.status().code() != StatusCode::kLimit) return result;
    VARVE_TRY(EnterHeavy());
    return attempt();
  }

  // Lets other reads in while a client takes its time over an answer that holds `bytes`.
  void KeepOnly(size_t bytes);

 private:
  // Fails if a slow client has to be cut off.
  Status CheckSlowReader();

  Call& call_;
  const std::chrono::nanoseconds timeout_;
  const SteadyClock::time_point start_ = SteadyClock::now();
  SteadyClock::time_point next_head_check_;
  MemoryBudget::Lease light_;
  MemoryBudget::Lease heavy_;
};

// How much text a reply prints before it sends it.
size_t PrintBytes(const ApiOptions& options);

// Admits `read` as a light one, within the request's `timeout`, and counts it in /metrics.
Status RunRead(Call& call, ReadKind kind, const std::function<Status(Admission&)>& read);

// The series that `match[]`, `start` and `end` name.
struct Scope {
  // Seconds are rounded to a multiple of `unit_ns`.
  static Result<Scope> Of(const Call& call, int64_t unit_ns = kNanosPerMilli);

  std::vector<engine::Selector> selectors;
  TimeRange range;
};

// The series of `scope` that have a sample in its range, as far as `options` allow. Fails with
// kInvalid if it has no selector.
Result<std::unique_ptr<engine::Selection>> Select(const engine::Snapshot& snapshot,
                                                  const Scope& scope,
                                                  engine::SelectOptions options);

}  // namespace varve::server
