// Holds every range function to a plain rescan of each window, on random series.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <random>

#include "tests/query/support.h"

namespace varve::query {
namespace {

struct Sample {
  double time;  // Seconds from the window's end.
  double value;
};

struct Window {
  std::vector<Sample> samples;  // Not empty.
  double length;

  double size() const { return static_cast<double>(samples.size()); }

  template <typename Term>
  long double Sum(Term term) const {
    long double sum = 0;
    for (const Sample& sample : samples) sum += term(sample);
    return sum;
  }
  long double Mean(double Sample::* field) const {
    return Sum([&](const Sample& s) { return s.*field; }) / size();
  }
  long double Covariance(double Sample::* x, double Sample::* y) const {
    const long double mean_x = Mean(x);
    const long double mean_y = Mean(y);
    return Sum([&](const Sample& s) { return (s.*x - mean_x) * (s.*y - mean_y); }) / size();
  }
  template <typename Term>
  double SumPairs(Term term) const {
    double sum = 0;
    for (size_t i = 1; i < samples.size(); ++i) sum += term(samples[i - 1].value, samples[i].value);
    return sum;
  }
  double Fold(double (*pick)(double, double)) const {
    double result = NAN;
    for (const Sample& sample : samples) result = pick(result, sample.value);
    return result;
  }
};

using Expected = std::optional<double>;

Expected Extrapolated(const Window& w, bool counter) {
  if (w.size() < 2) return std::nullopt;
  const Sample first = w.samples.front();
  const Sample last = w.samples.back();
  double change = last.value - first.value;
  if (counter) change += w.SumPairs([](double a, double b) { return b < a ? a : 0; });
  const double sampled = last.time - first.time;
  const double interval = sampled / (w.size() - 1);
  double before = first.time + w.length;
  double after = -last.time;
  if (before >= 1.1 * interval) before = interval / 2;
  if (after >= 1.1 * interval) after = interval / 2;
  if (counter && change > 0 && first.value >= 0) {
    before = std::min(before, sampled * first.value / change);
  }
  return change * (sampled + before + after) / sampled;
}

Expected Predicted(const Window& w, double seconds, bool with_intercept) {
  if (w.size() < 2) return std::nullopt;
  const long double slope =
      w.Covariance(&Sample::time, &Sample::value) / w.Covariance(&Sample::time, &Sample::time);
  return with_intercept ? w.Mean(&Sample::value) + slope * (seconds - w.Mean(&Sample::time))
                        : slope;
}

double Quantile(Window w, double q) {
  std::ranges::sort(w.samples, [](Sample a, Sample b) {
    return std::isnan(a.value) ? !std::isnan(b.value) : a.value < b.value;
  });
  const double rank = q * (w.size() - 1);
  const double lower = std::floor(rank);
  return w.samples[lower].value * (1 - (rank - lower)) +
         w.samples[std::min(lower + 1, w.size() - 1)].value * (rank - lower);
}

using W = const Window&;
const std::pair<std::string, std::function<Expected(W)>> kRescans[] = {
    {"count_over_time({})", [](W w) { return w.size(); }},
    {"first_over_time({})", [](W w) { return w.samples.front().value; }},
    {"last_over_time({})", [](W w) { return w.samples.back().value; }},
    {"sum_over_time({})", [](W w) { return w.Sum([](Sample s) { return s.value; }); }},
    {"avg_over_time({})", [](W w) { return w.Mean(&Sample::value); }},
    {"min_over_time({})", [](W w) { return w.Fold(std::fmin); }},
    {"max_over_time({})", [](W w) { return w.Fold(std::fmax); }},
    {"stdvar_over_time({})", [](W w) { return w.Covariance(&Sample::value, &Sample::value); }},
    {"quantile_over_time(0, {})", [](W w) { return Quantile(w, 0); }},
    {"quantile_over_time(0.37, {})", [](W w) { return Quantile(w, 0.37); }},
    {"quantile_over_time(1, {})", [](W w) { return Quantile(w, 1); }},
    {"resets({})", [](W w) { return w.SumPairs([](double a, double b) { return b < a; }); }},
    {"changes({})",
     [](W w) { return w.SumPairs([](double a, double b) { return !Close(a, b, 0); }); }},
    {"delta({})", [](W w) { return Extrapolated(w, false); }},
    {"increase({})", [](W w) { return Extrapolated(w, true); }},
    {"deriv({})", [](W w) { return Predicted(w, 0, false); }},
    {"predict_linear({}, 60)", [](W w) { return Predicted(w, 60, true); }},
};

// Series 0 and 1 share their times. Series 2 has NaN, infinity and staleness markers.
std::vector<Points> RandomSeries(std::mt19937& random) {
  std::vector<Points> all(3);
  Timestamp time = -100 * kNanosPerSecond;
  double counter = 0;
  for (size_t count = 100 + random() % 300; count > 0; --count) {
    time += (random() % 40 == 0 ? 100 : 1 + random() % 3) * kNanosPerSecond;
    counter = (random() % 50 == 0 ? 0 : counter) + random() % 100 / 8.0;
    all[0][time] = counter;
    all[1][time] = random() % 30 == 0 ? 1e15 : random() % 7;
    const double oddities[] = {NAN, NAN, HUGE_VAL, kAbsent, kAbsent};
    const size_t draw = random() % 150;
    if (draw < 120) all[2][time] = draw < std::size(oddities) ? oddities[draw] : draw - 60.5;
  }
  return all;
}

Window Rescan(const Points& series, Timestamp end, int64_t length_seconds) {
  Window window{.length = static_cast<double>(length_seconds)};
  for (auto it = series.upper_bound(end - length_seconds * kNanosPerSecond);
       it != series.upper_bound(end); ++it) {
    if (!IsAbsent(it->second)) window.samples.push_back({(it->first - end) / 1e9, it->second});
  }
  return window;
}

TEST_CASE("a sliding sum is the exact sum, rounded once, however its terms differ in size") {
  std::mt19937_64 random(3);
  for (int spread = 1; spread <= 60; ++spread) {
    CAPTURE(spread);
    MemorySnapshot snapshot;
    std::vector<__int128> totals = {0};
    for (int second = 1; second <= 250; ++second) {
      const __int128 size = __int128{1} * (random() >> 11) << (random() % 8 == 0 ? 0 : spread);
      const __int128 term = spread % 2 == 0 && random() % 2 == 0 ? -size : size;
      snapshot.SamplesOf({{"__name__", "m"}})[second * kNanosPerSecond] = static_cast<double>(term);
      totals.push_back(totals.back() + term);
    }
    const Result<Answer> answer = EvaluateAlone(
        {"sum_over_time(m[3s])", 3 * kNanosPerSecond, 250 * kNanosPerSecond, kNanosPerSecond},
        snapshot);
    REQUIRE(answer.ok());
    std::vector<double> wanted;
    for (size_t end = 3; end < totals.size(); ++end) {
      wanted.push_back(static_cast<double>(totals[end] - totals[end - 3]));
    }
    // Beyond some spread the error term itself is rounded.
    const double tolerance = spread <= 30 ? 0 : 3e-16;
    CHECK(std::ranges::equal(answer->series.at(0).values, wanted,
                             [&](double a, double b) { return Close(a, b, tolerance); }));
  }
}

void CompareWithRescans() {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const std::vector<Points> all = RandomSeries(random);
    MemorySnapshot snapshot;
    for (size_t i = 0; i < all.size(); ++i) {
      snapshot.SamplesOf({{"__name__", "m"}, {"i", std::to_string(i)}})
          .insert(all[i].begin(), all[i].end());
    }
    // From windows with gaps between them to windows that overlap nearly whole.
    const int64_t length = std::array{4, 30, 150, 600}[seed % 4];
    const int64_t step = std::array{2, 30, 170}[seed % 3] * kNanosPerSecond;
    Request request{.start = -120 * kNanosPerSecond, .step_ns = step};
    request.end = request.start + std::min<int64_t>(150 * step, 1500 * kNanosPerSecond);

    std::vector<std::map<Timestamp, Window>> windows(all.size());
    for (size_t i = 0; i < all.size(); ++i) {
      for (Timestamp end = request.start; end <= request.end; end += step) {
        Window window = Rescan(all[i], end, length);
        if (!window.samples.empty()) windows[i][end] = std::move(window);
      }
    }
    for (const auto& [pattern, rescan] : kRescans) {
      const std::string query = fmt::format(fmt::runtime(pattern), fmt::format("m[{}s]", length));
      INFO(query);
      request.expression = query;
      const Result<Answer> answer = EvaluateAlone(request, snapshot);
      REQUIRE(answer.ok());
      std::vector<Points> got(all.size());
      for (const auto& [labels, points] : OutcomeOf(*answer))
        got[std::stoi(labels.at("i"))] = points;
      // A slope can cancel to nothing, so its error is measured against the values.
      const bool cancels = Mentions(query, "deriv") || Mentions(query, "predict");
      for (size_t i = 0; i < all.size(); ++i) {
        for (const auto& [end, window] : windows[i]) {
          const Expected wanted = rescan(window);
          const auto point = got[i].extract(end);
          REQUIRE(point.empty() == !wanted);
          if (!wanted) continue;
          const double slack = cancels ? 1e-12 * std::max(100.0, window.Fold(std::fmax)) : 0;
          const double value = point.mapped();
          if (Close(value, *wanted, 1e-12) || std::abs(value - *wanted) <= slack) continue;
          FAIL(fmt::format("series {} at {}: got {}, wanted {}", i, end, value, *wanted));
        }
        CHECK(got[i].empty());
      }
    }
  }
}

TEST_CASE("sliding windows give what a rescan gives") { WithEachVectorTarget(CompareWithRescans); }

}  // namespace
}  // namespace varve::query
