#include "engine/check/mend.h"

#include <fmt/format.h>

#include <functional>

#include "engine/check/files.h"
#include "engine/check/log_damage.h"
#include "engine/log/segment.h"

namespace varve::engine {
namespace {

// Each try hashes the whole stretch. At these sizes a search in vain takes a few seconds at most.
constexpr size_t kMaxBytesForAnyChange = 4 << 10;
constexpr size_t kMaxBytesForOneBit = 64 << 10;
// More damaged stretches than this in one file are no stray bits.
constexpr size_t kMaxSearchesPerFile = 8;

// One file, in memory.
class Patient {
 public:
  explicit Patient(Bytes bytes) : bytes_(std::move(bytes)) {}

  std::string_view bytes() const { return bytes_.view(); }
  const std::vector<uint64_t>& mended_offsets() const { return mended_offsets_; }

  // Changes one byte of `stretch`, a part of bytes(), if that makes it sound.
  void Mend(std::string_view stretch, const std::function<bool()>& is_sound) {
    if (is_sound() || stretch.size() > kMaxBytesForOneBit) return;
    if (++searches_ > kMaxSearchesPerFile) return;
    const size_t first = stretch.data() - bytes_.data();
    const bool any_change = stretch.size() <= kMaxBytesForAnyChange;
    for (size_t offset = first; offset < first + stretch.size(); ++offset) {
      const char found = bytes_[offset];
      for (unsigned flip = 1; flip <= UINT8_MAX; flip += any_change ? 1 : flip) {
        bytes_[offset] = static_cast<char>(found ^ flip);
        if (is_sound()) return mended_offsets_.push_back(offset);
      }
      bytes_[offset] = found;
    }
  }

 private:
  Bytes bytes_;
  size_t searches_ = 0;
  std::vector<uint64_t> mended_offsets_;
};

void MendChunk(Patient& file) {
  for (size_t page = 0; page * kStoredPageBytes < file.bytes().size(); ++page) {
    const std::string_view stored = file.bytes().substr(page * kStoredPageBytes, kStoredPageBytes);
    file.Mend(stored, [&] { return IsSoundPage(stored, page); });
  }
}

void MendSegment(Patient& file, uint64_t number) {
  if (file.bytes().size() <= SegmentHeader::kBytes) return;
  const std::string_view header = file.bytes().substr(0, SegmentHeader::kBytes);
  file.Mend(header, [&] { return SegmentHeader::Verify(header, number, {}).ok(); });
  const uint64_t salt = SegmentHeader::Parse(header).salt;
  for (const Stretch& stretch : StretchesOf(file.bytes(), salt, true)) {
    const std::string_view to_its_end =
        file.bytes().substr(0, stretch.offset + stretch.bytes.size());
    file.Mend(stretch.bytes,
              [&] { return RecordAt(to_its_end, stretch.offset, salt).has_value(); });
  }
}

}  // namespace

Result<size_t> MendFiles(const DataFolder& folder, Reporter& reporter) {
  size_t mended = 0;
  const auto treat = [&](const std::string& path, const std::function<void(Patient&)>& mend) {
    Result<FileImage> image = FileImage::Read(folder.file_system(), path);
    if (image.status().code() == StatusCode::kNotFound) return Status();
    VARVE_TRY(image.status());
    Patient file(std::move(image->bytes));
    mend(file);
    if (file.mended_offsets().empty()) return Status();
    VARVE_TRY(SetAside(folder, path).status());
    VARVE_TRY(ReplaceFile(folder.file_system(), path, file.bytes()));
    reporter.Note(fmt::format("{} was damaged at offset {}, and its checksum gave back the byte.",
                              path, fmt::join(file.mended_offsets(), " and at offset ")));
    ++mended;
    return Status();
  };

  for (const SmallFile* small : {&folder.identity, &folder.manifest, &folder.metadata}) {
    VARVE_TRY(treat(small->path(), [&](Patient& file) {
      file.Mend(file.bytes(), [&] { return small->IsSound(file.bytes()); });
    }));
  }
  VARVE_ASSIGN(const std::vector<uint64_t> segments, NumbersOf(folder.log));
  for (const uint64_t number : segments) {
    VARVE_TRY(treat(folder.log.PathOf(number), [&](Patient& file) { MendSegment(file, number); }));
  }
  VARVE_ASSIGN(const std::vector<uint64_t> chunks, NumbersOf(folder.chunks));
  for (const uint64_t number : chunks) VARVE_TRY(treat(folder.chunks.PathOf(number), MendChunk));
  return mended;
}

}  // namespace varve::engine
