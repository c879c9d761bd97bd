#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "engine/aggregate/collision.h"
#include "engine/aggregate/ledger.h"
#include "engine/aggregate/shelf.h"
#include "engine/aggregate/step_folder.h"

namespace varve::engine {

// Computes and stores pending steps: the aggregates in turn, and the newest steps of each first. It
// works through a list, so it comes to an end however fast writes mark steps. Only Report may be
// called beside another method.
class Materializer {
 public:
  struct Host {
    std::function<Shelf()> take_shelf;
    // Readies the folder for changes. With `writes` it has to exist.
    std::function<Status(bool writes)> prepare;
  };

  Materializer(Ledger& ledger, StepFolder& folder, const Clock& clock, Host host)
      : ledger_(ledger), folder_(folder), clock_(clock), host_(std::move(host)) {}

  // Lists what is pending. Unless `forced`, steps whose samples may still be on their way are left
  // out, and so are those that failed lately.
  void Begin(bool forced);
  // Does one batch, and returns whether there was one. A formula's failure is its aggregate's
  // alone, and is not returned.
  Result<bool> Step(const std::function<Status()>& poll);

  // For the configured aggregates. Steps before `first_sample` do not count as pending.
  std::vector<AggregateStatus> Report(const LedgerView& ledger, Timestamp first_sample) const;
  uint64_t backlog() const;

 private:
  struct Progress {
    std::shared_ptr<const Aggregate> aggregate;
    TimeRanges listed;
    size_t batch_steps = 1024;
    size_t steps_to_skip = 1;  // Doubles with each failure in a row.
    TimeRanges failed;
    int64_t retry_uptime = 0;
    std::optional<Collision> collision;
    AggregateStatus status;
  };

  struct Batch {
    TimeRange range;
    StepGrid steps;  // None if the range finds no input.
  };

  Status Work(size_t index, TimeRange claimed, const std::function<Status()>& poll);
  Status Store(const Shelf& shelf, size_t index, const Batch& batch,
               const Formula::Outcome& outcome);
  void NoteSuccess(Progress& progress, const Batch& batch, const Formula::Outcome& outcome);
  void NoteFailure(Progress& progress, TimeRange claimed, size_t steps, const Status& failure);

  Ledger& ledger_;
  StepFolder& folder_;
  const Clock& clock_;
  const Host host_;

  mutable std::mutex mutex_;               // Needed to change `progress_`, and by Report.
  std::map<uint64_t, Progress> progress_;  // By id.
  size_t next_ = 0;
};

}  // namespace varve::engine
