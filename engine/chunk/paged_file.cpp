#include "engine/chunk/paged_file.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/hash.h"

namespace varve::engine {
namespace {

constexpr size_t kChecksumBytes = kStoredPageBytes - kPageBytes;
constexpr size_t kWriteBytes = 256 << 10;

uint64_t PagesIn(uint64_t bytes, uint64_t page_bytes) {
  return (bytes + page_bytes - 1) / page_bytes;
}

Status CheckBounds(const PagedFile& file, Extent extent) {
  if (extent.offset <= file.size() && extent.size <= file.size() - extent.offset) return {};
  return file.Damaged(file.size(), "something is said to lie past the end");
}

}  // namespace

bool IsSoundPage(std::string_view stored, uint64_t number) {
  if (stored.size() <= kChecksumBytes) return false;
  const std::string_view content = stored.substr(0, stored.size() - kChecksumBytes);
  return Checksum(content, number) == LoadFixed<uint64_t>(content.end());
}

Status PagesDamaged(std::string_view path, uint64_t first, size_t count) {
  return Damage(path, first * kStoredPageBytes,
                count == 1
                    ? "the checksum of the page there does not match"
                    : fmt::format("the checksums of {} pages from there do not match", count));
}

Result<Extent> PagedWriter::Append(std::string_view bytes) {
  const Extent extent{size_, bytes.size()};
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kPageBytes - size_ % kPageBytes);
    bytes.remove_prefix(piece.size());
    unwritten_.Append(piece);
    size_ += piece.size();
    if (size_ % kPageBytes != 0) break;
    EndPage(kPageBytes);
    if (unwritten_.size() < kWriteBytes) continue;
    VARVE_TRY(file_->Append(unwritten_.view()));
    unwritten_.clear();
  }
  return extent;
}

Result<uint64_t> PagedWriter::Finish() {
  if (size_ % kPageBytes != 0) EndPage(size_ % kPageBytes);
  VARVE_TRY(file_->Append(unwritten_.view()));
  VARVE_TRY(file_->Sync());
  return size_ + PagesIn(size_, kPageBytes) * kChecksumBytes;
}

// The seed is the page's number, so a page in the wrong place fails too.
void PagedWriter::EndPage(size_t size) {
  const std::string_view page = unwritten_.view().substr(unwritten_.size() - size);
  PutFixed(Checksum(page, (size_ - size) / kPageBytes), unwritten_);
}

ReadAt ReaderOf(FileSystem& file_system, std::string path) {
  return [&file_system, path = std::move(path)](uint64_t offset, std::span<char> out) {
    return file_system.ReadAt(path, offset, out);
  };
}

PagedFile::PagedFile(ReadAt read_at, std::string path, uint64_t number, uint64_t file_bytes,
                     Checksums checksums)
    : read_at_(std::move(read_at)),
      path_(std::move(path)),
      number_(number),
      file_bytes_(file_bytes),
      size_(file_bytes -
            std::min(file_bytes, PagesIn(file_bytes, kStoredPageBytes) * kChecksumBytes)),
      checksums_(checksums) {}

Status PagedFile::Read(Extent extent, Bytes& out) const {
  VARVE_TRY(CheckBounds(*this, extent));
  uint64_t page = extent.offset / kPageBytes;
  const uint64_t end_page = PagesIn(extent.offset + extent.size, kPageBytes);
  out.resize(std::min(end_page * kStoredPageBytes, file_bytes_) - page * kStoredPageBytes);
  Status read = read_at_(page * kStoredPageBytes, out);
  if (read.code() == StatusCode::kNotFound) return Damaged(0, "the file is missing");
  if (read.code() == StatusCode::kCorruption) damaged_ = true;
  if (!read.ok()) return read;

  // Closes the gaps in place.
  size_t kept = 0;
  size_t skipped = extent.offset % kPageBytes;
  for (size_t at = 0; at < out.size(); at += kStoredPageBytes, ++page) {
    const std::string_view stored = out.view().substr(at, kStoredPageBytes);
    if (checksums_ == Checksums::kVerified && !IsSoundPage(stored, page)) {
      damaged_ = true;
      return PagesDamaged(path_, page, 1);
    }
    const std::string_view content = stored.substr(0, stored.size() - kChecksumBytes);
    const std::string_view wanted = content.substr(std::exchange(skipped, 0), extent.size - kept);
    if (wanted.data() != out.data()) std::memmove(out.data() + kept, wanted.data(), wanted.size());
    kept += wanted.size();
  }
  out.resize(kept);
  return {};
}

Status PagedFile::Damaged(uint64_t offset, std::string_view cause) const {
  damaged_ = true;
  return Damage(path_, offset + offset / kPageBytes * kChecksumBytes, cause);
}

Result<std::string_view> PageCursor::ReadElsewhere(Extent extent) {
  VARVE_TRY(CheckBounds(file_, extent));
  joined_.clear();
  while (joined_.size() < extent.size) {
    const uint64_t offset = extent.offset + joined_.size();
    if (offset - page_offset_ >= page_.size()) VARVE_TRY(TurnTo(offset - offset % kPageBytes));
    const std::string_view piece = page_.substr(offset % kPageBytes, extent.size - joined_.size());
    if (piece.size() == extent.size) return piece;
    joined_.Append(piece);
  }
  return joined_.view();
}

Status PageCursor::TurnTo(uint64_t offset) {
  const auto load = [&](Page& page) {
    return file_.Read({offset, std::min<uint64_t>(kPageBytes, file_.size() - offset)}, page.bytes);
  };
  VARVE_ASSIGN(pin_, cache_.GetOrLoad<Page>({file_.number(), offset, kCachedPage}, load));
  page_ = pin_->bytes.view();
  page_offset_ = offset;
  return {};
}

}  // namespace varve::engine
