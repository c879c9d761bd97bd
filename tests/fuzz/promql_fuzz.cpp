// A query's formatted text is a fixed point that has the same answer, and each step of a range
// query is what an instant query gives there.

#include <filesystem>
#include <fstream>

#include "query/syntax/literals.h"
#include "tests/fuzz/fuzz.h"
#include "tests/query/support.h"

namespace varve::fuzz {
namespace {

using namespace query;

constexpr int64_t kMinute = 60 * kNanosPerSecond;
constexpr Timestamp kStart = 2 * kMinute;
constexpr Timestamp kEnd = 8 * kMinute;
constexpr int64_t kStep = 3 * kMinute;
// Windows slide in a range query, which may round in another order.
constexpr double kTolerance = 1e-6;

// Counters with resets, gaps, staleness markers, NaN, strings and a histogram.
MemorySnapshot MakeSnapshot() {
  MemorySnapshot snapshot;
  for (int i = 0; i < 20; ++i) {
    const Timestamp time = i * kMinute / 2;
    snapshot.SamplesOf({{"__name__", "m"}, {"a", "x"}, {"b", "1"}})[time] = 3.0 * (i % 7);
    snapshot.SamplesOf({{"__name__", "m"}, {"a", "y"}})[time + 1] = i == 9 ? kAbsent : 100.0 - i;
    snapshot.SamplesOf({{"__name__", "n"}, {"a", "x"}})[time * 3] = i == 3 ? NAN : 0.25 * i + 50;
    snapshot.SamplesOf({{"__name__", "s"}})[time] = i < 11 ? "open" : "shut";
    snapshot.SamplesOf({{"__name__", "h"}, {"le", "1"}})[time] = 200.0 + i;
    snapshot.SamplesOf({{"__name__", "h"}, {"le", "+Inf"}})[time] = 300.0 + 2 * i;
  }
  return snapshot;
}

Result<Outcome> Ask(std::string_view expression, Timestamp start, int64_t step_ns) {
  static const MemorySnapshot snapshot = MakeSnapshot();
  size_t polls = 0;
  const Request request{.expression = expression,
                        .start = start,
                        .end = kEnd,
                        .step_ns = step_ns,
                        .limits = {.max_memory_bytes = 4 << 20},
                        .poll = [&polls] {
                          return ++polls < 10 ? Status() : Status(StatusCode::kLimit, "too long");
                        }};
  const Result<Answer> answer = EvaluateAlone(request, snapshot);
  REQUIRE(query::IsUtf8(answer.status().message()));
  VARVE_TRY(answer.status());
  Outcome outcome = OutcomeOf(*answer);
  std::ranges::sort(outcome, {}, &Outcome::value_type::first);
  REQUIRE(std::ranges::adjacent_find(outcome, {}, &Outcome::value_type::first) == outcome.end());
  return outcome;
}

Outcome StepOf(const Outcome& range, Timestamp time) {
  Outcome step;
  for (const auto& [labels, points] : range) {
    if (points.contains(time)) step.emplace_back(labels, Points{{time, points.at(time)}});
  }
  return step;
}

// Requires: the text is formatted.
bool DependsOnRange(std::string_view text) {
  return std::ranges::any_of(std::array{"start()", "end()", "step()", "range()"},
                             [&](const char* call) { return Mentions(text, call); });
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds = {
      R"(sum by (a) (rate(m{a=~"x|y",b!="2"}[2m] offset 30s)) / on (a) group_left (b) n)",
      R"(histogram_quantile(0.9, sum without (a) (increase(h[5m] @ 300))))",
      R"(max_over_time(deriv(m[1m30s])[4m:20s]) > bool -0x10 or s{value!~"o.*"} unless n)",
      R"x(topk(1, label_replace({__name__=~"m|n"}, "c", "$1", "a", "(.)")) ^ 2 atan2 time())x",
      R"(count_values("v", quantile_over_time(0.5, {"m"}[3m])) and ignoring (v) vector(1))"};
  // The scripts call every function.
  for (const auto& script : std::filesystem::directory_iterator(VARVE_QUERY_SCRIPTS)) {
    std::ifstream lines(script.path());
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("at ")) seeds.push_back(line.substr(line.find(' ', 3) + 1));
    }
  }
  return seeds;
}

void TestOne(std::string_view input) {
  const Result<std::string> formatted = FormatQuery(input);
  REQUIRE(query::IsUtf8(formatted.status().message()));
  if (!formatted.ok()) return;
  const Result<std::string> again = FormatQuery(*formatted);
  REQUIRE(again.status().message() == "");
  REQUIRE(*again == *formatted);

  const Result<Outcome> as_typed = Ask(input, kStart, 0);
  const Result<Outcome> as_formatted = Ask(*formatted, kStart, 0);
  REQUIRE(as_typed.status().code() == as_formatted.status().code());
  if (as_typed.ok()) REQUIRE(Close(*as_formatted, *as_typed, 0));

  const Result<Outcome> range = Ask(input, kStart, kStep);
  if (!range.ok() || DependsOnRange(*formatted)) return;
  for (Timestamp time = kStart; time <= kEnd; time += kStep) {
    const Result<Outcome> instant = Ask(input, time, 0);
    if (instant.status().code() == StatusCode::kLimit) continue;
    REQUIRE(instant.status().message() == "");
    REQUIRE(Close(StepOf(*range, time), *instant, kTolerance));
  }
}

}  // namespace varve::fuzz
