// Reading aggregates by name, what a change costs, and how they fail.

#include "tests/aggregates/support.h"

namespace varve::engine::test {
namespace {

constexpr Timestamp kStart = kToday - kHour;
const query::AggregateRule kSums = {"a", "sum_over_time(m[1m])", kMinute};

TEST_CASE("a step holds until the next, whatever the lookback, and no longer") {
  ManualRig rig({{"a", "sum_over_time(m[1h])", kHour}});
  rig.Write("m", 7, kToday - 3 * kHour - kMinute);
  rig.InEachState([&] {
    CHECK(rig.At("a", kToday - 3 * kHour - kSecond).empty());
    CHECK(rig.At("a", kToday - 2 * kHour - kSecond) == Values{{"", 7}});
    CHECK(rig.At("a", kToday - 2 * kHour).empty());
    CHECK(rig.At("count_over_time(a[1d])", kToday) == Values{{"", 1}});
    CHECK(rig.held(Named("a")).times == std::vector{kToday - 3 * kHour});
  });
}

TEST_CASE("a late sample costs the steps of its window, however long the history") {
  ManualRig rig({{"a", "sum(sum_over_time(m[5m]))", kMinute}});
  rig.database.Write(Every(kMinute, "m", kToday - 30 * kDay, kToday, One));
  rig.Compact();
  const AggregateStatus before = rig.StatusOf(0);
  CHECK(before.pending_steps == 0);

  rig.Write("other", 1, kToday - 10 * kDay);
  CHECK(rig.StatusOf(0).pending_steps == 0);
  rig.Write("m", 10, kToday - 10 * kDay - kSecond);
  rig.database.Reopen();
  CHECK(rig.StatusOf(0).pending_steps == 5);
  CHECK(rig.At("a", kToday - 10 * kDay) == Values{{"", 15}});
  rig.Compact();
  CHECK(rig.StatusOf(0).steps_computed == 5);
  CHECK(rig.StatusOf(0).samples_read < 100);
}

TEST_CASE("history is filled in newest first") {
  ManualRig rig({});
  rig.database.Write(Every(kMinute, "m", kToday - 30 * kDay, kToday, One));
  rig.Compact();
  rig.SetRules({kSums});
  const auto is_stored = [&](Timestamp time) {
    return Plot(*rig.database, "a", {time, time, 0}).account.steps.at(0).stored == 1;
  };
  for (int changes = 1; !is_stored(kToday - kHour); ++changes) {
    rig.disk.BreakAfter(changes);
    CHECK(!rig.database->Compact().ok());
    rig.disk.Mend();
  }
  CHECK(!is_stored(kToday - 29 * kDay));
  rig.Compact();
  CHECK(is_stored(kToday - 29 * kDay));
}

TEST_CASE("a selector with @ costs no steps before the data") {
  const std::string pinned = "m @ " + std::to_string(kStart / kSecond);
  ManualRig rig({{"change", "m - " + pinned, kMinute}, {"fixed", pinned, kMinute}});
  rig.Write("m", 2, kStart);
  rig.Write("m", 7, kStart + 10 * kMinute);
  rig.InEachState([&] {
    CHECK(rig.At("change", kStart + 10 * kMinute) == Values{{"", 5}});
    CHECK(rig.At("fixed", kStart - 400 * kDay) == Values{{"", 2}});
    CHECK(rig.StatusOf(0).steps_computed + rig.StatusOf(1).steps_computed < 2000);
  });
  rig.Write("m", 3, kStart);
  rig.InEachState([&] {
    CHECK(rig.At("change", kStart + 10 * kMinute) == Values{{"", 4}});
    CHECK(rig.At("fixed", kStart - 400 * kDay) == Values{{"", 3}});
  });
}

TEST_CASE("a listing has the steps that find no input, unless there is no end to them") {
  ManualRig rig({{"a", "sum(m) or vector(0)", kMinute}});
  rig.Write("m", 9, kStart);
  const auto steps_listed = [&](TimeRange range) {
    const Selector a = Named("a");
    const auto selection =
        Must(rig.database->TakeSnapshot()->Select({&a, 1}, {.range = range, .only_present = true}));
    REQUIRE(selection->series().size() == 1);
    return Must(selection->NewReader(SIZE_MAX)->ReadTyped(0, range)).size();
  };
  rig.InEachState([&] {
    CHECK(steps_listed({kStart - 9 * kDay, kStart - 8 * kDay}) == 1441);
    CHECK(steps_listed({kToday + kDay, kToday + kDay + kHour}) == 61);
    CHECK(steps_listed({}) == 5);
  });
}

TEST_CASE("a series that drops out of the result disappears, from look-ups too") {
  ManualRig rig({{"a", "m > 5", kMinute}});
  rig.Write("m,host=a", 9, kStart);
  rig.Write("m,host=b", 9, kStart);
  rig.Compact();
  rig.Write("m,host=b", 1, kStart);
  const Selector a = Named("a");
  rig.InEachState([&] {
    CHECK(rig.At("a", kStart) == Values{{"host=a,", 9}});
    CHECK(Must(rig.database->TakeSnapshot()->LabelValues("host", {&a, 1}, {})) ==
          std::vector<std::string>{"a"});
    CHECK(Must(rig.database->TakeSnapshot()->LabelNames({}, {})) ==
          std::vector<std::string>{"__name__", "host"});
  });
}

TEST_CASE("a written sample stands in for its series' step, but not for the expression") {
  ManualRig rig({kSums});
  for (const std::string host : {"a", "b"}) {
    rig.database.Write(Every(kMinute, "m,host=" + host, kStart, kToday, One));
  }
  rig.Write("a,host=a", 42, kStart + kMinute);
  rig.Write("a,host=a", 43, kStart + 5 * kMinute - 10 * kSecond);
  rig.InEachState([&] {
    CHECK(rig.At("a", kStart + kMinute) == Values{{"host=a,", 42}, {"host=b,", 1}});
    CHECK(rig.At("a", kStart + 2 * kMinute) == Values{{"host=a,", 1}, {"host=b,", 1}});
    CHECK(rig.At("a", kStart + 5 * kMinute).at("host=a,") == 43);
    CHECK(rig.At("count_over_time(a[10m])", kStart + 10 * kMinute).at("host=a,") == 10);
    CHECK(rig.At(kSums.query, kStart + kMinute).at("host=a,") == 1);
  });
}

TEST_CASE("aggregates share a name if their labels differ, and otherwise the first wins") {
  ManualRig rig({{.name = "a", .query = "sum(m)", .every_ns = kMinute, .labels = {{"of", "sum"}}},
                 {.name = "a", .query = "max(m)", .every_ns = kMinute, .labels = {{"of", "max"}}},
                 {.name = "a", .query = "min(m)", .every_ns = kMinute, .labels = {{"of", "max"}}}});
  rig.Write("m,host=a", 1, kStart);
  rig.Write("m,host=b", 2, kStart);
  rig.InEachState([&] { CHECK(rig.At("a", kStart) == Values{{"of=sum,", 3}, {"of=max,", 2}}); });
  rig.Write("m,host=a", 1, kToday - kMinute);
  rig.Compact();
  CHECK(rig.StatusOf(0).error == "");
  CHECK(rig.StatusOf(1).error == "");
  CHECK(rig.StatusOf(2).error.contains("max"));
}

TEST_CASE("an aggregate that fails shows its error, holds up no other, and recovers") {
  ManualRig rig({{"bad", "m + on (job) m", kMinute}, {"reader", "bad * 2", kMinute}, kSums});
  rig.Write("m,host=a,job=x", 1, kStart);
  rig.Write("m,host=b,job=x", 2, kStart);
  rig.Compact();
  CHECK(rig.StatusOf(0).error.contains("duplicate series"));
  CHECK(rig.StatusOf(1).error.contains("\"bad\""));
  CHECK(rig.StatusOf(2).pending_steps == 0);

  const Steps at{kStart, kStart, 0};
  CHECK(Mentions(TryPlot(*rig.database->TakeSnapshot(), "bad", at).status(), "\"bad\" fails"));
  const Graph wide = Plot(*rig.database, R"(count({__name__=~".+"}))", at);
  CHECK(wide.lines.at("").at(0).second == 4);
  CHECK(!wide.warnings.empty());

  rig.Delete(Host("b"));
  rig.Compact();
  CHECK(rig.StatusOf(0).error == "");
  CHECK(rig.StatusOf(1).error == "");
  CHECK(rig.At("reader", kStart) == Values{{"job=x,", 4}});
}

TEST_CASE("a step with more series than its rule allows fails") {
  ManualRig rig({{.name = "a", .query = "m", .every_ns = kMinute, .max_series = 1}});
  rig.Write("m,host=a", 1, kStart);
  rig.Write("m,host=b", 2, kStart + 30 * kMinute);
  rig.Compact();
  CHECK(rig.StatusOf(0).error == "");
  rig.Write("m,host=b", 2, kStart);
  rig.Compact();
  CHECK(rig.StatusOf(0).error == "exceeded limit of 1 with 2 series");
}

TEST_CASE("rules that cannot be stored are refused with their place") {
  const auto refusal = [](const std::string& query, const std::string& other = "vector(1)") {
    const Rules rules = {{.name = "a", .query = query, .every_ns = kMinute, .place = "f:3"},
                         {.name = "b", .query = other, .every_ns = kMinute, .place = "f:9"}};
    Status status = query::CompileAggregates(rules, {}).status();
    CHECK((status.ok() || status.message().starts_with("f:3: ")));
    return status;
  };
  CHECK(refusal("b + m").ok());
  CHECK(Mentions(refusal("rate(a[5m])"), "cycle"));
  CHECK(Mentions(refusal(R"({job="x"})"), "cycle"));
  CHECK(Mentions(refusal("b", "a"), "it reads \"b\" (f:9)"));
  CHECK(Mentions(refusal("m @ end()"), "depends on the range"));
  CHECK(Mentions(refusal("max_over_time(m[5m:] @ start())"), "depends on the range"));
  CHECK(Mentions(refusal("m[5m]"), "instant vector"));
  CHECK(Mentions(refusal("sum("), "parse error"));
}

}  // namespace
}  // namespace varve::engine::test
