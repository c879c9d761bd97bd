#include <atomic>
#include <functional>
#include <thread>

#include "tests/engine/test_database.h"

namespace varve::engine::test {
namespace {

// Where a write finds the data that came before it.
void ForEachPlace(const std::function<void(TestDatabase&, const std::function<void()>&)>& test) {
  for (const int place : {0, 1, 2, 3}) {
    CAPTURE(place);
    TestDatabase database;
    test(database, [&] {
      if (place & 1) Must(database->Compact());
      if (place & 2) database.Reopen();
    });
  }
}

TEST_CASE("a second spelling of a series is refused, and both are named") {
  ForEachPlace([](TestDatabase& database, const std::function<void()>& settle) {
    const std::vector<Point> stored = {{"a_b,t=1", {{"c", Integer(1)}}, 1},
                                       {"a,t=2", {{"b_c", Integer(2)}}, 1},
                                       {"a,t=1,u=1", {{"b_c", Integer(3)}}, 1}};
    database.Write({stored[0]});
    settle();
    const Point clash = {"a,t=1", {{"d", Integer(4)}, {"b_c", Integer(5)}}, 2};
    const WriteOutcome outcome = Must(TryWrite(*database, {stored[1], clash, stored[2]}));
    CHECK(outcome.points_stored == 2);
    REQUIRE(outcome.refusals.size() == 1);
    CHECK(outcome.refusals[0].origin == 2);
    CHECK(outcome.refusals[0].cause ==
          R"(measurement "a" with field "b_c" would be the series "a_b_c", which with these tags )"
          R"(is already measurement "a_b" with field "c")");
    settle();
    CHECK(Must(TryWrite(*database, {{"a_b,t=2", {{"c", Integer(6)}}, 3}})).points_refused == 1);
    Content expected;
    Apply(stored, expected);
    CHECK(database.Read() == expected);
  });
}

TEST_CASE("of two spellings in one batch the first stands, unless the batch is not stored") {
  TestDatabase database;
  const Point first = {"a_b", {{"value", Integer(1)}}, 1};
  const Point second = {"a", {{"b", Integer(2)}}, 2};
  const WriteOutcome outcome = Must(TryWrite(*database, {first, second}, OnRefusal::kStoreNothing));
  CHECK(outcome.points_stored == 0);
  CHECK(outcome.refusals.at(0).origin == 2);
  CHECK(database.Read().empty());
  database.Write({second});
}

TEST_CASE("a protocol without fields joins the series of its name") {
  const std::vector<Point> points = {{"a,t=1", {{"b", Float(1)}, {"c", Text("x")}}, 1},
                                     {"a_b,t=1", {{"", Float(2)}}, 1},
                                     {"a_b,t=2", {{"", Float(3)}}, 1},
                                     {"a,t=2", {{"c", Text("y")}, {"b", Text("z")}}, 2},
                                     {"a_b,t=2", {{"", Float(4)}}, 3}};
  Content expected;
  Apply(points, expected);
  ForEachPlace([&](TestDatabase& database, const std::function<void()>& settle) {
    for (const Point& point : points) {
      database.Write({point});
      settle();
    }
    CHECK(database.Read() == expected);
  });
  TestDatabase database;
  database.Write(points);
  CHECK(database.Read() == expected);
}

TEST_CASE("only one spelling joins a series that has none") {
  TestDatabase database;
  database.Write({{"a_b_c", {{"", Float(1)}}, 1}});
  database.Write({{"a_b", {{"c", Float(2)}}, 2}});
  const WriteOutcome outcome = Must(TryWrite(*database, {{"a", {{"b_c", Float(3)}}, 3}}));
  CHECK(outcome.refusals.at(0).cause.ends_with(R"(measurement "a_b" with field "c")"));
  database.Write({{"a_b", {{"c", Float(4)}}, 4}});
}

TEST_CASE("a bad key costs only its own points") {
  TestDatabase database;
  std::vector<Point> points;
  Content expected;
  for (int i = 0; i < 900; ++i) {
    const std::array keys = {"m,t=1", "m,t=1,t=2", "m,t"};
    points.push_back({keys[i % 3], {{"x", Integer(i)}, {"y", Text(std::to_string(i))}}, i});
    if (i % 3 == 0) Apply({points.back()}, expected);
  }
  const WriteOutcome outcome = Must(TryWrite(*database, points));
  CHECK(outcome.points_stored == 300);
  CHECK(outcome.points_refused == 600);
  REQUIRE(outcome.refusals.size() == WriteOutcome::kMaxRefusalsListed);
  CHECK(outcome.refusals[0].cause == R"(duplicate tag "t")");
  CHECK(outcome.refusals[1].cause == "a tag has no value");
  CHECK(outcome.refusals[19].origin == 30);
  database.Reopen();
  CHECK(database.Read() == expected);
}

TEST_CASE("limits on series and samples refuse a read") {
  ForEachPlace([](TestDatabase& database, const std::function<void()>& settle) {
    std::vector<Point> points(5000);
    for (int i = 0; i < 5000; ++i) points[i] = {"m", {{"x", Integer(i)}, {"y", Integer(i)}}, i};
    database.Write(points);
    settle();
    const auto snapshot = database->TakeSnapshot();
    const Selector all;
    CHECK(snapshot->Select({&all, 1}, {.max_series = 1}).status().code() == StatusCode::kLimit);
    const auto selection = Must(snapshot->Select({&all, 1}, {.max_series = 2}));
    const auto reader = selection->NewReader(3000);
    CHECK(reader->ReadNumbers(0, {}).status().code() == StatusCode::kLimit);
    CHECK(Must(reader->ReadNumbers(0, {1000, 1999})).size() == 1000);
  });
}

TEST_CASE("metadata outlives a restart, and the last word stands") {
  TestDatabase database;
  const std::vector<MetricMetadata> updates = {
      {"b", "gauge", "old", ""}, {"a", "counter", "help", "seconds"}, {"b", "gauge", "new", ""}};
  Must(database->UpdateMetadata(updates));
  database.Reopen();
  CHECK(database->Metadata() == std::vector{updates[1], updates[2]});
}

// Each request gives all of one writer's rows the same next value, so a reader that saw part of a
// request, or missed an acknowledged one, would notice.
TEST_CASE("writers, readers, seals and merges run together") {
  constexpr int kWriters = 4;
  constexpr int kRows = 30;
  constexpr int kRequests = 120;
  TestDatabase database({.memory_bytes = 4 << 20, .head_bytes = 16 << 10});
  std::array<std::atomic<int>, kWriters> acknowledged{};
  const auto write = [&](int writer) {
    for (int request = 1; request <= kRequests; ++request) {
      std::vector<Point> points;
      points.reserve(kRows + 1);
      const std::string key = "m,writer=" + std::to_string(writer);
      for (int row = 0; row < kRows; ++row) {
        points.push_back({key + ",row=" + std::to_string(row), {{"x", Integer(request)}}, request});
      }
      points.push_back({key + ",once=" + std::to_string(request), {{"y", Integer(0)}}, request});
      CHECK(TryWrite(*database, points).ok());
      acknowledged[writer] = request;
    }
  };
  const auto check = [&](int writer) {
    const size_t at_least = acknowledged[writer];
    const Selector selector = {Match("__name__", MatchType::kEqual, "m_x"),
                               Match("writer", MatchType::kEqual, std::to_string(writer))};
    const Content seen = Must(TryRead(*database->TakeSnapshot(), {selector}));
    if (seen.empty() && at_least == 0) return;
    REQUIRE(seen.size() == kRows);
    CHECK(seen.begin()->second.size() >= at_least);
    for (const auto& [labels, samples] : seen) CHECK(samples == seen.begin()->second);
  };

  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) writers.emplace_back(write, writer);
  {
    const std::jthread compactor([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        CHECK(database->Compact().ok());
        CHECK(database->GetStatistics().jobs[kSealJob].failures == 0);
      }
    });
    for (int turn = 0; acknowledged[0] < kRequests; ++turn) check(turn % kWriters);
    writers.clear();
  }
  database.Reopen();
  for (int writer = 0; writer < kWriters; ++writer) check(writer);
}

}  // namespace
}  // namespace varve::engine::test
