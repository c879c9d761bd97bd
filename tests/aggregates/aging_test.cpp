// What becomes of steps when their inputs, their rules or they themselves go.

#include "tests/aggregates/support.h"

namespace varve::engine::test {
namespace {

constexpr Timestamp kOld = kToday - 10 * kDay;
constexpr Timestamp kRecent = kToday - kHour;
const query::AggregateRule kAgedSums = {"a", "sum_over_time(m[1m])", kMinute};
Policy OneDay() { return {Named("m"), kDay}; }

struct AgedRig : ManualRig {
  AgedRig() : ManualRig({kAgedSums}, {OneDay()}) {
    Write("m", 3, kOld);
    Write("m", 5, kRecent);
    Compact();
    REQUIRE(held(Named("m")).times == std::vector{kRecent});
  }

  void Expect(const Values& old, const Values& recent) {
    InEachState([&] {
      CHECK(At("a", kOld) == old);
      CHECK(At("a", kRecent) == recent);
    });
  }
};

TEST_CASE("a final step follows neither late writes nor deletes of its inputs") {
  AgedRig rig;
  rig.SetRetention({});
  rig.Write("m", 100, kOld - kSecond);
  rig.Expect({{"", 3}}, {{"", 5}});
  CHECK(rig.At(kAgedSums.query, kOld) == Values{{"", 100}});
  rig.Delete(Named("m"));
  rig.Expect({{"", 3}}, {});
}

TEST_CASE("a changed query keeps final steps and computes the others again") {
  AgedRig rig;
  rig.SetRules({{"a", "10 * sum_over_time(m[1m])", kMinute}});
  rig.Expect({{"", 3}}, {{"", 50}});
  rig.SetRules({{"a", "sum_over_time(m[1h])", kHour}});
  rig.Expect({{"", 3}}, {{"", 5}});
}

TEST_CASE("a removed aggregate's steps stay, under no policy, and it takes them up again") {
  AgedRig rig;
  rig.SetRules({});
  rig.SetRetention({{{{}, kMinute}}});
  rig.Expect({{"", 3}}, {{"", 5}});
  REQUIRE(rig.held(Named("m")).times.empty());
  rig.SetRules({kAgedSums});
  rig.Expect({{"", 3}}, {{"", 5}});
}

TEST_CASE("removing an aggregate brings back no value that was deleted") {
  AgedRig rig;
  rig.Delete(Named("m"));
  rig.SetRules({});
  rig.Expect({{"", 3}}, {});
}

TEST_CASE("a start without an aggregate shows no step that the log has outdated") {
  AgedRig rig;
  rig.Write("m", 6, kRecent);
  rig.database.options().aggregates.clear();
  rig.database.Reopen();
  rig.Expect({{"", 3}}, {});
}

TEST_CASE("a new aggregate leaves the steps of a removed namesake alone") {
  AgedRig rig;
  rig.SetRules({});
  rig.SetRules({{"a", "sum_over_time(other[1m])", kMinute}});
  rig.Write("other,host=b", 7, kRecent);
  rig.Expect({{"", 3}}, {{"", 5}, {"host=b,", 7}});
}

TEST_CASE("a delete that names an aggregate removes final steps for good") {
  AgedRig rig;
  rig.Delete(Named("a"));
  rig.Expect({}, {{"", 5}});
}

TEST_CASE("a delete takes samples and final steps together or not at all") {
  for (const bool crashes : {false, true}) {
    bool done = false;
    for (int changes = 0; !done; ++changes) {
      CAPTURE(changes);
      AgedRig rig;
      const Selector both = {Match("__name__", MatchType::kRegex, "a|m")};
      rig.disk.BreakAfter(changes);
      const bool deleted = rig.database->Delete({&both, 1}, {}).ok();
      done = !rig.disk.broken();
      if (crashes) rig.database.Close();
      rig.disk.Mend();
      if (crashes) rig.disk.CutPower();
      if (crashes) rig.database.Reopen();
      const bool gone = rig.held(Named("m")).times.empty();
      CHECK((gone || !deleted));
      CHECK(rig.held(Named("a")).times.empty() == gone);
      rig.Write("m", 6, kRecent);
      rig.Compact();
      rig.Expect(gone ? Values() : Values{{"", 3}}, {{"", 6}});
    }
  }
}

TEST_CASE("keep removes steps, final or not, after a grace period") {
  AgedRig rig;
  query::AggregateRule brief = kAgedSums;
  brief.keep_ns = 2 * kDay;
  rig.SetRules({brief});
  rig.Pass(30 * kMinute);
  CHECK(rig.At("a", kOld) == Values{{"", 3}});
  rig.Pass(kHour);
  rig.Expect({}, {{"", 5}});
  rig.Pass(kDay);
  rig.Expect({}, {{"", 5}});
  rig.Pass(kDay + 5 * kHour);
  rig.Expect({}, {});
}

TEST_CASE("steps keep what the raw data gave where a tier cannot") {
  const std::string query = "quantile_over_time(0.5, m[1m])";
  ManualRig rig({{"a", query, kMinute}}, {{Named("m"), kDay, {{kHour, kForever}}}});
  const auto saw = [](Timestamp time) { return static_cast<double>(time / kSecond % 997); };
  rig.database.Write(Every(10 * kSecond, "m", kOld, kOld + 5 * kHour, saw));
  const Steps steps{kOld, kOld + 6 * kHour, kMinute};
  const Graph raw = Plot(*rig.database, query, Unaided(steps));
  rig.InEachState([&] { CHECK(Difference(Plot(*rig.database, "a", steps), raw) == ""); });
  CHECK(!rig.held(Named("m")).buckets.empty());
  const Graph tiered = Plot(*rig.database, query, Unaided(steps));
  CHECK(Difference(tiered, raw) != "");
  CHECK(Difference(Plot(*rig.database, query, steps), tiered) == "");
}

TEST_CASE("an aggregate that fails holds back its inputs alone, and says so") {
  ManualRig rig({{"a", "m + on (job) m", kMinute}}, {{{}, kDay}});
  for (const char* key : {"m,host=a", "m,host=b", "other"}) rig.Write(key, 1, kOld);
  rig.Compact();
  CHECK(rig.held(Named("m")).times.size() == 2);
  CHECK(rig.held(Named("other")).times.empty());
  const std::vector<AggregateStatus::Hold> holds = rig.StatusOf(0).holds;
  REQUIRE(holds.size() == 1);
  CHECK(holds[0].input == "m");
  CHECK(holds[0].times == TimeRange{kOld, kOld});

  rig.SetRules({{"a", "sum(m)", kMinute}});
  rig.Compact();
  CHECK(rig.held(Named("m")).times.empty());
  CHECK(rig.At("a", kOld) == Values{{"", 2}});
  CHECK(rig.StatusOf(0).holds.empty());
}

TEST_CASE("two steps that fail do not hold what lies between them") {
  ManualRig rig({{"a", "m + on (job) m", kMinute}}, {OneDay()});
  for (const Timestamp time : {kOld, kOld + 3 * kDay, kOld + 6 * kDay}) rig.Write("m", 1, time);
  for (const Timestamp time : {kOld, kOld + 6 * kDay}) rig.Write("m,host=b", 1, time);
  rig.Compact();
  CHECK(rig.held(Named("m")).times.size() == 4);
  CHECK(rig.At("a", kOld + 3 * kDay) == Values{{"", 2}});
}

TEST_CASE("inputs expire, and their steps become final, on a full disk") {
  AgedRig rig;
  rig.disk.SetCapacity(rig.disk.used_bytes());
  rig.Pass(2 * kDay);
  CHECK(rig.held(Named("m")).times.empty());
  CHECK(rig.At("a", kRecent) == Values{{"", 5}});
}

TEST_CASE("an input stays for as long as a window reaches back") {
  ManualRig rig({{"a", "sum_over_time(m[30d])", kDay}}, {OneDay()});
  rig.Write("m", 3, kOld);
  for (int day = 0; day < 25; ++day) {
    rig.Compact();
    CHECK(rig.At("a", rig.clock.Now()).size() == (day < 20 ? 1 : 0));
    rig.clock.Pass(kDay);
  }
  CHECK(rig.held(Named("m")).times.empty());
  CHECK(rig.held(Named("a")).times.size() == 30);
}

TEST_CASE("an aggregate outlives the steps of another that it read") {
  ManualRig rig({{"fine", "sum_over_time(m[1m])", kMinute, kDay},
                 {"coarse", "sum_over_time(fine[1h])", kHour}},
                {OneDay()});
  rig.database.Write(Every(kMinute, "m", kRecent + kMinute, kToday, One));
  rig.Compact();
  rig.clock.Pass(3 * kDay);
  rig.InEachState([&] { CHECK(rig.At("coarse", kToday) == Values{{"", 60}}); });
  CHECK(rig.held(Named("fine")).times.empty());
}

}  // namespace
}  // namespace varve::engine::test
