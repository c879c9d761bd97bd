#include "engine/read/scan.h"

#include <algorithm>

#include "engine/index/sort.h"

namespace varve::engine {
namespace {

// Few enough that a batch's hits stay in the processor's cache.
constexpr size_t kRowsPerBatch = 1024;
// Batches grow to that from this size, since some searches end at the first few rows.
constexpr size_t kRowsInFirstBatch = 16;
// A batch pins the row groups that it touches, so its rows must not lie far apart.
constexpr size_t kMaxRowSpan = 8192;

struct Narrowing {
  std::optional<RowSet> rows;  // Unset while nothing has narrowed them.
  MetricMask metrics;

  bool empty() const { return rows && rows->empty(); }
  void Narrow(RowSet allowed) {
    if (rows) return rows->Intersect(allowed);
    rows = std::move(allowed);
  }
};

Status MatchName(const Source& source, const Matcher& matcher, Narrowing& match) {
  MetricMask wanted(source.metrics().size());
  std::vector<uint32_t> measurements;
  for (const uint32_t metric : source.MetricsNamed(matcher)) {
    if (!match.metrics.empty() && !match.metrics[metric]) continue;
    wanted[metric] = true;
    measurements.push_back(source.metrics()[metric].measurement_label);
  }
  if (measurements.size() == wanted.size()) return {};
  SortNumbers(measurements);
  measurements.erase(std::unique(measurements.begin(), measurements.end()), measurements.end());
  VARVE_ASSIGN(RowSet rows, source.RowsWithMeasurement(measurements));
  match.Narrow(std::move(rows));
  match.metrics = std::move(wanted);
  return {};
}

// A row without the label has the empty value and is in no posting list. So a matcher that accepts
// that value works by taking away the rows that it rejects.
Status MatchTag(const Source& source, const Matcher& matcher, Narrowing& match) {
  const bool takes_away = matcher.Matches("");
  if (matcher.name() == kMeasurementLabel) {
    if (!takes_away) match.Narrow(RowSet());
    return {};
  }
  VARVE_ASSIGN(RowSet rows, source.RowsWithTag(matcher, takes_away == matcher.negated()));
  if (!takes_away) {
    match.Narrow(std::move(rows));
    return {};
  }
  if (!match.rows) match.rows = RowSet::FirstRows(source.row_count());
  match.rows->Subtract(rows);
  return {};
}

// Calls found(label) for each that is new.
void MarkUsed(const Source& source, const Hits& hits, Usage& usage, const auto& found) {
  const StoredMetric* metrics = source.metrics().data();
  const Label* labels = source.labels().data();
  const auto mark = [&](std::vector<bool>::reference used, const Label& label) {
    if (used) return;
    used = true;
    found(label);
  };
  const uint32_t* last_row = nullptr;
  for (const Series& series : hits.series) {
    const StoredMetric* metric = &MetricOf(series);
    mark(usage.metrics[metric - metrics], metric->name);
    if (std::exchange(last_row, series.tags.ids().data()) == series.tags.ids().data()) continue;
    mark(usage.labels[metric->measurement_label], labels[metric->measurement_label]);
    for (const uint32_t label : series.tags.ids()) mark(usage.labels[label], labels[label]);
  }
}

}  // namespace

Result<Match> FindMatch(const Source& source, const Selector& selector) {
  Narrowing match;
  // Look-ups go before scans of a label's values, which an empty result makes needless.
  for (const bool look_ups : {true, false}) {
    for (const Matcher& matcher : selector) {
      if (match.empty() || look_ups != (matcher.literals() != nullptr)) continue;
      VARVE_TRY(matcher.name() == kNameLabel ? MatchName(source, matcher, match)
                                             : MatchTag(source, matcher, match));
    }
  }
  match.Narrow(RowSet::FirstRows(source.row_count()));
  return Match{*std::move(match.rows), std::move(match.metrics)};
}

Status Scan(const Source& source, const Selector& selector, std::optional<TimeRange> present_in,
            Hits& hits, const std::function<Status()>& after_batch) {
  VARVE_ASSIGN(const Match match, FindMatch(source, selector));
  const Buffer<uint32_t> rows = match.rows.ToArray();
  size_t batch_rows = kRowsInFirstBatch;
  for (std::span<const uint32_t> rest = rows; !rest.empty();
       batch_rows = std::min(4 * batch_rows, kRowsPerBatch)) {
    const std::span<const uint32_t> next = rest.first(std::min(rest.size(), batch_rows));
    const size_t count = std::ranges::lower_bound(next, rest[0] + kMaxRowSpan) - next.begin();
    VARVE_TRY(source.Collect(rest.first(count), match.metrics, present_in, hits));
    VARVE_TRY(after_batch());
    rest = rest.subspan(count);
  }
  return {};
}

Result<bool> HasAny(const Source& source, std::span<const Selector> selectors, TimeRange range) {
  Hits hits;
  const auto stop_at_first = [&] {
    return hits.series.empty() ? Status() : Status(StatusCode::kCanceled, "found one");
  };
  for (const Selector& selector : selectors) {
    const Status scanned = Scan(source, selector, range, hits, stop_at_first);
    if (!hits.series.empty()) return true;
    VARVE_TRY(scanned);
  }
  return false;
}

Result<Usage> FindUsage(const Source& source, std::span<const Selector> selectors, TimeRange range,
                        const std::function<bool(const Label&)>& is_enough) {
  const bool all = selectors.empty() && source.AllPresentIn(range);
  Usage usage{std::vector(source.labels().size(), all), std::vector(source.metrics().size(), all)};
  if (all) return usage;
  const Selector everything;
  Hits hits;
  bool has_enough = false;
  const auto take_hits = [&] {
    MarkUsed(source, hits, usage,
             [&](const Label& label) { has_enough |= is_enough != nullptr && is_enough(label); });
    hits.Clear();
    return has_enough ? Status(StatusCode::kCanceled, "found enough") : Status();
  };
  for (const Selector& selector : selectors.empty() ? std::span(&everything, 1) : selectors) {
    const Status scanned = Scan(source, selector, range, hits, take_hits);
    if (has_enough) break;
    VARVE_TRY(scanned);
  }
  return usage;
}

}  // namespace varve::engine
