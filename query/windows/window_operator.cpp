#include "query/windows/window_operator.h"

#include <algorithm>

#include "query/kernels/rows.h"
#include "query/operators/transform.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

// For edges that start at `edge` and rise by `stride`, counts the times up to and including each.
void CountUpTo(std::span<const Timestamp> times, WideTime edge, int64_t stride,
               std::span<uint32_t> counts) {
  size_t count = std::ranges::upper_bound(times, edge) - times.begin();
  // Samples come at a steady pace, so the last advance is a close guess at the next.
  size_t advance = 0;
  for (uint32_t& out : counts) {
    size_t next = std::min(count + advance, times.size());
    while (next < times.size() && times[next] <= edge) ++next;
    while (next > count && times[next - 1] > edge) --next;
    advance = next - count;
    out = count = next;
    edge += stride;
  }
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
          reader_(source_.NewReader()),
          function_(options_.function(parent.scope_,
                                      options_.parameter ? options_.parameter->data() : nullptr)),
          meter_(context_),
          stale_filter_(context_.memory()),
          bounds_(context_.memory()),
          windows_{.grid = parent.input_.windows},
          whole_range_(windows_.grid.Cover(0, parent.scope_.grid.steps)) {}

    Status Read(size_t series, std::span<double> row) override {
      VARVE_TRY(ReadSteps(series, whole_range_, 0, row));
      if (options_.expects_counter_at && HasPoint(row)) CheckName(source_.labels(series).name);
      return {};
    }

   private:
    Status ReadSteps(size_t series, TimeRange range, size_t first_step, std::span<double> out) {
      Result<engine::NumericSamples> samples =
          range.empty() ? engine::NumericSamples() : reader_->Read(series, range);
      if (!samples.ok()) [[unlikely]] {
        return ReadHalves(series, first_step, out, samples.status());
      }
      VARVE_TRY(meter_.Add(samples->size()));
      const size_t work = 4 * (samples->size() + out.size()) + 50;
      if (!options_.sees_staleness) stale_filter_.Apply(*samples);
      if (samples->size() == 0) {
        std::ranges::fill(out, kAbsent);
      } else {
        Locate(*samples, first_step, out.size());
        function_->Evaluate(windows_, *samples, out);
      }
      return context_.Tick(work);
    }

    // A series that is too long to hold at once is read a part at a time.
    Status ReadHalves(size_t series, size_t first_step, std::span<double> out,
                      const Status& failure) {
      if (failure.code() != StatusCode::kLimit || !reader_->reads_in_parts()) return failure;
      if (out.size() == 1 || windows_.grid.stride_ns == 0) return context_.OutOfMemory();
      const size_t half = out.size() / 2;
      for (const std::span<double> part : {out.first(half), out.subspan(half)}) {
        const TimeRange range = windows_.grid.Cover(first_step, first_step + part.size());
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
      bounds_.resize(2 * steps);
      const std::span<uint32_t> begins(bounds_.data(), steps);
      const std::span<uint32_t> ends(bounds_.data() + steps, steps);
      const WindowGrid grid = windows_.grid;
      CountUpTo(samples.times, grid.end(first_step) - grid.length_ns, grid.stride_ns, begins);
      CountUpTo(samples.times, grid.end(first_step), grid.stride_ns, ends);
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
    const std::unique_ptr<SampleReader> reader_;
    const std::unique_ptr<RangeFunction> function_;
    SampleMeter meter_;
    StaleFilter stale_filter_;
    Array<uint32_t> bounds_;
    Windows windows_;
    const TimeRange whole_range_;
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
