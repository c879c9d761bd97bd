#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

const Policy kPolicy{{}, kDay, {{kMinute, 5 * kDay}, {10 * kMinute, 20 * kDay}}};

// Twenty minutes of two series, `days` ago.
void WriteOld(int days, double value, TestDatabase& database) {
  const Timestamp start = kToday - days * kDay;
  for (const char* key : {"m,host=a", "m,host=b"}) {
    database.Write(Every(5 * kSecond, key, start + 5 * kSecond, start + 20 * kMinute,
                         [=](Timestamp) { return value; }));
  }
}

// Fills every level, in chunks and in the log, with overwrites and late samples among them.
void Fill(TestDatabase& database) {
  for (const int days : {0, 3, 10}) WriteOld(days, 1, database);
  Must(database->Compact());
  for (const int days : {0, 2, 3, 9}) WriteOld(days, 2, database);
  const Timestamp inside = kToday - 10 * kDay + kMinute;
  database.Write(Every(kSecond, "m,host=a", inside, inside + 3 * kSecond, One));
}

Graph Sums(Database& database, int days = 15) {
  return Plot(database, "sum_over_time(m[1h])", {kToday - days * kDay, kToday + kHour, kHour});
}

// Starts on each of `images` in turn.
void ForEachRecovery(const std::set<DiskImage>& images, Rig& rig,
                     const std::function<void(Database&)>& check) {
  for (const DiskImage& image : images) {
    MemoryDisk disk(image);
    Options options = rig.database.options();
    options.file_system = &disk;
    check(*Must(Database::Open(options)));
  }
}

TEST_CASE("a crash anywhere in downsampling and expiry loses nothing and doubles nothing") {
  for (const bool in_background : {false, true}) {
    CAPTURE(in_background);
    Rig rig({kPolicy});
    Fill(rig.database);
    WriteOld(30, 1, rig.database);
    const Graph before = Sums(*rig.database);
    REQUIRE(before.lines.at("host=a,").size() == 5);
    const auto crashes =
        rig.disk.CrashesDuring([&] { in_background ? rig.Pass(3 * kDay) : rig.Compact(); });
    CHECK(crashes.size() > 20);
    const Held after = rig.held();
    REQUIRE(after.Widths() == std::set{kMinute, 10 * kMinute});

    ForEachRecovery(crashes, rig, [&](Database& database) {
      REQUIRE(Difference(Sums(database), before) == "");
      Must(database.Compact());
      REQUIRE(Difference(Sums(database, 40), before) == "");
      REQUIRE(HeldIn(database).times.size() == after.times.size());
      REQUIRE(HeldIn(database).Count() == after.Count());
    });
  }
}

TEST_CASE("a crash leaves a delete whole or absent, and whole once it is acknowledged") {
  Rig rig({kPolicy});
  Fill(rig.database);
  const Graph before = Sums(*rig.database);
  const auto during = rig.disk.CrashesDuring(
      [&] { rig.Delete(Host("a"), {kToday - 9 * kDay, kToday + 7 * kMinute}); });
  const DiskImage acknowledged = rig.disk.Synced();
  const Graph after = Sums(*rig.database);
  REQUIRE(after.lines.at("host=a,").size() == 2);
  ForEachRecovery(during, rig, [&](Database& database) {
    const Graph sums = Sums(database);
    REQUIRE((Difference(sums, before).empty() || Difference(sums, after).empty()));
  });

  auto later = rig.disk.CrashesDuring([&] { rig.Compact(); });
  later.insert(acknowledged);
  ForEachRecovery(later, rig,
                  [&](Database& database) { REQUIRE(Difference(Sums(database), after) == ""); });
}

TEST_CASE("a disk that fails anywhere in downsampling costs nothing, and needs no restart") {
  const SimulatedClock clock;
  for (int operations = 0, broke = 1; broke != 0; ++operations) {
    CAPTURE(operations);
    MemoryDisk disk;
    TestDatabase database({.retention = {{kPolicy}}, .file_system = &disk, .clock = &clock});
    for (const int days : {3, 10}) WriteOld(days, 1, database);
    const Graph before = Sums(*database);
    disk.BreakAfter(operations);
    CHECK((database->Compact().ok() || disk.broken()));
    broke = disk.broken();
    REQUIRE(Difference(Sums(*database), before) == "");
    disk.Mend();
    Must(database->Compact());
    database.Reopen();
    REQUIRE(Difference(Sums(*database), before) == "");
    REQUIRE(HeldIn(*database).times.empty());
  }
}

}  // namespace
}  // namespace varve::engine::test
