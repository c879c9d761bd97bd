#include "engine/log/segment.h"

#include <random>

#include "compression/wire.h"
#include "engine/base/error.h"
#include "engine/base/hash.h"
#include "engine/base/logging.h"

namespace varve::engine {
namespace {

constexpr FileFormat kLogFormat{"VARVELOG", 1};

// A record verifies only in its own place and file. So neither stale disk blocks nor a user's
// string that imitates a record can pass for one.
uint64_t RecordChecksum(std::string_view payload, uint64_t salt, uint64_t offset) {
  return Checksum(payload, salt + offset);
}

Status SetAside(FileSystem& file_system, const std::string& path, uint64_t offset,
                std::string_view tail) {
  const std::string aside = fmt::format("{}.{}.torn", path, offset);
  const Status written = WriteWholeFile(file_system, aside, tail);
  if (!IsDiskFull(written)) VARVE_TRY(written);
  Log(Severity::kWarning,
      "{} has a torn tail at offset {}: {} bytes that were never acknowledged are {}", path, offset,
      tail.size(), written.ok() ? "set aside in " + aside : "dropped, as the disk is full");
  return {};
}

}  // namespace

std::optional<std::string_view> RecordAt(std::string_view file, uint64_t offset, uint64_t salt) {
  WireReader reader(file.substr(offset));
  const auto size = reader.Fixed<uint32_t>();
  const auto checksum = reader.Fixed<uint64_t>();
  const std::string_view payload = reader.Take(size);
  if (!reader.ok() || checksum != RecordChecksum(payload, salt, offset)) return std::nullopt;
  return payload;
}

bool HasMarkAfter(std::string_view file, uint64_t offset, uint64_t salt) {
  constexpr std::string_view kNoSize("\0\0\0\0", sizeof(uint32_t));
  while ((offset = file.find(kNoSize, offset + 1)) != std::string_view::npos) {
    if (RecordAt(file, offset, salt)) return true;
  }
  return false;
}

Result<SegmentWriter> SegmentWriter::Create(const NumberedFiles& files, uint64_t number,
                                            uint64_t previous_bytes) {
  VARVE_ASSIGN(auto file, files.file_system().Create(files.PathOf(number)));
  std::random_device entropy;
  SegmentWriter writer(std::move(file), std::uniform_int_distribution<uint64_t>()(entropy));
  kLogFormat.PutHeader(writer.queued_);
  PutFixed(writer.salt_, writer.queued_);
  PutFixed(previous_bytes, writer.queued_);
  PutFixed(Checksum(writer.queued_.view(), number), writer.queued_);
  VARVE_TRY(writer.Flush());
  VARVE_TRY(writer.file_->Sync());
  VARVE_TRY(files.file_system().SyncDirectory(files.directory()));
  writer.synced_bytes_ = writer.sound_bytes_ = writer.written_bytes_;
  return writer;
}

void SegmentWriter::Add(std::initializer_list<std::string_view> parts) {
  const size_t start = queued_.size();
  queued_.Extend(kRecordFrameBytes);
  for (const std::string_view part : parts) queued_.Append(part);
  const std::string_view payload = queued_.view().substr(start + kRecordFrameBytes);
  const auto size = static_cast<uint32_t>(payload.size());
  const uint64_t checksum = RecordChecksum(payload, salt_, written_bytes_ + start);
  std::memcpy(queued_.data() + start, &size, sizeof size);
  std::memcpy(queued_.data() + start + sizeof size, &checksum, sizeof checksum);
}

Status SegmentWriter::Sync() {
  VARVE_TRY(Flush());
  VARVE_TRY(file_->Sync());
  const uint64_t synced_bytes = written_bytes_;
  Add({});
  VARVE_TRY(Flush());
  synced_bytes_ = synced_bytes;
  sound_bytes_ = written_bytes_;
  return {};
}

Status SegmentWriter::Flush() {
  VARVE_TRY(file_->Append(queued_.view()));
  written_bytes_ += queued_.size();
  queued_.clear();
  return {};
}

Status FailedTail::Cut(const NumberedFiles& files) const {
  const Status cut = files.file_system().Truncate(files.PathOf(segment), offset);
  return cut.code() == StatusCode::kNotFound ? Status() : cut;
}

Result<std::optional<SegmentHeader>> SegmentHeader::Read(const NumberedFiles& files,
                                                         uint64_t number) {
  const std::string path = files.PathOf(number);
  VARVE_ASSIGN(const uint64_t size, files.file_system().Size(path));
  if (size <= kBytes) return std::nullopt;
  Bytes bytes(kBytes);
  VARVE_TRY(files.file_system().ReadAt(path, 0, bytes));
  VARVE_TRY(Verify(bytes.view(), number, path));
  return Parse(bytes.view());
}

Status SegmentHeader::Verify(std::string_view file, uint64_t number, std::string_view path) {
  VARVE_TRY(kLogFormat.CheckHeader(file, path));
  const std::string_view covered = file.substr(0, kBytes - sizeof(uint64_t));
  if (LoadFixed<uint64_t>(covered.end()) == Checksum(covered, number)) return {};
  return Damage(path, 0, "the checksum of its header does not match");
}

SegmentHeader SegmentHeader::Parse(std::string_view file) {
  WireReader reader(file.substr(FileFormat::kHeaderBytes));
  return {reader.Fixed<uint64_t>(), reader.Fixed<uint64_t>()};
}

Result<uint64_t> ReplaySegment(const NumberedFiles& files, uint64_t number,
                               const SegmentHeader& header, std::optional<uint64_t> closed_bytes,
                               const std::function<bool(std::string_view)>& visit) {
  const std::string path = files.PathOf(number);
  VARVE_ASSIGN(const uint64_t size, files.file_system().Size(path));
  Bytes bytes(std::min(size, closed_bytes.value_or(size)));
  VARVE_TRY(files.file_system().ReadAt(path, 0, bytes));

  uint64_t offset = SegmentHeader::kBytes;
  uint64_t last_mark = offset;
  uint64_t records_end = offset;
  while (offset < bytes.size()) {
    const std::optional<std::string_view> payload = RecordAt(bytes.view(), offset, header.salt);
    if (!payload) break;
    if (!payload->empty() && !visit(*payload)) return Damage(path, offset, "a record is malformed");
    if (payload->empty()) last_mark = offset;
    offset += kRecordFrameBytes + payload->size();
    if (!payload->empty()) records_end = offset;
  }

  if (closed_bytes ? offset != *closed_bytes : HasMarkAfter(bytes.view(), offset, header.salt)) {
    return Damage(path, offset, "a record that was synced is cut short or fails its checksum");
  }
  if (closed_bytes) return offset;

  FileSystem& file_system = files.file_system();
  if (offset < size) VARVE_TRY(SetAside(file_system, path, offset, bytes.view().substr(offset)));
  VARVE_TRY(file_system.Truncate(path, offset));
  if (records_end > last_mark) {
    // If their sync failed, these bytes are only in the kernel's cache, and no sync writes them.
    const std::string_view unproven = bytes.view().substr(last_mark, records_end - last_mark);
    VARVE_TRY(file_system.Overwrite(path, last_mark, unproven));
  }
  return records_end;
}

}  // namespace varve::engine
