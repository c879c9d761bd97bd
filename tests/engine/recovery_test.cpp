#include <filesystem>

#include "engine/base/error.h"
#include "tests/engine/test_database.h"
#include "tests/retention/memory_disk.h"

namespace varve::engine::test {
namespace {

std::vector<Point> Request(int number) {
  return {{"m,host=a", {{"x", Integer(number)}, {"y", Text("text")}}, number},
          {"m,host=" + std::to_string(number), {{"x", Float(0.5)}}, 7}};
}

Content ContentOf(std::initializer_list<int> requests) {
  Content content;
  for (const int number : requests) Apply(Request(number), content);
  return content;
}

// The files of a closed database that has three requests in its log.
struct LoggedFolder {
  LoggedFolder() {
    for (int number = 1; number <= 3; ++number) {
      database.Write(Request(number));
      log_path = FilesIn(database.path(), ".log").at(0);
      acknowledged_sizes.push_back(std::filesystem::file_size(log_path));
    }
    database.Close();
    log = ReadFile(log_path);
    manifest = ReadFile(database.path() + "/MANIFEST");
  }

  Status OpenWithLog(std::string_view bytes) {
    database.Close();
    for (const char* extension : {".log", ".torn", ".chunk"}) {
      for (const auto& path : FilesIn(database.path(), extension)) std::filesystem::remove(path);
    }
    WriteFile(database.path() + "/MANIFEST", manifest);
    WriteFile(log_path, bytes);
    return database.TryReopen();
  }

  static constexpr size_t kMarkBytes = 12;

  TestDatabase database;
  std::string log_path, log, manifest;
  std::vector<size_t> acknowledged_sizes;
};

TEST_CASE_FIXTURE(LoggedFolder, "a log cut at any byte keeps whole requests, and takes more") {
  for (size_t size = 0; size <= log.size(); ++size) {
    CAPTURE(size);
    Must(OpenWithLog(std::string_view(log).substr(0, size)));
    Content expected;
    for (int i = 0; i < 3; ++i) {
      if (size >= acknowledged_sizes[i] - kMarkBytes) Apply(Request(i + 1), expected);
    }
    CHECK(database.Read() == expected);
    database.Write(Request(9));
    database.Reopen();
    Apply(Request(9), expected);
    CHECK(database.Read() == expected);
  }
}

TEST_CASE_FIXTURE(LoggedFolder, "a torn tail is set aside whole") {
  for (const std::string& tail : {std::string(5000, '\0'), std::string("junk"), log}) {
    Must(OpenWithLog(log + tail));
    CHECK(database.Read() == ContentOf({1, 2, 3}));
    database.Close();
    CHECK(ReadFile(FilesIn(database.path(), ".torn").at(0)) == tail);
  }
}

TEST_CASE_FIXTURE(LoggedFolder, "a changed byte in an acknowledged record stops the start") {
  for (size_t at = 0; at < log.size() - kMarkBytes; ++at) {
    CAPTURE(at);
    std::string damaged = log;
    damaged[at] ^= 0x20;
    const Status opened = OpenWithLog(damaged);
    CHECK(opened.code() == StatusCode::kCorruption);
    CHECK(Mentions(opened, log_path));
    CHECK(Mentions(opened, "offset"));
    CHECK(ReadFile(log_path) == damaged);
  }
}

TEST_CASE("a changed byte in a chunk is never read as data") {
  TestDatabase database;
  std::vector<Point> points;
  for (int64_t i = 0; i < 6000; ++i) {
    points.push_back({"m,n=" + std::to_string(i / 600), {{"x", Integer(i * i * i * i * i)}}, i});
    points.back().fields.emplace_back("y", Float(1.0 / static_cast<double>(i + 1)));
  }
  database.Write(points);
  Must(database->Compact());
  database.Close();
  const std::string path = FilesIn(database.path(), ".chunk").at(0);
  const std::string sound = ReadFile(path);
  REQUIRE(sound.size() > 3 * (16 << 10));
  for (size_t at = 0; at < sound.size(); at += at + 9 < sound.size() ? 4099 : 1) {
    std::string damaged = sound;
    damaged[at] ^= 1;
    WriteFile(path, damaged);
    database.Reopen();
    const Status read = TryRead(*database->TakeSnapshot()).status();
    CHECK(read.code() == StatusCode::kCorruption);
    CHECK(Mentions(read, path + " is damaged at offset"));
  }

  SUBCASE("and other data is still written, merged and read") {
    database.Write({{"m", {{"x", Integer(1)}}, 1'000'000}});
    CHECK(!TryRead(*database->TakeSnapshot()).ok());
    Must(database->Compact());
    CHECK(Must(TryRead(*database->TakeSnapshot(), {{}}, {1'000'000, 1'000'000})).size() == 1);
  }
}

TEST_CASE("deleting the series whose values are damaged frees the others") {
  TestDatabase database;
  std::vector<Point> points = {{"z", {{"value", Integer(1)}}, 1}};
  for (int i = 1; i < 12'000; ++i) points.push_back({"a", {{"value", Float(1.0 / i)}}, i});
  database.Write(points);
  Must(database->Compact());
  database.Close();
  const std::string path = FilesIn(database.path(), ".chunk").at(0);
  WriteFile(path, ReadFile(path).replace(20'000, 4, "harm"));
  database.Reopen();
  CHECK(TryRead(*database->TakeSnapshot()).status().code() == StatusCode::kCorruption);

  const Selector damaged = {Match("__name__", MatchType::kEqual, "a")};
  Must(database->Delete({&damaged, 1}, {}));
  Must(database->Compact());
  CHECK(database.Read() == Content{{{{"__name__", "z"}}, {{1, Integer(1)}}}});
  database.Close();
  CHECK(FilesIn(database.path(), ".chunk").at(0) != path);
}

TEST_CASE("a missing or damaged file stops the start and costs no other") {
  TestDatabase database;
  database.Write(Request(1));
  Must(database->Compact());
  database.Close();
  for (const std::string& path :
       {database.path() + "/MANIFEST", FilesIn(database.path(), ".chunk").at(0)}) {
    const std::string sound = ReadFile(path);
    std::filesystem::remove(path);
    CHECK(Mentions(database.TryReopen(), path));
    WriteFile(path, sound);
  }
  const std::string path = database.path() + "/MANIFEST";
  const std::string sound = ReadFile(path);
  for (size_t at = 0; at < sound.size(); ++at) {
    WriteFile(path, std::string(sound).replace(at, 1, 1, static_cast<char>(~sound[at])));
    CHECK(database.TryReopen().code() == StatusCode::kCorruption);
  }
  WriteFile(path, sound);
  database.Reopen();
  CHECK(database.Read() == ContentOf({1}));
}

TEST_CASE("a folder serves one database at a time") {
  TestDatabase database;
  const Status second = Database::Open({.directory = database.path()}).status();
  CHECK(second.code() == StatusCode::kUnavailable);
  CHECK(Mentions(second, "in use"));
}

TEST_CASE("a disk that fails at any step loses nothing acknowledged") {
  for (const bool restart_first : {false, true}) {
    for (int operations = 0, broke = 1; broke != 0; ++operations) {
      CAPTURE(operations);
      MemoryDisk disk;
      TestDatabase database({.file_system = &disk});
      disk.BreakAfter(operations);
      std::vector<int> failed;
      Content acknowledged;
      for (int number = 1; number <= 4; ++number) {
        const Status written = TryWrite(*database, Request(number)).status();
        CHECK((written.ok() || written.code() == StatusCode::kUnavailable));
        written.ok() ? Apply(Request(number), acknowledged) : failed.push_back(number);
        if (number % 2 == 0) CHECK((database->Compact().ok() || disk.broken()));
        CHECK(database.Read() == acknowledged);
      }
      broke = disk.broken();
      if (restart_first) database.Close();
      disk.Mend();
      if (restart_first) database.Reopen();
      for (const int number : failed) database.Write(Request(number));
      database.Reopen();
      CHECK(database.Read() == ContentOf({1, 2, 3, 4}));
      Must(database->Compact());
      database.Close();
      CHECK(Must(disk.List(database.path() + "/chunks")).size() == 1);
    }
  }
}

}  // namespace
}  // namespace varve::engine::test
