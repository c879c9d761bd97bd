#include "query/windows/window_operator.h"

#include <algorithm>

#include "query/histograms/histogram_windows.h"
#include "query/kernels/rows.h"
#include "query/operators/transform.h"
#include "query/syntax/literals.h"
#include "query/tiers/bucket_evaluator.h"

namespace varve::query {
namespace {

// For edges that start at `first_edge` and rise by `stride`, counts the times up to and including
// each. Requires: `times` is not empty.
void CountUpTo(std::span<const Timestamp> times, WideTime first_edge, int64_t stride,
               std::span<uint32_t> counts) {
  // Edges outside the times are settled first, so that the loop needs no check of bounds.
  uint32_t* begin = counts.data();
  uint32_t* end = begin + counts.size();
  WideTime last_edge = first_edge + WideTime{stride} * (counts.size() - 1);
  for (; begin != end && first_edge < times.front(); first_edge += stride) *begin++ = 0;
  for (; begin != end && last_edge >= times.back(); last_edge -= stride) *--end = times.size();
  if (begin == end) return;

  auto edge = static_cast<Timestamp>(first_edge);
  size_t count = std::ranges::upper_bound(times, edge) - times.begin();
  *begin++ = count;
  // Samples come at a steady pace, so the last advance is a close guess at the next.
  for (size_t advance = 0; begin != end; *begin++ = count) {
    edge += stride;
    const size_t before = count;
    count += advance;
    if (count < times.size() && times[count] > edge && times[count - 1] <= edge) [[likely]]
      continue;
    count = std::min(count, times.size() - 1);
    while (times[count] <= edge) ++count;
    while (times[count - 1] > edge) --count;
    advance = count - before;
  }
}

// 0 unless it is a whole number.
size_t LengthInStrides(const WindowGrid& grid) {
  const bool whole = grid.stride_ns != 0 && grid.length_ns % grid.stride_ns == 0;
  return whole ? grid.length_ns / grid.stride_ns : 0;
}

// With fewer samples a step, nearly every stored block has the edge of a window in it.
constexpr uint64_t kMinSamplesPerStepToSkim = 2048;

// Steps that lie in tiers would hide how dense the others are. Samples beside buckets are copied
// either way, so there a skim costs nothing more.
bool PaysToSkim(const SampleSource& source, size_t steps) {
  return source.has_buckets() ||
         source.estimated_samples() / steps >= kMinSamplesPerStepToSkim * source.size();
}

int64_t LookbackOf(const engine::Series& series, const Request& request) {
  for (const LookbackRule& rule : request.lookback_rules) {
    if (engine::Satisfies(rule.match, *series.metric, series.tags)) return rule.lookback_ns;
  }
  return request.lookback_ns;
}

bool LooksLikeCounter(std::string_view name) {
  return name.ends_with("_total") || name.ends_with("_sum") || name.ends_with("_count") ||
         name.ends_with("_bucket");
}

class WindowOperator final : public Operator {
 public:
  WindowOperator(const Scope& scope, RangeVector input, WindowOptions options)
      : Operator(input.source->shape()),
        scope_(scope),
        input_(std::move(input)),
        options_(std::move(options)) {
    shape_.cost += size() * (2 * scope.grid.steps + 10);
    shape_.one_name |= !options_.keeps_name;
  }

  LabelSet labels(size_t series) const override {
    const LabelSet labels = input_.source->labels(series);
    return options_.keeps_name ? labels : labels.nameless();
  }
  std::unique_ptr<Cursor> NewCursor() const override {
    return std::make_unique<WindowCursor>(*this);
  }

 private:
  class WindowCursor final : public Cursor {
   public:
    explicit WindowCursor(const WindowOperator& parent)
        : context_(parent.scope_.context),
          source_(*parent.input_.source),
          options_(parent.options_),
          reader_(source_.NewReader(read_size_)),
          function_(options_.function(parent.scope_,
                                      options_.parameter ? options_.parameter->data() : nullptr)),
          meter_(context_),
          stale_filter_(context_.memory()),
          bounds_(context_.memory()),
          buckets_(context_, parent.input_.position),
          totals_filter_(context_.memory()),
          results_(context_.memory()),
          totals_only_(parent.scope_.totals_only && context_.sees_histograms()),
          windows_{.grid = parent.input_.windows},
          skims_(function_->bucket_use().exact && PaysToSkim(source_, parent.scope_.grid.steps)) {
      SetLength(windows_.grid.length_ns, parent.scope_.grid.steps);
      // Whether a histogram is a reset follows from the sample before it.
      wants_newest_ = options_.is_selector && parent.scope_.grid.steps == 1 && !lookback_varies_ &&
                      !source_.has_buckets() && !context_.sees_histograms();
      if (context_.sees_histograms() && function_->histogram_use() != HistogramUse::kAsAnyValue) {
        auto extended = std::make_unique<HistogramWindows>(parent.scope_, parent.input_.position,
                                                           std::move(function_));
        histogram_windows_ = extended.get();
        function_ = std::move(extended);
      }
    }

    Status Read(size_t series, std::span<double> row) override {
      if (lookback_varies_) {
        const int64_t own_ns = source_.OwnLookbackNs(series);
        const int64_t lookback_ns =
            own_ns != 0 ? own_ns : LookbackOf(*source_.stored(series), context_.request());
        if (lookback_ns != windows_.grid.length_ns) SetLength(lookback_ns, row.size());
      }
      results_.Clear();
      if (histogram_windows_ != nullptr) histogram_windows_->set_name(source_.labels(series).name);
      VARVE_TRY(ReadSteps(series, whole_range_, 0, row));
      // Other windows of the query may need as much as this one's reader holds.
      if (read_size_ == ReadSize::kLargest &&
          context_.free_bytes() < context_.limits().max_memory_bytes / 4 * 3) {
        SetReadSize(ReadSize::kModest);
      }
      if (options_.expects_counter_at && HasPoint(row) &&
          !(context_.sees_histograms() && HasHistogram(row))) {
        CheckName(source_.labels(series).name);
      }
      return {};
    }

   private:
    void SetLength(int64_t length_ns, size_t steps) {
      windows_.grid.length_ns = length_ns;
      whole_range_ = windows_.grid.Cover(0, steps);
      lag_ = LengthInStrides(windows_.grid);
      times_stamp_ = 0;
    }

    void SetReadSize(ReadSize size) {
      read_size_ = size;
      reader_ = source_.NewReader(size);
      times_stamp_ = 0;
    }

    Result<engine::NumericSamples> Fetch(size_t series, TimeRange range) {
      if (range.empty()) return engine::NumericSamples();
      if (skims_) return reader_->Skim(series, range, windows_.grid);
      return wants_newest_ ? FetchNewest(series, range) : reader_->Read(series, range);
    }

    // Series mostly share a pace, so the last interval of one holds the newest sample of the next,
    // and older sources need not be read. Each wrong guess lengthens it.
    Result<engine::NumericSamples> FetchNewest(size_t series, TimeRange range) {
      if (recent_first_) {
        Result<engine::NumericSamples> recent = reader_->Read(series, {*recent_first_, range.last});
        if (!recent.ok() || recent->size() != 0 || recent_first_ == range.first) return recent;
      }
      VARVE_ASSIGN(const engine::NumericSamples all, reader_->Read(series, range));
      recent_first_ =
          all.size() < 2 ? range.first : std::max(all.times[all.size() - 2] + 1, range.first);
      return all;
    }

    Status ReadSteps(size_t series, TimeRange range, size_t first_step, std::span<double> out) {
      Result<engine::NumericSamples> samples = Fetch(series, range);
      if (!samples.ok()) [[unlikely]] {
        return ReadHalves(series, first_step, out, samples.status());
      }
      VARVE_TRY(meter_.Add(samples->size()));
      const size_t work = 4 * (samples->size() + out.size()) + 50;
      if (!options_.is_selector) stale_filter_.Apply(*samples);
      if (totals_only_) totals_filter_.Apply(*samples);
      if (samples->size() == 0) {
        std::ranges::fill(out, kAbsent);
      } else if (!samples->buckets.empty()) {
        buckets_.Evaluate(*function_, options_.is_selector, *samples, windows_.grid, first_step,
                          out);
        times_stamp_ = 0;
      } else {
        Locate(*samples, first_step, out.size());
        function_->Evaluate(windows_, *samples, out);
      }
      if (!context_.sees_histograms()) return context_.Tick(work);
      results_.Keep(out);
      return context_.Tick(50 * work);
    }

    // A series that is too long to hold at once is read a part at a time.
    Status ReadHalves(size_t series, size_t first_step, std::span<double> out,
                      const Status& failure) {
      if (failure.code() != StatusCode::kLimit || !reader_->reads_in_parts()) return failure;
      const WindowGrid& grid = windows_.grid;
      // Halves that mostly overlap would be hardly shorter.
      const WideTime advance = WideTime{grid.stride_ns} * (out.size() - 1);
      if (advance < grid.length_ns && read_size_ == ReadSize::kModest) {
        SetReadSize(ReadSize::kLargest);
        return ReadSteps(series, grid.Cover(first_step, first_step + out.size()), first_step, out);
      }
      if (advance == 0) return context_.OutOfMemory();
      const size_t half = out.size() / 2;
      for (const std::span<double> part : {out.first(half), out.subspan(half)}) {
        const TimeRange range = grid.Cover(first_step, first_step + part.size());
        VARVE_TRY(ReadSteps(series, range, first_step, part));
        first_step += part.size();
      }
      return {};
    }

    void Locate(const engine::NumericSamples& samples, size_t first_step, size_t steps) {
      if (samples.times_stamp == times_stamp_ && times_stamp_ != 0 &&
          first_step == windows_.first_step && steps == windows_.ends.size()) {
        return;
      }
      times_stamp_ = samples.times_stamp;
      const WindowGrid grid = windows_.grid;
      // Where a window is a whole number of steps long, it begins where an earlier one ends.
      const bool shares_edges = lag_ != 0 && lag_ <= steps;
      bounds_.resize(steps + (shares_edges ? lag_ : steps));
      const std::span<uint32_t> bounds = bounds_;
      const std::span<uint32_t> begins = bounds.first(steps);
      const std::span<uint32_t> ends = bounds.last(steps);
      const WideTime first_end = grid.end(first_step);
      CountUpTo(samples.times, first_end - grid.length_ns, grid.stride_ns,
                shares_edges ? bounds : begins);
      if (!shares_edges) CountUpTo(samples.times, first_end, grid.stride_ns, ends);
      windows_ = {begins, ends, first_step, grid};
      function_->Prepare(windows_, samples.times);
    }

    void CheckName(const engine::Label* name) {
      if (name == nullptr || name == std::exchange(checked_name_, name)) return;
      if (LooksLikeCounter(name->value)) return;
      context_.Inform(*options_.expects_counter_at,
                      "metric might not be a counter, name does not end in "
                      "_total/_sum/_count/_bucket: " +
                          Excerpt(name->value));
    }

    Context& context_;
    const SampleSource& source_;
    const WindowOptions& options_;
    ReadSize read_size_ = ReadSize::kModest;
    std::unique_ptr<SampleReader> reader_;
    std::unique_ptr<RangeFunction> function_;
    HistogramWindows* histogram_windows_ = nullptr;  // The same, if it is one.
    SampleMeter meter_;
    StaleFilter stale_filter_;
    Array<uint32_t> bounds_;
    BucketEvaluator buckets_;
    TotalsFilter totals_filter_;
    Histograms results_;
    const bool totals_only_;
    Windows windows_;
    const bool skims_;
    const bool lookback_varies_ =
        options_.is_selector &&
        (source_.has_own_lookbacks() || !context_.request().lookback_rules.empty());
    bool wants_newest_ = false;
    std::optional<Timestamp> recent_first_;
    TimeRange whole_range_;
    size_t lag_ = 0;
    uint64_t times_stamp_ = 0;  // Of the times that `windows_` was worked out for.
    const engine::Label* checked_name_ = nullptr;
  };

  Scope scope_;
  RangeVector input_;
  WindowOptions options_;
};

}  // namespace

Result<OperatorPtr> OverWindows(const Scope& scope, RangeVector input, WindowOptions options) {
  const bool may_repeat =
      input.source->may_repeat() || (!options.keeps_name && !input.source->shape().one_name);
  auto result = std::make_unique<WindowOperator>(scope, std::move(input), std::move(options));
  if (may_repeat) return MergeRepeats(scope, std::move(result));
  return result;
}

}  // namespace varve::query
