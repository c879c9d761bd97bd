#pragma once

// A chunk's content is cut into pages, each followed by its checksum. So any byte can be read and
// verified alone, at a fixed small cost in space however small the pieces are.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "compression/wire.h"
#include "engine/base/cache.h"
#include "engine/base/file_system.h"

namespace varve::engine {

inline constexpr size_t kPageBytes = 16 << 10;
inline constexpr size_t kStoredPageBytes = kPageBytes + sizeof(uint64_t);

// `stored` is a page with its checksum, and `number` counts from 0.
bool IsSoundPage(std::string_view stored, uint64_t number);
// Reports `count` pages in a row that are not.
Status PagesDamaged(std::string_view path, uint64_t first, size_t count);

// Ignoring them serves only to guess what a damaged file held.
enum class Checksums : uint8_t { kVerified, kIgnored };

// What a chunk keeps in a Cache.
enum CachedKind : uint8_t { kCachedPage, kCachedContents, kCachedPostings, kCachedRowGroup };

// A stretch of the content, in which checksums take no place.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;

  void Put(Bytes& out) const {
    PutVarint(offset, out);
    PutVarint(size, out);
  }
  static Extent Read(WireReader& reader) { return {reader.Varint(), reader.Varint()}; }
};

class PagedWriter {
 public:
  explicit PagedWriter(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}

  Result<Extent> Append(std::string_view bytes);
  // Syncs the file and returns its size.
  Result<uint64_t> Finish();

 private:
  void EndPage(size_t size);

  std::unique_ptr<WritableFile> file_;
  Bytes unwritten_;
  uint64_t size_ = 0;
};

// As FileSystem::ReadAt, for one file, wherever that is kept.
using ReadAt = std::function<Status(uint64_t offset, std::span<char> out)>;
ReadAt ReaderOf(FileSystem& file_system, std::string path);

// Thread-safe.
class PagedFile {
 public:
  // `number` names the file in caches, and `path` in messages.
  PagedFile(ReadAt read_at, std::string path, uint64_t number, uint64_t file_bytes,
            Checksums checksums = Checksums::kVerified);

  const std::string& path() const { return path_; }
  const ReadAt& read_at() const { return read_at_; }
  uint64_t number() const { return number_; }
  uint64_t size() const { return size_; }

  // Replaces `out`, from the disk.
  Status Read(Extent extent, Bytes& out) const;

  // Reports damage at an offset of the content, and remembers that there is some.
  Status Damaged(uint64_t offset, std::string_view cause) const;
  bool damaged() const { return damaged_; }

 private:
  const ReadAt read_at_;
  const std::string path_;
  const uint64_t number_;
  const uint64_t file_bytes_;
  const uint64_t size_;
  const Checksums checksums_;
  mutable std::atomic<bool> damaged_ = false;
};

// Reads small extents through a cache, and holds on to the last page. For one thread.
class PageCursor {
 public:
  PageCursor(const PagedFile& file, Cache& cache) : file_(file), cache_(cache) {}

  const PagedFile& file() const { return file_; }

  // Valid until the next call.
  Result<std::string_view> Read(Extent extent) {
    const uint64_t skipped = extent.offset - page_offset_;
    if (skipped > page_.size() || extent.size > page_.size() - skipped)
      return ReadElsewhere(extent);
    return std::string_view(page_.data() + skipped, extent.size);
  }

 private:
  struct Page {
    Bytes bytes;
    size_t memory_bytes() const { return bytes.capacity(); }
  };

  Result<std::string_view> ReadElsewhere(Extent extent);
  Status TurnTo(uint64_t offset);

  const PagedFile& file_;
  Cache& cache_;
  std::shared_ptr<const Page> pin_;
  std::string_view page_;
  uint64_t page_offset_ = 0;
  Bytes joined_;
};

}  // namespace varve::engine
