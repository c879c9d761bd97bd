#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

Preview PreviewOf(Rig& rig) {
  return Must(rig.database->PreviewRetention([] { return Status(); }));
}

TEST_CASE("a series follows the first policy that matches, and is kept if none does") {
  Rig rig({{Host("long"), 20 * kDay}, {Host("ever")}, {Named("m"), 2 * kDay}});
  for (const char* key : {"m,host=long", "m,host=ever", "m,host=short", "other,host=none"}) {
    for (const int days : {100, 10, 1}) {
      rig.database.Write({{key, {{"value", Float(1)}}, kToday - days * kDay}});
    }
  }
  CHECK(rig.database->GetStatistics().samples_written_expired == 3);
  rig.Compact();
  rig.InEachState([&] {
    CHECK(rig.held(Host("long")).Count() == 2);
    CHECK(rig.held(Host("ever")).Count() == 3);
    CHECK(rig.held(Host("short")).times == std::vector{kToday - kDay});
    CHECK(rig.held(Host("none")).Count() == 3);
  });
}

TEST_CASE("series that expire leave no labels and no bytes") {
  Rig rig({{{}, kDay}});
  std::vector<Point> points;
  points.reserve(5000);
  for (int pod = 0; pod < 5000; ++pod) {
    points.push_back({"m,pod=" + std::to_string(pod), {{"x", Integer(pod)}}, kToday});
  }
  rig.database.Write(points);
  rig.Pass(kDay + kDay / 10);
  CHECK(Must(rig.database->TakeSnapshot()->LabelNames({}, {})).empty());
  CHECK(Must(rig.database->TakeSnapshot()->LabelValues("pod", {}, {})).empty());
  CHECK(rig.disk.bytes() < 1024);
}

TEST_CASE("only the wall clock drives expiry, even with samples at the ends of time") {
  Rig rig({{{}, 7 * kDay, {{kHour, 30 * kDay}}}});
  const std::vector<Timestamp> kept = {kToday - kDay, kToday + 3650 * kDay, kMaxTimestamp};
  for (const Timestamp time : {kMinTimestamp, kept[0], kept[1], kept[2]}) {
    rig.database.Write({{"m", {{"value", Float(1)}}, time}});
  }
  rig.Pass(2 * kHour);
  rig.InEachState([&] { CHECK(rig.held().times == kept); });
}

TEST_CASE("data stays at each level as long as it must, and at most a tenth longer") {
  constexpr int64_t kRaw = 2 * kDay;
  const Tier fine{10 * kMinute, 5 * kDay};
  const Tier coarse{kHour, 10 * kDay};
  Rig rig({{{}, kRaw, {fine, coarse}}});
  const std::vector<Point> points = Every(30 * kSecond, "m", kToday - kDay + 1, kToday, One);
  rig.database.Write(points);
  std::set<int64_t> widths_seen;
  while (rig.clock.Now() < kToday + 12 * kDay) {
    rig.Pass(47 * kMinute);
    const Timestamp now = rig.clock.Now();
    CAPTURE((now - kToday) / kMinute);
    const Held held = rig.held();
    widths_seen.merge(held.Widths());
    if (!held.times.empty()) REQUIRE(now - held.times.front() <= kRaw + kRaw / 10);
    for (const Bucket& bucket : held.buckets) {
      const bool is_fine = bucket.width_ns == fine.every_ns;
      REQUIRE(now - bucket.last_time >= (is_fine ? kRaw : fine.keep_ns));
      REQUIRE(now - bucket.first_time <= (is_fine ? fine : coarse).keep_ns / 10 * 11);
    }
    const auto young = std::ranges::lower_bound(points, now - coarse.keep_ns + 1, {}, &Point::time);
    REQUIRE(held.Count() >= static_cast<uint64_t>(points.end() - young));
    REQUIRE(held.Count() <= points.size());
  }
  CHECK(widths_seen == std::set{fine.every_ns, coarse.every_ns});
  CHECK(rig.held().Count() == 0);
}

// Whichever way samples would leave the raw level, the same rules hold them back.
void ForExpiryAndTiers(const std::function<void(const Policy&)>& test) {
  for (const Policy& policy : {Policy{{}, kDay}, Policy{{}, kDay, {{kMinute, kForever}}}}) {
    CAPTURE(policy.tiers.size());
    test(policy);
  }
}

void WriteMinuteBefore(Timestamp end, Rig& rig) {
  rig.database.Write(Every(kSecond, "m", end - 59 * kSecond, end, One));
}

void CheckRawForJust(int64_t time_ns, Rig& rig) {
  rig.Pass(0);
  rig.Pass(time_ns - kSecond);
  CHECK(rig.held().times.size() == 60);
  rig.Pass(kMinute);
  CHECK(rig.held().times.empty());
}

TEST_CASE("what is overdue waits an hour after it is written") {
  ForExpiryAndTiers([](const Policy& policy) {
    Rig rig({policy});
    rig.Pass(5 * kHour);
    WriteMinuteBefore(kToday - 9 * kDay, rig);
    CheckRawForJust(kHour, rig);
  });
}

TEST_CASE("a feed that re-sends its history holds back no other policy") {
  Rig rig({{Named("feed"), kDay}, {{}, kDay}});
  const auto history = [](const std::string& name) {
    return Every(kMinute, name, kToday - 3 * kDay, kToday - 2 * kDay, One);
  };
  rig.database.Write(history("m"));
  for (int turn = 0; turn < 4; ++turn) {
    rig.database.Write(history("feed"));
    rig.Pass(30 * kMinute);
  }
  CHECK(rig.held(Named("m")).Count() == 0);
  CHECK(rig.held(Named("feed")).Count() == history("feed").size());
}

TEST_CASE("a damaged chunk expires with the rest") {
  SimulatedClock clock;
  TestDatabase database({.clock = &clock});
  database.Write(Every(kMinute, "m", kToday - 9 * kDay, kToday - 8 * kDay, One));
  Must(database->Compact());
  database.Close();
  const std::string path = FilesIn(database.path(), ".chunk").at(0);
  WriteFile(path, ReadFile(path).replace(20, 4, "harm"));
  database.Reopen();
  database.Write(Every(kMinute, "m", kToday - 3 * kDay, kToday, One));
  database->SetRetention({{{{}, kDay}}});
  Must(database->Compact());
  CHECK(database.Read().begin()->second.size() < 25 * 60 + 30);
  database.Close();
  CHECK(FilesIn(database.path(), ".chunk").at(0) != path);
}

TEST_CASE("a restart does not cut that hour short") {
  ForExpiryAndTiers([](const Policy& policy) {
    Rig rig({policy});
    rig.Pass(5 * kHour);
    WriteMinuteBefore(kToday - 9 * kDay, rig);
    rig.database.Reopen();
    CheckRawForJust(kHour, rig);
  });
}

TEST_CASE("a new policy waits an hour, which reloading it does not prolong") {
  ForExpiryAndTiers([](const Policy& policy) {
    Rig rig({{{}, 30 * kDay}});
    WriteMinuteBefore(kToday - 9 * kDay, rig);
    rig.Pass(5 * kHour);
    rig.SetRetention({{policy}});
    CHECK(PreviewOf(rig).held_until == rig.clock.Now() + kHour);
    rig.Pass(20 * kMinute);
    rig.SetRetention({{policy}});
    CheckRawForJust(40 * kMinute, rig);
  });
}

TEST_CASE("a typo that is put right within the hour costs nothing") {
  Rig rig({{{}, 30 * kDay}});
  WriteMinuteBefore(kToday - 9 * kDay, rig);
  rig.Pass(5 * kHour);
  rig.SetRetention({{{{}, kMinute}}});
  rig.Pass(10 * kMinute);
  rig.SetRetention({{{{}, 30 * kDay}}});
  rig.Pass(5 * kHour);
  rig.InEachState([&] { CHECK(rig.held().times.size() == 60); });
}

TEST_CASE("nothing leaves for a day after the wall clock leaps ahead") {
  enum Restart : uint8_t { kNever, kAfterTheLeap, kAcrossTheLeap };
  ForExpiryAndTiers([](const Policy& policy) {
    for (const Restart restart : {kNever, kAfterTheLeap, kAcrossTheLeap}) {
      CAPTURE(restart);
      Rig rig({policy});
      WriteMinuteBefore(kToday, rig);
      rig.Pass(5 * kHour);
      if (restart == kAcrossTheLeap) rig.database.Close();
      rig.clock.Leap(400 * kDay);
      if (restart == kAcrossTheLeap) rig.database.Reopen();
      rig.Pass(0);
      rig.Pass(3 * kHour);
      if (restart != kNever) rig.database.Reopen();
      CheckRawForJust(21 * kHour, rig);
    }
  });
}

TEST_CASE("a clock that is set right within the day costs nothing, and ageing goes on") {
  Rig rig({{{}, 7 * kDay}});
  WriteMinuteBefore(kToday, rig);
  rig.Pass(5 * kHour);
  rig.clock.Leap(400 * kDay);
  rig.Pass(0);
  rig.Pass(20 * kHour);
  rig.clock.Leap(-400 * kDay);
  rig.Pass(0);
  rig.Pass(5 * kDay);
  CHECK(rig.held().times.size() == 60);
  rig.Pass(2 * kDay);
  CHECK(rig.held().times.empty());
}

TEST_CASE("compaction waits for no write, start, policy or leap") {
  ForExpiryAndTiers([](const Policy& policy) {
    Rig rig;
    WriteMinuteBefore(kToday, rig);
    rig.SetRetention({{policy}});
    rig.clock.Leap(9 * kDay);
    rig.Compact();
    CHECK(rig.held().times.empty());
  });
}

TEST_CASE("a full quota refuses writes until a delete frees space, and erases nothing") {
  std::mt19937_64 random(1);
  const auto noise = [&](Timestamp) { return std::generate_canonical<double, 53>(random); };
  Rig rig;
  rig.SetRetention({.max_disk_bytes = 20'000});
  rig.database.Write(Every(kSecond, "m,host=a", kSecond, 5000 * kSecond, noise));
  const std::vector<Point> more = Every(1, "m,host=b", 1, 1, One);
  rig.InEachState([&] {
    const Status refused = TryWrite(*rig.database, more).status();
    CHECK(refused.code() == StatusCode::kUnavailable);
    CHECK(Mentions(refused, "max_disk"));
    CHECK(rig.held().Count() == 5000);
  });
  rig.Delete(Host("a"), {0, 4000 * kSecond});
  rig.Pass(kMinute);
  rig.database.Write(more);
  CHECK(rig.held().Count() == 1001);
}

TEST_CASE("the preview tells what each policy holds, and its next expiry comes true") {
  Rig rig({{Host("a"), kDay, {{kMinute, 10 * kDay}}}});
  const Timestamp old = kToday - 5 * kDay;
  rig.database.Write(Every(kSecond, "dense,host=a", old + kSecond, old + kHour, One));
  rig.database.Write(Every(kSecond, "dense,host=a", kToday - kMinute, kToday, One));
  rig.database.Write(Every(kMinute, "sparse,host=a", old + kMinute, old + kHour, One));
  rig.database.Write(Every(kMinute, "dense,host=b", old, old + kHour, One));
  rig.Compact();

  const Preview preview = PreviewOf(rig);
  REQUIRE(preview.policies.size() == 2);
  const PolicyPreview& governed = preview.policies[0];
  const PolicyPreview& rest = preview.policies[1];
  CHECK(governed.series == 2);
  CHECK(governed.metrics.size() == 2);
  REQUIRE(governed.levels.size() == 2);
  CHECK(governed.levels[0].every_ns == 0);
  CHECK(governed.levels[1].every_ns == kMinute);
  CHECK(governed.levels[1].raw_series == 1);
  CHECK(governed.levels[1].raw_bytes < governed.levels[1].bytes);
  CHECK(rest.series == 1);
  CHECK(!rest.next_expiry.has_value());
  const uint64_t bytes = governed.levels[0].bytes + governed.levels[1].bytes;
  CHECK(bytes + rest.levels.at(0).bytes <= rig.disk.bytes());

  REQUIRE(governed.next_downsampling.has_value());
  CHECK(governed.next_downsampling->at >= kToday - kMinute + kDay);
  REQUIRE(governed.next_expiry.has_value());
  const PolicyPreview::Event expiry = *governed.next_expiry;
  const uint64_t count = rig.held().Count();
  rig.Pass(expiry.at - rig.clock.Now() - kSecond);
  CHECK(rig.held().Count() == count);
  rig.Pass(kSecond);
  CHECK(rig.held().Count() < count);
  CHECK(rig.held(Host("a")).buckets.at(0).first_time > expiry.through);
}

}  // namespace
}  // namespace varve::engine::test
