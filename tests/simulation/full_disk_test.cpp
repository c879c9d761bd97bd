#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

// An hour that hardly compresses, in about 30 KB.
std::vector<Point> Noise(const std::string& host, Timestamp end) {
  std::mt19937_64 random(end + host[0]);
  return Every(kSecond, "m,host=" + host, end - kHour + kSecond, end,
               [&](Timestamp) { return std::uniform_real_distribution()(random); });
}

struct FullRig : Rig {
  explicit FullRig(std::vector<Policy> policies = {})
      : Rig(std::move(policies), {.background_work = false}) {}

  // Leaves a chunk that is larger than all slack, and more in the log.
  void Load() {
    for (int hour = 0; hour < 8; ++hour) {
      for (const char* host : {"a", "b"}) database.Write(Noise(host, kToday - hour * kHour));
      if (hour == 5) Compact();
    }
    Pass(kSecond);  // The reserve gives back what it took ahead.
  }
  // As another program would.
  void Fill() { disk.SetCapacity(disk.used_bytes()); }
  Status TryNext() { return TryWrite(*database, Noise("c", kToday)).status(); }
};

TEST_CASE("a full disk refuses writes, answers, and takes writes again after a delete") {
  for (const bool restart : {false, true}) {
    CAPTURE(restart);
    FullRig rig;
    rig.Load();
    const Content before = rig.database.Read();
    const uint64_t bytes = rig.disk.bytes();
    rig.Fill();
    if (restart) rig.database.Reopen();
    const Status refused = rig.TryNext();
    CHECK(refused.code() == StatusCode::kUnavailable);
    CHECK(Mentions(refused, "the disk is full"));
    CHECK(rig.database.Read() == before);

    rig.Delete(Host("a"));
    rig.Fill();
    rig.Compact();
    CHECK(rig.disk.bytes() < bytes * 6 / 10);
    Must(rig.TryNext());
    rig.InEachState([&] {
      CHECK(rig.held(Host("a")).Count() == 0);
      CHECK(rig.held().Count() == 9 * 3600);
    });
  }
}

TEST_CASE("writes that fill a disk by themselves leave room to delete") {
  for (const uint64_t capacity : {400'000, 700'000, 1'500'000}) {
    CAPTURE(capacity);
    FullRig rig;
    rig.disk.SetCapacity(capacity);
    uint64_t hours = 0;
    for (int refusals = 0; refusals < 3; rig.Pass(kSecond)) {
      const Status written =
          TryWrite(*rig.database, Noise(hours % 2 == 0 ? "a" : "b", kToday + hours * kHour))
              .status();
      REQUIRE((written.ok() || written.code() == StatusCode::kUnavailable));
      written.ok() ? ++hours : ++refusals;
    }
    CHECK(rig.disk.bytes() > capacity / 4);
    rig.Delete(Host("a"));
    rig.Compact();
    CHECK(rig.held().Count() == hours / 2 * 3600);
    Must(rig.TryNext());
  }
}

TEST_CASE("expiry and downsampling free a full disk unasked") {
  for (const std::vector<Tier>& tiers : {std::vector<Tier>{}, {{kMinute, kForever}}}) {
    FullRig rig({{Host("a"), kDay, tiers}});
    rig.Load();
    rig.Fill();
    REQUIRE(!rig.TryNext().ok());
    rig.Pass(2 * kDay);
    CHECK(rig.held(Host("a")).times.empty());
    CHECK(rig.held().Count() == (tiers.empty() ? 8 : 16) * 3600);
    Must(rig.TryNext());
  }
}

TEST_CASE("a start needs no space, even for a torn tail") {
  FullRig rig;
  rig.Load();
  const Content before = rig.database.Read();
  rig.database.Close();
  DiskImage image = rig.disk.Synced();
  for (auto& [path, bytes] : image) {
    if (path.ends_with(".log")) bytes += "torn";
  }
  MemoryDisk disk(image);
  disk.SetCapacity(0);
  Options options = rig.database.options();
  options.file_system = &disk;
  const auto database = Must(Database::Open(options));
  CHECK(Must(TryRead(*database->TakeSnapshot())) == before);
  CHECK(TryWrite(*database, Noise("c", kToday)).status().code() == StatusCode::kUnavailable);
  disk.SetCapacity(UINT64_MAX);
  Must(TryWrite(*database, Noise("c", kToday)));
}

TEST_CASE("the reserve follows the data, and goes with the server") {
  FullRig rig;
  const uint64_t least = rig.disk.used_bytes();
  rig.Load();
  CHECK(rig.database->GetStatistics().reserved_disk_bytes > rig.disk.bytes());
  rig.Delete({});
  rig.Compact();
  CHECK(rig.disk.used_bytes() < least + 1024);
  rig.database.Close();
  CHECK(rig.disk.used_bytes() < 1024);
}

}  // namespace
}  // namespace varve::engine::test
