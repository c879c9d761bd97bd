#include "query/windows/source.h"

#include <algorithm>

#include "query/kernels/rows.h"
#include "query/windows/text_series.h"

namespace varve::query {
namespace {

using engine::NumericSamples;

// What the engine holds for each sample of a read.
constexpr size_t kBytesPerSample = 32;

class StoredSource final : public SampleSource {
 public:
  StoredSource(Context& context, const engine::Selection& selection, bool one_name)
      : SampleSource({selection.series().size(),
                      2 * selection.estimated_samples() + 60 * selection.series().size(),
                      one_name}),
        context_(context),
        selection_(selection),
        series_(selection.series()) {}

  void ExpectHistograms() {
    constexpr uint64_t kSamplesPerHistogram = 50;
    context_.NoteHistograms();
    shape_.cost *= kSamplesPerHistogram;
  }

  // Takes the texts of strings for labels, and applies the matchers that may see them.
  Status ReadTexts(const engine::Selector& matchers, TimeRange range) {
    texts_ = std::make_unique<TextSeries>(context_, selection_, matchers);
    VARVE_TRY(texts_->Build(*NewStoredReader(ReadSize::kLargest), range));
    shape_.size = texts_->size();
    return {};
  }

  LabelSet labels(size_t series) const override {
    return texts_ ? (*texts_)[series].labels : LabelsOf(series_[series]);
  }
  bool may_repeat() const override { return texts_ != nullptr; }
  const engine::Series* stored(size_t series) const override {
    return &series_[StoredIndex(series)];
  }
  uint64_t estimated_samples() const override { return selection_.estimated_samples(); }
  bool has_buckets() const override { return selection_.has_buckets(); }
  bool has_own_lookbacks() const override { return selection_.aggregates() != nullptr; }
  int64_t OwnLookbackNs(size_t series) const override {
    return selection_.OwnLookbackNs(StoredIndex(series));
  }
  std::unique_ptr<SampleReader> NewReader(ReadSize size) const override {
    return std::make_unique<Reader>(*this, size);
  }

 private:
  class Reader final : public SampleReader {
   public:
    Reader(const StoredSource& source, ReadSize size)
        : source_(source),
          texts_(source.texts_.get()),
          stored_(source.NewStoredReader(size)),
          buffers_(source.context_.memory()) {}
    ~Reader() override {
      if (keeps_account_) source_.context_.Account(account_);
    }

    Result<NumericSamples> Read(size_t series, TimeRange range) override {
      return Fetch(series, range, nullptr);
    }
    Result<NumericSamples> Skim(size_t series, TimeRange range,
                                const WindowGrid& windows) override {
      return Fetch(series, range, &windows);
    }
    bool reads_in_parts() const override { return true; }

   private:
    Result<NumericSamples> Fetch(size_t series, TimeRange range, const WindowGrid* windows) {
      if (texts_ != nullptr) {
        const TextSeries::Variant& variant = (*texts_)[series];
        account_.raw_samples += variant.samples.size();
        if (variant.samples.size() != 0) return variant.samples;
        series = variant.stored;
      }
      Result<NumericSamples> samples = windows ? stored_->SkimNumbers(series, range, *windows)
                                               : stored_->ReadNumbers(series, range);
      if (samples.ok()) {
        buffers_.RaiseTo(samples->size() * kBytesPerSample + 2 * samples->buckets.size_bytes());
        if (keeps_account_ && !source_.selection_.HasSteps(series)) Account(*samples);
      }
      return samples;
    }

    void Account(const NumericSamples& samples) {
      account_.raw_samples += samples.size();
      for (const engine::Bucket& bucket : samples.buckets) {
        account_.raw_samples -= bucket.first_time == bucket.last_time ? 1 : 2;
        account_.raw_samples += bucket.width_ns == 0 ? bucket.count : 0;
        account_.tier_buckets += bucket.width_ns == 0 ? 0 : 1;
      }
    }

    const StoredSource& source_;
    const bool keeps_account_ = source_.context_.request().keep_account;
    engine::ReadAccount account_;
    const TextSeries* texts_;
    std::unique_ptr<engine::SeriesReader> stored_;
    Charge buffers_;
  };

  size_t StoredIndex(size_t series) const { return texts_ ? (*texts_)[series].stored : series; }

  std::unique_ptr<engine::SeriesReader> NewStoredReader(ReadSize size) const {
    const size_t fitting = context_.limits().max_memory_bytes / kBytesPerSample;
    // Windows index their samples with 32 bits.
    if (size == ReadSize::kLargest)
      return selection_.NewReader(std::min<size_t>(fitting / 2, UINT32_MAX));
    // A million samples are some milliseconds of work, which cannot be canceled.
    return selection_.NewReader(std::min<size_t>(fitting / 8 / context_.pool().width(), 1 << 20));
  }

  Context& context_;
  const engine::Selection& selection_;
  const std::span<const engine::Series> series_;
  std::unique_ptr<TextSeries> texts_;
};

class SubquerySource final : public SampleSource {
 public:
  SubquerySource(const Scope& scope, OperatorPtr inner)
      : SampleSource(inner->shape()),
        scope_(scope),
        inner_(std::move(inner)),
        times_(scope.context.memory(), scope.grid.steps) {
    for (size_t step = 0; step < times_.size(); ++step) times_[step] = scope.grid.time(step);
    shape_.cost += 2 * size() * times_.size();
  }

  LabelSet labels(size_t series) const override { return inner_->labels(series); }
  std::unique_ptr<SampleReader> NewReader(ReadSize /*size*/) const override {
    return std::make_unique<Reader>(*this);
  }

 private:
  class Reader final : public SampleReader {
   public:
    explicit Reader(const SubquerySource& source)
        : times_(source.times_),
          cursor_(source.inner_->NewCursor()),
          row_(source.scope_.NewRow()) {}

    // A step without a value has the bits of a staleness marker, so the row serves as it is.
    Result<NumericSamples> Read(size_t series, TimeRange /*range*/) override {
      VARVE_TRY(cursor_->Read(series, row_));
      return NumericSamples{times_, row_, 1};
    }

   private:
    std::span<const Timestamp> times_;
    std::unique_ptr<Cursor> cursor_;
    Row row_;
  };

  Scope scope_;
  OperatorPtr inner_;
  Array<Timestamp> times_;
};

bool FixesName(const engine::Matcher& matcher) {
  return matcher.name() == engine::kNameLabel && matcher.type() == engine::MatchType::kEqual;
}

}  // namespace

Result<SourcePtr> SelectStored(Context& context, const Expression& selector, TimeRange range,
                               std::optional<WindowGrid> instants) {
  engine::Selector indexed;
  engine::Selector held_back;
  for (const engine::Matcher& matcher : selector.matchers) {
    (DependsOnText(matcher.name()) ? held_back : indexed).push_back(matcher);
  }
  VARVE_TRY(context.Poll());
  VARVE_ASSIGN(auto owned,
               context.snapshot().Select({&indexed, 1}, {.range = range,
                                                         .max_series = context.limits().max_series,
                                                         .instants = instants,
                                                         .budget = context.budget()}));
  const engine::Selection& selection = context.Keep(std::move(owned));
  if (const engine::ReadAccount* aggregates = selection.aggregates()) {
    context.Account(*aggregates);
    for (const std::string& failure : aggregates->failures)
      context.Warn(selector.position, failure);
  }
  // The estimate is rough, so it refuses only what lies far beyond the limit.
  constexpr uint64_t kSlack = 1'000'000;
  if (const uint64_t least = selection.estimated_samples() / 4; least > kSlack) {
    VARVE_TRY(context.CheckSamples(least));
  }

  bool has_text = false;
  bool has_histograms = false;
  for (const engine::Series& series : selection.series()) {
    has_text |= series.may_hold_text;
    has_histograms |= series.may_hold_histograms;
  }
  auto source =
      std::make_unique<StoredSource>(context, selection, std::ranges::any_of(indexed, FixesName));
  if (has_histograms) source->ExpectHistograms();
  if (has_text || !held_back.empty()) VARVE_TRY(source->ReadTexts(held_back, range));
  return source;
}

SourcePtr SampleSubquery(const Scope& scope, OperatorPtr inner) {
  return std::make_unique<SubquerySource>(scope, std::move(inner));
}

void StaleFilter::Apply(NumericSamples& samples) {
  if (!samples.may_hold_nan || !HasGap(samples.values)) return;
  times_.resize(samples.size());
  values_.resize(samples.size());
  size_t kept = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    times_[kept] = samples.times[i];
    values_[kept] = samples.values[i];
    kept += !IsAbsent(samples.values[i]);
  }
  samples.times = {times_.data(), kept};
  samples.values = {values_.data(), kept};
  samples.times_stamp = 0;
}

}  // namespace varve::query
