#pragma once

// Continuous aggregates, as the engine knows them: a formula that it cannot look into, and what
// that formula reads. The engine stores the steps, and keeps track of which are up to date.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/status.h"
#include "engine/base/time.h"
#include "engine/base/time_ranges.h"
#include "engine/model/label.h"
#include "engine/model/matcher.h"
#include "engine/model/policy.h"
#include "engine/snapshot.h"

namespace varve::engine {

// Evenly spaced times.
struct StepGrid {
  // Those in `range` that lie a whole number of strides from `origin`.
  static StepGrid In(TimeRange range, int64_t stride_ns, Timestamp origin = 0);

  TimeRange range() const {
    return count == 0 ? TimeRange::Empty() : TimeRange{first, time(count - 1)};
  }
  Timestamp time(size_t step) const { return Saturate(first + WideTime{stride_ns} * step); }

  Timestamp first;
  int64_t stride_ns;
  size_t count;
};

// Tags whose names start with this byte, which no UTF-8 text has, are kept with an aggregate's
// steps and shown to no user. They sort after all others.
inline constexpr char kHiddenTagMark = '\xFF';
Tags VisibleTags(Tags tags);

// Computes the steps of an aggregate. Thread-safe.
class Formula {
 public:
  struct Outcome {
    struct Series {
      Tags tags;                       // No two have the same. Hidden ones are the formula's own.
      std::span<const double> values;  // For each step. A staleness marker stands for none.
    };

    std::vector<Series> series;
    std::vector<std::string> notes;  // Kept with the steps, for whoever reads them in its place.
    ReadAccount account;
    std::shared_ptr<const void> storage;  // What `series` points to.
  };

  virtual ~Formula() = default;

  // Fails with kLimit where fewer steps may succeed, or as the snapshot or the budget's poll does.
  // Requires: there is a step.
  virtual Result<Outcome> Evaluate(const Snapshot& snapshot, StepGrid steps,
                                   const Budget& budget) const = 0;
};

// The times at which a step reads an input.
struct Reach {
  TimeRange TimesReadBy(TimeRange steps) const;
  TimeRange StepsThatRead(TimeRange times) const;

  TimeRange span;  // From the step's own time, unless it is pinned to these times.
  bool pinned = false;
};

struct Aggregate {
  struct Input {
    Selector selector;
    Reach reach;
    std::string text;  // The selector, for people.
  };

  // Both are false only if no series of its could be such.
  bool MayBeNamedBy(const Selector& selector) const;
  bool MayYield(const Metric& metric, Tags tags) const;

  std::string name;
  // All its series have these. An empty value means that none has the label.
  std::map<std::string, std::string, std::less<>> labels;
  // If known, the only other labels that its series can have.
  std::optional<std::vector<std::string>> other_labels;
  int64_t every_ns = 0;
  int64_t keep_ns = kForever;

  // Two formulas give the same if both of these are equal.
  std::string expression;
  std::string settings;
  // All that the formula reads, other aggregates included. No aggregate reads itself.
  std::vector<Input> inputs;
  // False if a step that finds no input may still have a value.
  bool needs_input = true;
  std::shared_ptr<const Formula> formula;
};

// What a snapshot holds of aggregates, for a query that contains the expression of one.
class StoredSteps {
 public:
  // Lives as long as the snapshot.
  struct Offer {
    const Aggregate& aggregate;
    const TimeRanges& steps;  // Those that equal the formula's outcome now.
    const std::map<std::string, TimeRanges>& notes;
    uint64_t id;
  };

  virtual ~StoredSteps() = default;

  virtual std::vector<Offer> OffersFor(std::string_view expression) const = 0;
  // The series as the formula gave them, with more hidden tags. Samples at other times than the
  // offer's steps mean nothing. Null if there are none at all.
  virtual Result<std::unique_ptr<Selection>> SelectOffered(const Offer& offer, TimeRange range,
                                                           const Budget& budget) const = 0;
};

struct AggregateStatus {
  // Data that is due to be downsampled or to expire, and stays for steps that are not stored yet.
  struct Hold {
    std::string input;  // Its text.
    TimeRange times;
  };

  std::string error;  // Empty while all is well.
  // Steps up to now that are evaluated when read, and how long ago the newest run of them began.
  uint64_t pending_steps = 0;
  int64_t lag_ns = 0;
  // The rest is since the database was opened.
  std::optional<Timestamp> last_run;
  double last_run_seconds = 0;
  uint64_t steps_computed = 0;
  uint64_t samples_read = 0;  // To compute them.
  std::vector<Hold> holds;
};

}  // namespace varve::engine
