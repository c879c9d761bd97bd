#include <thread>

#include "tests/recovery/folder.h"

namespace varve::engine::test {
namespace {

// It has samples in two series, so half of one shows.
std::vector<Point> Request(int number) {
  return {{"m,host=a", {{"value", Integer(number)}}, number},
          {"m,host=b", {{"value", Text("text")}}, number}};
}

struct RunningServer : Machine {
  RunningServer() {
    Send();
    Must(database->Compact());
    Send();
  }
  void Send() { Write(*database, Request(++requests), &content); }

  std::unique_ptr<Database> database = Open();
  Content content;
  int requests = 0;
};

DiskImage PartOf(const DiskImage& image, const std::string& folder) {
  DiskImage part;
  for (const std::string& path : PathsIn(image, folder)) part[path] = image.at(path);
  return part;
}

TEST_CASE_FIXTURE(RunningServer, "a backup opens, and the next copies only what is new") {
  const MetricMetadata metadata = {"m", "gauge", "Help.", ""};
  Must(database->UpdateMetadata({&metadata, 1}));
  const DiskImage source = Files();
  CHECK(Must(BackUp()).new_chunks == 2);
  CHECK(PartOf(Files(), kData) == source);
  CHECK(Must(Machine(disk.Synced()).TryRead(kBackup)) == content);
  CHECK(Check(kBackup).faults.empty());
  CHECK(Open(kBackup)->Metadata() == std::vector{metadata});

  CHECK(Must(BackUp()).new_chunks == 0);
  Send();
  const BackupTally tally = Must(BackUp());
  CHECK((tally.chunks == 2 && tally.new_chunks == 1));
  CHECK(Must(TryRead(kBackup)) == content);

  const Selector deleted = Host("b");
  Must(database->Delete({&deleted, 1}, {}));
  content.erase({{"__name__", "m"}, {"host", "b"}});
  Must(BackUp());
  CHECK(Must(TryRead(kBackup)) == content);
  Must(database->Compact());
  Must(BackUp());
  CHECK(PathsIn(Files(), kBackup + "/chunks/").size() == 1);
  CHECK(Must(TryRead(kBackup)) == content);
}

TEST_CASE_FIXTURE(RunningServer, "a power cut during a backup leaves the old one or the new") {
  Must(BackUp());
  const Content old = content;
  Must(database->Compact());
  Send();
  const std::set<DiskImage> crashes = disk.CrashesDuring([&] { Must(BackUp()); });
  REQUIRE(crashes.size() > 5);
  for (const DiskImage& crash : crashes) {
    const Content read = Must(Machine(crash).TryRead(kBackup));
    CHECK((read == old || read == content));
    Machine again(crash);
    Must(again.BackUp());
    CHECK(Must(again.TryRead(kBackup)) == content);
  }
}

TEST_CASE_FIXTURE(RunningServer, "a backup that fails at any step leaves one that opens") {
  Must(BackUp());
  const Content old = content;
  Must(database->Compact());
  Send();
  for (int changes = 0, broke = 1; broke != 0; ++changes) {
    Machine machine(Files());
    machine.disk.BreakAfter(changes, MemoryDisk::Fault::kNoSpace, 1);
    const bool done = machine.BackUp().ok();
    broke = machine.disk.broken();
    machine.disk.Mend();
    const Content read = Must(machine.TryRead(kBackup));
    CHECK((read == content || (read == old && !done)));
  }
}

TEST_CASE_FIXTURE(RunningServer, "damage never spreads to a backup, and the next mends its own") {
  Must(BackUp());
  const DiskImage image = Files();
  for (const std::string& path : PathsIn(image, kData)) {
    CAPTURE(path);
    Machine machine(Flipped(image, path, 22));
    const Status failed = machine.BackUp().status();
    CHECK((failed.code() == StatusCode::kCorruption && Mentions(failed, path)));
    CHECK(PartOf(machine.Files(), kBackup) == PartOf(image, kBackup));
  }
  for (const std::string& path : PathsIn(image, kBackup + "/chunks/")) {
    Machine machine(Flipped(image, path, 22));
    CHECK(Must(machine.BackUp()).new_chunks == 1);
    CHECK(Must(machine.TryRead(kBackup)) == content);
  }
}

TEST_CASE_FIXTURE(RunningServer, "a backup replaces nothing but an earlier one of its database") {
  Must(BackUp());
  DiskImage image = Files();
  std::string reason;
  SUBCASE("other files") {
    image = PartOf(image, kData);
    image[kBackup + "/letter.txt"] = "Dear";
    reason = "neither empty nor a backup";
  }
  SUBCASE("a source that started afresh") {
    Machine fresh(PartOf(image, kBackup));
    fresh.Open();
    image = fresh.Files();
    reason = "another database";
  }
  SUBCASE("a source that lost samples in a repair") {
    Machine repaired(Flipped(image, PathsIn(image, kData + "/chunks/")[0], 22));
    repaired.Repair();
    image = repaired.Files();
    reason = "before a repair";
  }
  SUBCASE("a backup that was put to use") {
    Write(*Open(kBackup), Request(9));
    SUBCASE("in its log") {}
    SUBCASE("in its chunks") { Must(Open(kBackup)->Compact()); }
    image = Files();
    reason = "writes of its own";
  }
  SUBCASE("a backup that took buckets") {
    Bucket bucket = Bucket::Of(kToday - kDay, 1);
    bucket.width_ns = kMinute;
    Must(TryWriteBuckets(*Open(kBackup), {{"imported", bucket}}));
    image = Files();
    reason = "writes of its own";
  }
  Machine machine(image);
  CHECK(Mentions(machine.BackUp().status(), reason));
  CHECK(machine.Files() == image);
}

TEST_CASE_FIXTURE(RunningServer, "a backup is refused the wrong way round, or while it is open") {
  Must(BackUp());
  CHECK(Mentions(engine::BackUp(disk, kBackup, kData).status(), "writes of its own"));
  const auto reader = Open(kBackup);
  CHECK(BackUp().status().code() == StatusCode::kUnavailable);
}

TEST_CASE_FIXTURE(RunningServer, "a server that merged the backup's chunks does not confuse it") {
  Must(BackUp());
  Must(Open(kBackup)->Compact());
  for (int round = 0; round < 3; ++round) {
    Send();
    Must(database->Compact());
    Must(BackUp());
    CHECK(Must(TryRead(kBackup)) == content);
  }
}

TEST_CASE_FIXTURE(RunningServer, "backups and checks beside writes and merges see one moment") {
  constexpr int kRequests = 300;
  std::atomic<int> acknowledged = requests;
  const std::jthread writer([&] {
    while (requests < kRequests) {
      Send();
      acknowledged = requests;
      if (requests % 3 == 0) Must(database->Compact());
    }
  });
  for (int before = 0; before < kRequests;) {
    before = acknowledged;
    Must(BackUp());
    const Content read = Must(Machine(disk.Synced()).TryRead(kBackup));
    const auto count = static_cast<int>(read.begin()->second.size());
    Content prefix;
    for (int number = 1; number <= count; ++number) Apply(Request(number), prefix);
    CHECK((count >= before && read == prefix));
    Findings findings;
    CHECK(Must(CheckFolder(disk, kData, findings)).damaged_files == 0);
  }
}

}  // namespace
}  // namespace varve::engine::test
