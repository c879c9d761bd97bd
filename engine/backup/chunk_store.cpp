#include "engine/backup/chunk_store.h"

#include <functional>

#include "engine/base/error.h"
#include "engine/check/salvage.h"

namespace varve::engine {
namespace {

constexpr size_t kPieceBytes = 64 * kStoredPageBytes;

// Calls visit(offset, bytes) for each piece of a chunk, once its pages are verified.
Status ForEachPiece(FileSystem& file_system, const std::string& path, uint64_t file_bytes,
                    const std::function<Status(uint64_t, std::string_view)>& visit) {
  Bytes piece;
  for (uint64_t offset = 0; offset < file_bytes; offset += piece.size()) {
    piece.resize(std::min(kPieceBytes, file_bytes - offset));
    VARVE_TRY(file_system.ReadAt(path, offset, piece));
    for (size_t at = 0; at < piece.size(); at += kStoredPageBytes) {
      const uint64_t page = (offset + at) / kStoredPageBytes;
      if (!IsSoundPage(piece.view().substr(at, kStoredPageBytes), page)) {
        return PagesDamaged(path, page, 1);
      }
    }
    VARVE_TRY(visit(offset, piece.view()));
  }
  return {};
}

}  // namespace

ChunkStore::ChunkStore(const NumberedFiles& files, const Manifest& present)
    : files_(files), present_(present), next_number_(present.next_chunk) {}

Result<ChunkRecord> ChunkStore::Copy(const std::string& path, ChunkRecord record) {
  VARVE_ASSIGN(const std::optional<uint64_t> equal, ClaimEqual(path, record));
  if (equal) return ChunkRecord{*equal, record.file_bytes, record.summary};

  if (present_.Find(record.number) != nullptr || claimed_.contains(record.number)) {
    record.number = next_number_++;
  }
  claimed_.insert(record.number);
  // An interrupted backup may have left it.
  const std::string copy_path = files_.PathOf(record.number);
  VARVE_ASSIGN(const bool left, HasEqual(path, record, record.number));
  if (!left) {
    VARVE_ASSIGN(const auto copy, files_.file_system().Create(partial_path()));
    VARVE_TRY(ForEachPiece(files_.file_system(), path, record.file_bytes,
                           [&](uint64_t, std::string_view piece) { return copy->Append(piece); }));
    VARVE_TRY(copy->Sync());
    VARVE_TRY(files_.file_system().Rename(partial_path(), copy_path));
  }
  const Result<ChunkRecord> copied = ChunkRecord::Read(files_, record.number);
  if (copied.status().code() != StatusCode::kCorruption) VARVE_TRY(copied.status());
  if (copied.ok() && copied->summary == record.summary) return record;
  return Damage(path, record.file_bytes, "it is not the chunk that the manifest lists");
}

Result<ChunkRecord> ChunkStore::AddSealed(std::shared_ptr<const HeadView> head, uint64_t segment) {
  ThreadPool one_thread(1);  // So the same samples give the same bytes.
  VARVE_ASSIGN(ChunkRecord record,
               Seal(std::move(head), segment, files_, next_number_++, one_thread));
  claimed_.insert(record.number);
  const std::string path = files_.PathOf(record.number);
  VARVE_ASSIGN(const std::optional<uint64_t> equal, ClaimEqual(path, record));
  record.number = equal.value_or(record.number);
  return record;
}

Result<std::optional<uint64_t>> ChunkStore::ClaimEqual(const std::string& path,
                                                       const ChunkRecord& record) {
  for (const auto& [held, tombstones] : present_.chunks) {
    if (held.summary != record.summary || claimed_.contains(held.number)) continue;
    VARVE_ASSIGN(const bool equal, HasEqual(path, record, held.number));
    if (!equal) continue;
    claimed_.insert(held.number);
    return held.number;
  }
  return std::nullopt;
}

// A copy that cannot be read is as good as none.
Result<bool> ChunkStore::HasEqual(const std::string& path, const ChunkRecord& record,
                                  uint64_t number) const {
  const std::string held = files_.PathOf(number);
  const Result<uint64_t> held_bytes = files_.file_system().Size(held);
  if (!held_bytes.ok() || *held_bytes != record.file_bytes) return false;
  Bytes held_piece;
  const Status compared = ForEachPiece(
      files_.file_system(), path, record.file_bytes, [&](uint64_t offset, std::string_view piece) {
        held_piece.resize(piece.size());
        const bool same = files_.file_system().ReadAt(held, offset, held_piece).ok() &&
                          held_piece.view() == piece;
        return same ? Status() : Status(StatusCode::kCanceled, "they differ");
      });
  if (compared.code() != StatusCode::kCanceled) VARVE_TRY(compared);
  return compared.ok();
}

}  // namespace varve::engine
