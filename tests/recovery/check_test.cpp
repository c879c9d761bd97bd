#include <algorithm>

#include "engine/base/hash.h"
#include "tests/recovery/folder.h"

namespace varve::engine::test {
namespace {

const MetricMetadata kMetadata = {"m_x", "gauge", "Some help.", ""};

std::vector<Point> MixedRequest(int number) {
  return {{"m,host=a", {{"x", Integer(number)}, {"y", Text("text")}}, number},
          {"m,host=" + std::to_string(number), {{"x", Float(0.5)}}, number}};
}

// A cleanly stopped folder with every kind of file: a tier, a chunk under a tombstone, two log
// segments, metadata.
struct SmallFolder {
  SmallFolder() {
    Machine machine;
    machine.options.retention.policies = {{Named("old"), kHour, {{kMinute, kForever}}}};
    auto database = machine.Open();
    Write(*database, Every(kSecond, "old", kSecond, kMinute, One));
    content[{{"__name__", "old"}}][kMinute] = Text("60 60 1 1");
    for (const int number : {1, 2}) Write(*database, MixedRequest(number), &content);
    Must(database->Compact());
    const Selector deleted = Host("2");
    Must(database->Delete({&deleted, 1}, {}));
    content.erase({{"__name__", "m_x"}, {"host", "2"}});
    Must(database->UpdateMetadata({&kMetadata, 1}));
    for (const int number : {3, 4}) Write(*database, MixedRequest(number), &content);
    database.reset();
    Write(*machine.Open(), MixedRequest(5), &content);
    image = machine.Files();
    REQUIRE(PathsIn(image, kData + "/chunks/").size() == 2);
    REQUIRE(PathsIn(image, kData + "/log/").size() == 2);
  }

  // Fails as the database does, and requires that whatever it gives is right.
  Status Answer(Machine& machine) const {
    VARVE_ASSIGN(const auto database, machine.TryOpen());
    VARVE_ASSIGN(const Content read, ReadAll(*database->TakeSnapshot()));
    REQUIRE(read == content);
    REQUIRE(database->Metadata() == std::vector{kMetadata});
    return {};
  }

  Content content;
  DiskImage image;
};

// Several pages of series that each have several blocks, and rows enough for several groups.
struct LargeChunk {
  LargeChunk() {
    std::mt19937_64 random(1);
    std::vector<Point> points;
    for (int host = 0; host < 4; ++host) {
      for (Timestamp time = 0; time < 3500; ++time) {
        points.push_back({"long,host=" + std::to_string(host),
                          {{"value", Integer(static_cast<int64_t>(random()))}},
                          time * 10 + host % 2});
      }
    }
    for (int row = 0; row < 2100; ++row) {
      points.push_back({"a,row=" + std::to_string(row),
                        {{"value", Integer(static_cast<int64_t>(random()))}},
                        7});
    }
    Machine machine;
    const auto database = machine.Open();
    Write(*database, points, &content);
    Must(database->Compact());
    image = machine.Files();
    path = PathsIn(image, kData + "/chunks/").at(0);
  }

  Content content;
  DiskImage image;
  std::string path;
};

// Requires that `got` is a part of `all`, and that the rest was reported. Returns its size.
size_t RequireOnlyReportedLosses(const Content& got, const Content& all, const Findings& findings) {
  size_t kept = 0;
  size_t lost = 0;
  for (const auto& [labels, samples] : all) {
    for (const auto& [time, value] : samples) {
      const bool there = got.contains(labels) && got.at(labels).contains(time);
      const bool surely_lost =
          findings.sure.contains(labels) && findings.sure.at(labels).Contains(time);
      REQUIRE((there ? got.at(labels).at(time) == value && !surely_lost
                     : findings.Covers(labels, time)));
      ++(there ? kept : lost);
    }
  }
  for (const auto& [labels, samples] : got) kept -= samples.size();
  REQUIRE(kept == 0);
  return lost;
}

// Requires that each file is still there, in its place or set aside.
void RequireNothingDeleted(const DiskImage& before, MemoryDisk& disk) {
  const DiskImage after = disk.Synced();
  for (const auto& file : before) {
    CAPTURE(file.first);
    REQUIRE(std::ranges::contains(after, file.second, &DiskImage::value_type::second));
  }
}

TEST_CASE_FIXTURE(SmallFolder, "a sound folder passes, and a repair leaves it alone") {
  Machine machine(image);
  const Findings findings = machine.Check();
  CHECK((findings.faults.empty() && findings.notes.empty()));
  machine.Repair({});
  CHECK(machine.Files() == image);

  Findings none;
  CHECK(CheckFolder(machine.disk, "/elsewhere", none).status().code() == StatusCode::kNotFound);
  const auto database = machine.Open();
  CHECK(machine.Check().faults.empty());
  CHECK(RepairFolder(machine.disk, kData, none).status().code() == StatusCode::kUnavailable);
}

TEST_CASE_FIXTURE(SmallFolder, "any flipped byte gives the right answer or an error") {
  for (const auto& file : image) {
    const std::string& path = file.first;
    for (size_t offset = 0; offset < file.second.size(); ++offset) {
      CAPTURE(path);
      CAPTURE(offset);
      Machine machine(Flipped(image, path, offset, offset % 2 == 0 ? 0xFF : 1 << offset / 2 % 8));
      const bool blamed = machine.Check().Blames(path);
      // The mark that ends a segment holds no data.
      CHECK((blamed || (path.ends_with(".log") && offset >= file.second.size() - 12)));
      const Status answered = Answer(machine);
      if (answered.ok()) continue;
      CHECK((answered.code() == StatusCode::kCorruption && Mentions(answered, path) && blamed));
    }
  }
}

TEST_CASE_FIXTURE(SmallFolder, "a repair gives back one changed byte exactly") {
  for (const auto& file : image) {
    for (size_t offset = 0; offset < file.second.size(); offset += offset < 12 ? 4 : 23) {
      CAPTURE(file.first);
      CAPTURE(offset);
      const DiskImage damaged = Flipped(image, file.first, offset, 0x5A);
      Machine machine(damaged);
      CHECK(machine.Repair({}).faults.empty());
      CHECK(machine.Files().at(file.first) == file.second);
      RequireNothingDeleted(damaged, machine.disk);
    }
  }
}

TEST_CASE_FIXTURE(SmallFolder, "a repair of any ruined, cut or missing file reports what is lost") {
  for (const auto& file : image) {
    const std::string& path = file.first;
    const size_t size = file.second.size();
    std::vector<DiskImage> cases(3, image);
    cases[0][path].assign(size, '\0');
    cases[1][path].resize(size / 2);
    cases[2].erase(path);
    // The newest segment looks the same if the rest was never written.
    if (path == PathsIn(image, kData + "/log/").back()) cases.resize(1);
    for (size_t offset = 0; offset < size; offset += 7) {
      cases.push_back(Flipped(image, path, offset));
    }
    for (size_t i = 0; i < cases.size(); ++i) {
      CAPTURE(path);
      CAPTURE(i);
      Machine machine(cases[i]);
      const Findings findings = machine.Repair();
      RequireNothingDeleted(cases[i], machine.disk);
      Content all = content;
      // A delete that was not purged goes with the manifest.
      if (path.ends_with("MANIFEST")) Apply(MixedRequest(2), all);
      const size_t lost = RequireOnlyReportedLosses(Must(machine.TryRead()), all, findings);
      CHECK((lost == 0 || path.ends_with(".log") || path.ends_with(".chunk")));
      CHECK((lost == 0 || findings.Blames(path)));
    }
  }
}

TEST_CASE_FIXTURE(SmallFolder, "a repair that the power cuts short can be run again") {
  DiskImage damaged = Flipped(image, PathsIn(image, kData + "/log/")[0], 60);
  SUBCASE("with a manifest") { damaged = Flipped(damaged, kData + "/METADATA", 25); }
  SUBCASE("without") { damaged.erase(kData + "/MANIFEST"); }
  Machine machine(damaged);
  const std::set<DiskImage> crashes = machine.disk.CrashesDuring([&] { machine.Repair(); });
  const Content repaired = Must(machine.TryRead());
  REQUIRE(crashes.size() > 10);
  for (const DiskImage& crash : crashes) {
    Machine again(crash);
    again.Repair();
    RequireNothingDeleted(damaged, again.disk);
    REQUIRE(Must(again.TryRead()) == repaired);
  }
}

TEST_CASE_FIXTURE(LargeChunk, "a damaged page costs what a check names, and no more") {
  constexpr size_t kPage = (16 << 10) + 8;
  const size_t pages = (image[path].size() - 1) / kPage + 1;
  REQUIRE(pages >= 8);
  size_t named = 0;
  size_t cheap_pages = 0;
  for (size_t page = 0; page < pages; ++page) {
    CAPTURE(page);
    Machine machine(Flipped(image, path, page * kPage + 5));
    const Findings findings = machine.Check();
    REQUIRE(findings.Blames(path));
    if (page + 2 < pages) named += findings.sure.size() + findings.guessed.size();
    {
      const auto database = machine.Open();
      for (const auto& [labels, samples] : content) {
        if (!labels.contains("host")) continue;
        for (const Timestamp time : {samples.begin()->first, samples.rbegin()->first}) {
          const Result<Content> read =
              TryRead(*database->TakeSnapshot(), {Host(labels.at("host"))}, {time, time});
          if (read.ok()) CHECK(read->at(labels) == Samples{*samples.find(time)});
          if (!read.ok()) CHECK(Mentions(read.status(), path + " is damaged at offset"));
          if (page + 2 < pages) CHECK(read.ok() == !findings.Covers(labels, time));
        }
      }
    }
    const Findings repaired = machine.Repair();
    CHECK(repaired.sure == findings.sure);
    const size_t lost = RequireOnlyReportedLosses(Must(machine.TryRead()), content, repaired);
    cheap_pages += lost <= 2 * 3500 ? 1 : 0;
  }
  // The others hold the dictionary, or times that many series share.
  CHECK(cheap_pages > pages / 2);
  CHECK(named > 2000);
}

TEST_CASE_FIXTURE(LargeChunk, "a repair keeps the blocks on both sides, under their tombstones") {
  Machine writer(image);
  const Selector deleted = Host("2");
  Must(writer.Open()->Delete({&deleted, 1}, {0, 100}));
  Samples& cut = content[{{"__name__", "long"}, {"host", "2"}}];
  cut.erase(cut.begin(), cut.upper_bound(100));
  Machine machine(Flipped(Flipped(writer.Files(), path, 40'000), path, 85'000));
  const Findings findings = machine.Repair();
  CHECK(RequireOnlyReportedLosses(Must(machine.TryRead()), content, findings) > 0);
  CHECK((findings.guessed.empty() && findings.unnamed.empty()));
}

TEST_CASE("damage in the middle of the log costs that request, and later ones stay") {
  Machine writer;
  Content content;
  {
    const auto database = writer.Open();
    Write(*database, {{"m", {{"value", Text("first")}}, 1}}, &content);
    Write(*database, {{"m", {{"value", Text("second")}}, 2}});
    Write(*database, {{"m", {{"value", Text("third")}}, 3}}, &content);
  }
  const std::string path = kData + "/log/0000000001.log";
  const DiskImage damaged = Flipped(writer.Files(), path, writer.Files().at(path).find("second"));
  Machine machine(damaged);
  CHECK(Mentions(machine.TryOpen().status(), path + " is damaged at offset"));
  CHECK(machine.Files() == damaged);

  const Findings findings = machine.Repair();
  CHECK(findings.guessed ==
        std::map<Labels, TimeRanges>{{{{"__name__", "m"}}, TimeRanges({2, 2})}});
  CHECK(Must(machine.TryRead()) == content);
  RequireNothingDeleted(damaged, machine.disk);
}

TEST_CASE("one damaged chunk does not stop the others from merging") {
  Machine writer;
  Write(*writer.Open(), MixedRequest(1));
  Must(writer.Open()->Compact());
  const std::string path = PathsIn(writer.Files(), kData + "/chunks/").at(0);
  Machine machine(Flipped(writer.Files(), path, 20));
  const auto database = machine.Open();
  Content later;
  for (int number = 2; number < 6; ++number) {
    Write(*database, MixedRequest(number), &later);
    Must(database->Compact());
  }
  CHECK(database->GetStatistics().chunks == 2);
  CHECK(Must(TryRead(*database->TakeSnapshot(), {{}}, {2, 9})) == later);
  CHECK(Mentions(TryRead(*database->TakeSnapshot()).status(), path));
  CHECK(machine.Check().Blames(path));
}

TEST_CASE_FIXTURE(SmallFolder, "a manifest that was put back from an earlier time loses nothing") {
  Machine writer(image);
  {
    const auto database = writer.Open();
    Write(*database, MixedRequest(6), &content);
    Must(database->Compact());
  }
  DiskImage outdated = writer.Files();
  outdated[kData + "/MANIFEST"] = image[kData + "/MANIFEST"];
  Machine machine(outdated);
  CHECK(machine.Repair().Blames(kData + "/MANIFEST"));
  Must(Answer(machine));
}

TEST_CASE_FIXTURE(SmallFolder, "a folder of a later version is not repaired") {
  std::string& manifest = image[kData + "/MANIFEST"];
  manifest[8] = 2;
  const uint64_t checksum = Checksum(std::string_view(manifest).substr(20), 2);
  manifest.replace(12, 8, reinterpret_cast<const char*>(&checksum), 8);
  Machine machine(image);
  Findings findings;
  CHECK(Mentions(RepairFolder(machine.disk, kData, findings).status(), "a newer Varve"));
  CHECK(machine.Files() == image);
}

}  // namespace
}  // namespace varve::engine::test
