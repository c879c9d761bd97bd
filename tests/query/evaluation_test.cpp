// Limits, cancellation, threads and the ends of time.

#include <doctest/doctest.h>

#include <atomic>
#include <random>

#include "tests/query/support.h"

namespace varve::query {
namespace {

// Series m{group, i} with a random value each second, but for some gaps.
MemorySnapshot RandomSnapshot(int series, int seconds) {
  MemorySnapshot snapshot;
  std::mt19937 random(7);
  for (int i = 0; i < series; ++i) {
    auto& samples = snapshot.SamplesOf(
        {{"__name__", "m"}, {"group", std::to_string(i % 7)}, {"i", std::to_string(i)}});
    for (int second = 0; second < seconds; ++second) {
      samples[second * kNanosPerSecond] = random() % 20 == 0 ? kAbsent : random() % 200 / 10.0;
    }
  }
  return snapshot;
}

Request EverySecond(std::string_view query, int seconds) {
  return {query, 0, (seconds - 1) * kNanosPerSecond, kNanosPerSecond};
}

std::string Repeat(std::string_view text, size_t times) {
  std::string repeated;
  while (times-- > 0) repeated += text;
  return repeated;
}

void CheckLimit(const Request& request, const MemorySnapshot& snapshot, std::string_view words) {
  const Status status = EvaluateAlone(request, snapshot).status();
  const std::string message(status.message());
  CHECK(status.code() == StatusCode::kLimit);
  CHECK_MESSAGE(Mentions(message, words), message);
}

TEST_CASE("each limit lets a query reach it, and names itself to one that passes it") {
  const MemorySnapshot snapshot = RandomSnapshot(10, 100);
  Request request = EverySecond("abs(abs(m))", 100);
  const Limits tight = {
      .max_length = 11, .max_depth = 3, .max_series = 10, .max_samples = 1000, .max_points = 99};
  request.limits = tight;
  CHECK(EvaluateAlone(request, snapshot).ok());
  const auto check_lowered = [&](auto limit, std::string_view words) {
    request.limits = tight;
    --(request.limits.*limit);
    CheckLimit(request, snapshot, words);
  };
  check_lowered(&Limits::max_length, "limit of 10 bytes");
  check_lowered(&Limits::max_depth, "limit of 2 levels");
  check_lowered(&Limits::max_series, "limit of series");
  check_lowered(&Limits::max_samples, "limit of 999 samples");
  check_lowered(&Limits::max_points, "limit of 98 points");
}

TEST_CASE("depth is bounded in every shape, and the deepest query runs") {
  const MemorySnapshot snapshot = RandomSnapshot(1, 1);
  for (const size_t depth : {990, 100'000}) {
    for (const std::string& query :
         {Repeat("(", depth) + "m" + Repeat(")", depth), Repeat("-", depth) + "m",
          "m" + Repeat("+m", depth), "m" + Repeat("^1", depth), "m" + Repeat(" or m", depth),
          Repeat("sum(", depth) + "m" + Repeat(")", depth), "m[1" + Repeat("+1", depth) + "]"}) {
      if (depth > Limits().max_depth) {
        CheckLimit({query}, snapshot, "levels");
      } else {
        CHECK(EvaluateAlone({query}, snapshot).ok());
        CHECK(FormatQuery(query).ok());
      }
    }
  }
}

TEST_CASE("memory follows the answer, not the input") {
  const MemorySnapshot snapshot = RandomSnapshot(200, 500);
  const auto within_limit = [](std::string_view query) {
    Request request = EverySecond(query, 500);
    request.limits.max_memory_bytes = 400'000;
    return request;
  };
  for (const char* query : {"sum(abs(m) * 2)", "max by (group) (m / m)", "m > 100",
                            "avg(max_over_time(rate(m[5s])[10s:1s]))"}) {
    CHECK_MESSAGE(EvaluateAlone(within_limit(query), snapshot).ok(), query);
  }
  for (const char* query : {"m", "sum by (i) (m)", "topk(200, m)", "count_values('v', m)"}) {
    CheckLimit(within_limit(query), snapshot, "memory limit of 400000 bytes");
  }
  Request raw = within_limit("m[1h] offset -1000s");
  raw.step_ns = 0;
  CheckLimit(raw, snapshot, "memory limit");
  const std::string doubling = Repeat("label_join(", 60) + "m" + Repeat(", 'i', '', 'i', 'i')", 60);
  CheckLimit(within_limit(doubling), snapshot, "memory limit");
}

TEST_CASE("a series too long for memory is read in parts") {
  const MemorySnapshot snapshot = RandomSnapshot(2, 20'000);
  Request request = EverySecond("", 20'000);
  request.step_ns *= 100;
  for (const char* query :
       {"sum_over_time(m[10m])", "rate(m[30m])", "max_over_time(m[1h] @ 5000)"}) {
    INFO(query);
    request.expression = query;
    request.limits = {};
    const Result<Answer> whole = EvaluateAlone(request, snapshot);
    request.limits.max_memory_bytes = 400'000;
    const Result<Answer> in_parts = EvaluateAlone(request, snapshot);
    REQUIRE((whole.ok() && in_parts.ok()));
    CHECK(Close(OutcomeOf(*in_parts), OutcomeOf(*whole), 1e-15));
  }
  request.expression = "sum_over_time(m[1d])";
  CheckLimit(request, snapshot, "memory limit");
}

TEST_CASE("a failed poll ends the query") {
  const MemorySnapshot snapshot = RandomSnapshot(50, 10);
  ThreadPool pool(3);
  for (const char* query :
       {"sum(count_over_time(m[1d:1s]))", "count_over_time(vector(time() + 1)[10d:1s])"}) {
    std::atomic<int> polls = 0;
    Request request{query};
    request.poll = [&] { return ++polls < 3 ? Status() : Status(StatusCode::kTimeout, "late"); };
    CHECK(Evaluate(request, snapshot, pool).status().code() == StatusCode::kTimeout);
    CHECK(polls < 3 + 3);
  }
}

TEST_CASE("threads give the answer of one thread, and the same bits every time") {
  const MemorySnapshot snapshot = RandomSnapshot(400, 200);
  ThreadPool pool(4);
  for (const char* query :
       {"m > 19", "sum(m)", "avg by (group) (rate(m[10s]))", "stddev by (group) (m)",
        "min by (i) (m)", "count(m)", "topk by (group) (3, m)", "bottomk(30, m)",
        "quantile(0.9, m)", "m / on (group) group_left max by (group) (m)", "m unless m > 5"}) {
    INFO(query);
    const Request request = EverySecond(query, 200);
    const Result<Answer> alone = EvaluateAlone(request, snapshot);
    const Result<Answer> first = Evaluate(request, snapshot, pool);
    const Result<Answer> second = Evaluate(request, snapshot, pool);
    REQUIRE((alone.ok() && first.ok() && second.ok()));
    CHECK(OutcomeOf(*first) == OutcomeOf(*second));
    CHECK(Close(OutcomeOf(*first), OutcomeOf(*alone), 1e-13));
    CHECK(first->infos == alone->infos);
  }
}

TEST_CASE("the first and the last nanosecond can be queried") {
  MemorySnapshot snapshot;
  snapshot.SamplesOf({{"__name__", "m"}}) = {
      {kMinTimestamp, 1.0}, {kMaxTimestamp - 1, 2.0}, {kMaxTimestamp, 3.0}};
  const auto points = [&](const Request& request) {
    const Result<Answer> answer = EvaluateAlone(request, snapshot);
    REQUIRE(answer.ok());
    return answer->series.empty() ? Points() : OutcomeOf(*answer)[0].second;
  };
  CHECK(points({"m", kMinTimestamp}) == Points{{kMinTimestamp, 1}});
  CHECK(points({"m offset 1s", kMinTimestamp}).empty());
  CHECK(points({"m offset -1s", kMaxTimestamp}) == Points{{kMaxTimestamp, 3}});
  CHECK(points({"m offset -1h", kMaxTimestamp}).empty());
  CHECK(points({"irate(m[290y])", kMaxTimestamp}).at(kMaxTimestamp) == doctest::Approx(1e9));
  CHECK(points({"count_over_time(m[1h:1s])", kMinTimestamp + kNanosPerSecond}).size() == 1);
  CHECK(points({"m", kMinTimestamp, kMaxTimestamp, kMaxTimestamp}) ==
        Points{{kMinTimestamp, 1}, {kMaxTimestamp - 1, 2}});
  CheckLimit({"m", kMinTimestamp, kMaxTimestamp, 1}, snapshot, "points");
  CHECK(EvaluateAlone({"m", 1, 0, 1}, snapshot).status().code() == StatusCode::kInvalid);
}

TEST_CASE("a string is an answer with a time") {
  const Result<Answer> answer = EvaluateAlone({"('a\\tb')", 5}, MemorySnapshot());
  REQUIRE(answer.ok());
  CHECK(answer->type == ValueType::kString);
  CHECK(answer->text == "a\tb");
  CHECK(answer->series.at(0).times[0] == 5);
}

}  // namespace
}  // namespace varve::query
