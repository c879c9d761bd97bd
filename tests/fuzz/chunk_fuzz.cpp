// An input is the content of a chunk, whose pages get the right checksums. What is salvaged of it
// passes the check, and reads the same if the input passed too. With a wrong checksum, the check
// guesses what it held.

#include "engine/check/salvage.h"
#include "engine/store/data_folder.h"
#include "engine/store/stock.h"
#include "tests/fuzz/fuzz.h"
#include "tests/recovery/folder.h"

namespace varve::fuzz {
namespace {

using namespace engine;
using namespace engine::test;

Content Read(const NumberedFiles& files, const ChunkRecord& record) {
  Cache cache(kWalkCacheBytes);
  const LiveChunk chunk(std::make_shared<const Chunk>(files, cache, record));
  return Must(ReadAll(*MakeSnapshot({std::make_shared<const Chunks>(1, chunk)}, cache)));
}

ChunkDamage Inspect(const NumberedFiles& files, const ChunkRecord& record) {
  ChunkDamage damage = Must(ChunkDamage::Find(files, record));
  Findings findings;
  if (!damage.empty()) Must(Report(files, record, damage, findings));
  return damage;
}

}  // namespace

std::vector<std::string> Seeds() { return SampleChunks(); }

void TestOne(std::string_view input) {
  const std::optional<DiskImage> image = FolderWithChunk(input);
  if (!image) return;
  MemoryDisk disk(*image);
  const NumberedFiles files = DataFolder(disk, kData).chunks;
  const ChunkRecord record = Must(ChunkRecord::Read(files, 1));
  const ChunkDamage damage = Inspect(files, record);

  ThreadPool one_thread(1);
  const std::optional<ChunkRecord> salvaged = Must(Salvage(files, record, damage, 2, one_thread));
  if (salvaged) {
    for (const Status& fault : Inspect(files, *salvaged).faults) REQUIRE(fault.message() == "");
  }
  if (damage.empty()) REQUIRE(Read(files, record) == Read(files, salvaged.value()));

  const uint64_t last = record.file_bytes - 1;
  MemoryDisk damaged(Flipped(*image, files.PathOf(1), last));
  REQUIRE(Inspect(DataFolder(damaged, kData).chunks, record).all_lost);
}

}  // namespace varve::fuzz
