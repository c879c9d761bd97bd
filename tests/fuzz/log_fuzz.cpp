// An input is the place of a byte to change in a segment, and then the payloads of its records,
// which get the right checksums. A start accepts the log exactly when a check does, and what a
// check can read of it is sealed into a sound chunk.

#include "compression/wire.h"
#include "engine/check/moment.h"
#include "engine/check/salvage.h"
#include "engine/log/recovery.h"
#include "tests/fuzz/fuzz.h"
#include "tests/recovery/folder.h"

namespace varve::fuzz {

using namespace engine;
using namespace engine::test;

std::vector<std::string> Seeds() {
  Machine machine;
  {
    const auto database = machine.Open();
    Write(*database, {{"m,a=1,b=2", {{"x", Float(0.5)}, {"s", Text("text")}}, 5},
                      {"m,a=2", {{"x", Integer(-3)}, {"x", Integer(4)}}, 4}});
    Write(*database, {{"n", {{"", {ValueType::kBoolean, 1}}}, kToday}});
    Write(*database, Every(kSecond, "m,a=1,b=2", 0, kMinute, One));
  }
  std::vector<std::string> seeds;
  const DiskImage image = machine.Files();
  for (const uint16_t place : {UINT16_MAX, 60}) {
    Bytes input;
    PutFixed(place, input);
    for (const std::string& payload : PayloadsOf(image.at(PathsIn(image, kData + "/log/")[0]))) {
      PutText(payload, input);
    }
    seeds.emplace_back(input.view());
  }
  return seeds;
}

void TestOne(std::string_view input) {
  WireReader reader(input);
  const auto place = reader.Fixed<uint16_t>();
  std::vector<std::string> payloads;
  while (!reader.empty()) payloads.emplace_back(reader.Text());

  DiskImage image = FolderWithRecords(payloads);
  const std::string path = PathsIn(image, kData + "/log/")[0];
  if (place < image[path].size()) image = Flipped(image, path, place);
  MemoryDisk disk(image);
  const DataFolder folder(disk, kData);
  const SegmentContent content = SegmentContent::Of(Must(ReadLog(folder.log, 0)));
  Findings findings;
  content.Report(findings);

  RowTable table;
  const Result<RecoveredLog> log = RecoverLog(folder.log, 0, table, [](auto&, auto&) {});
  REQUIRE(log.status().code() ==
          (content.faults.empty() ? StatusCode::kOk : StatusCode::kCorruption));
  if (log.ok()) REQUIRE(log->heads.empty() == !content.head);
  if (!content.head) return;
  if (log.ok()) REQUIRE(log->heads[0].view->samples == content.head->samples);

  ThreadPool one_thread(1);
  const ChunkRecord sealed = Must(Seal(content.head, 1, folder.chunks, 1, one_thread));
  for (const Status& fault : Must(ChunkDamage::Find(folder.chunks, sealed)).faults) {
    REQUIRE(fault.message() == "");
  }
}

}  // namespace varve::fuzz
