// Single faults, at every place where they can fall.

#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

using Fault = MemoryDisk::Fault;

std::vector<Point> Request(int number) {
  return {{"m,host=a", {{"x", Integer(number)}, {"y", Text("text")}}, number},
          {"m,host=" + std::to_string(number), {{"x", Float(0.5)}}, 7}};
}

void Kill(MemoryDisk& disk, TestDatabase& database) {
  disk.BreakAfter(0, Fault::kCrash);
  database.Close();
  disk.Mend();
}

TEST_CASE("after a power cut at any operation, each request is whole or was not acknowledged") {
  Rig rig({}, {.background_work = false});
  Content before;
  for (int number = 1; number <= 5; ++number) {
    Content after = before;
    Apply(Request(number), after);
    const auto check = [&](const std::set<DiskImage>& images, bool acknowledged) {
      for (const DiskImage& image : images) {
        MemoryDisk disk(image);
        Options options = rig.database.options();
        options.file_system = &disk;
        const auto database = Must(Database::Open(options));
        const Content found = Must(TryRead(*database->TakeSnapshot()));
        REQUIRE((found == after || (!acknowledged && found == before)));
        Must(TryWrite(*database, Request(9)));
      }
    };
    check(rig.disk.CrashesDuring([&] { rig.database.Write(Request(number)); }), false);
    check({rig.disk.Synced()}, true);
    if (number % 2 == 0) check(rig.disk.CrashesDuring([&] { rig.Compact(); }), true);
    before = after;
  }
}

TEST_CASE("after a failed sync, nothing is acknowledged until the log is sound") {
  Rig rig({}, {.background_work = false});
  rig.database.Write(Request(1));
  rig.database.Write(Request(1));
  Content expected = rig.database.Read();

  rig.disk.BreakAfter(1);
  CHECK(Mentions(TryWrite(*rig.database, Request(2)).status(), "cannot sync"));
  const Selector other = Host("2");
  CHECK(Mentions(TryWrite(*rig.database, Request(3)).status(), "cannot truncate"));
  CHECK(Mentions(rig.database->Delete({&other, 1}, {}).status(), "cannot truncate"));
  CHECK(rig.database.Read() == expected);

  rig.disk.Mend();
  rig.Delete(other);
  Kill(rig.disk, rig.database);
  rig.database.Reopen();
  CHECK(rig.database.Read() == expected);
}

TEST_CASE("a write that a restart finds only in the kernel's cache outlives a later power cut") {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    MemoryDisk disk({}, seed);
    TestDatabase database({.background_work = false, .file_system = &disk});
    database.Write(Request(1));
    database.Write(Request(1));
    disk.BreakAfter(1);
    REQUIRE(Mentions(TryWrite(*database, Request(2)).status(), "cannot sync"));
    Kill(disk, database);

    database.Reopen();
    database.Write(Request(3));
    const Content expected = database.Read();
    Kill(disk, database);
    disk.CutPower();
    database.Reopen();
    CHECK(database.Read() == expected);
  }
}

}  // namespace
}  // namespace varve::engine::test
