#include "engine/check/reporter.h"

#include <tuple>

#include "engine/read/extent_finder.h"
#include "engine/read/scan.h"

namespace varve::engine {

void GuessLosses(const Source& source, TimeRange times, Reporter& reporter) {
  ExtentFinder extents(source);
  Hits hits;
  const auto report = [&] {
    for (size_t i = 0; i < hits.series.size(); ++i) {
      const Result<TimeRange> extent = extents.ExtentIn(hits.parts[i], times);
      reporter.Loss(hits.series[i], extent.ok() && !extent->empty() ? *extent : times,
                    Reporter::Certainty::kGuess);
    }
    hits.Clear();
    return Status();
  };
  std::ignore = Scan(source, Selector(), std::nullopt, hits, report);
}

}  // namespace varve::engine
