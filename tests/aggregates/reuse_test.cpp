// Stored steps that stand in for their expression.

#include "tests/aggregates/support.h"

namespace varve::engine::test {
namespace {

constexpr Steps kOnGrid{kToday - 2 * kHour, kToday - kHour, 2 * kMinute};

struct FilledRig : ManualRig {
  explicit FilledRig(const Rules& rules) : ManualRig(rules) {
    const auto rising = [](Timestamp time) { return static_cast<double>(time / kSecond % 5000); };
    for (const char* key : {"m,host=a,job=x", "m,host=b,job=x", "m,host=c,job=y"}) {
      database.Write(Every(15 * kSecond, key, kToday - 3 * kHour, kToday, rising));
    }
    Compact();
  }

  // Whether it reads no raw data. Either way the answer must be the same as with no aggregate.
  bool Reuses(const std::string& expression, const Steps& steps = kOnGrid) {
    CAPTURE(expression);
    const Graph got = Plot(*database, expression, steps);
    const Graph expected = Plot(*database, expression, Unaided(steps));
    REQUIRE(!expected.lines.empty());
    CHECK(Difference(got, expected) == "");
    CHECK(got.infos == expected.infos);
    CHECK(got.warnings == expected.warnings);
    return got.account.raw_samples == 0;
  }
};

TEST_CASE("an expression is recognized however it is spelled, and wherever it stands") {
  FilledRig rig({{"a", R"(sum by (job, host) (rate(m{job!="z",host=~".+"}[5m])))", kMinute}});
  const std::string same = R"(sum(rate({host=~'.+', __name__="m", job!="z"}[300s]))by(host,job))";
  CHECK(rig.Reuses(same));
  CHECK(rig.Reuses("2 * max((" + same + "))"));
  CHECK(rig.Reuses("max_over_time(" + same + "[30m:5m])"));
  CHECK(rig.Reuses(same, {kToday - kHour, kToday - kHour, 0}));
  CHECK(!rig.Reuses(R"(sum by (job, host) (rate(m{job!="z",host=~".+"}[6m])))"));
  CHECK(!rig.Reuses(R"(sum by (job, host) (rate(m{job!="y",host=~".+"}[5m])))"));
  CHECK(!rig.Reuses(R"(sum by (job) (rate(m{job!="z",host=~".+"}[5m])))"));
}

TEST_CASE("steps off the grid, and another lookback, read the raw data") {
  FilledRig rig({{"a", "sum(m)", kMinute}});
  CHECK(rig.Reuses("sum(m)"));
  CHECK(!rig.Reuses("sum(m)", {kOnGrid.start + kSecond, kOnGrid.end, kMinute}));
  CHECK(!rig.Reuses("sum(m)", {kOnGrid.start, kOnGrid.end, 90 * kSecond}));
  CHECK(!rig.Reuses("sum(m)", {kOnGrid.start, kOnGrid.end, kMinute, kSecond}));
}

TEST_CASE("the labels and the name that a rule replaced come back") {
  FilledRig rig({{.name = "a",
                  .query = "m > 10",
                  .every_ns = kMinute,
                  .labels = {{"job", "all"}, {"team", "web"}}}});
  CHECK(rig.At("a", kToday - kHour).contains("host=a,job=all,team=web,"));
  CHECK(rig.Reuses("m > 10"));
  CHECK(rig.Reuses(R"q(label_replace(m > 10, "was", "$1", "__name__", "(.*)"))q"));
}

TEST_CASE("warnings come with the stored steps") {
  FilledRig rig({{"a", "quantile(2, m)", kMinute}});
  CHECK(!Plot(*rig.database, "1 + quantile( 2,m )", kOnGrid).warnings.empty());
  CHECK(rig.Reuses("1 + quantile( 2,m )"));
}

TEST_CASE("only the steps that a late write marked are evaluated") {
  FilledRig rig({{"a", "sum by (host) (sum_over_time(m[4m]))", kMinute}});
  rig.Write("m,host=new", 1, kOnGrid.start + 10 * kMinute);
  CHECK(!rig.Reuses("sum by (host) (sum_over_time(m[4m]))"));
  const ReadAccount account =
      Plot(*rig.database, "sum by (host) (sum_over_time(m[4m]))", kOnGrid).account;
  REQUIRE(account.steps.size() == 1);
  CHECK(account.steps[0].automatic);
  CHECK(account.steps[0].evaluated == 2);
  CHECK(account.steps[0].stored == 29);
}

}  // namespace
}  // namespace varve::engine::test
