#pragma once

// One file of the write-ahead log: a header, then checksummed records. An empty record is a mark,
// written only after everything before it was synced. So a bad record that has a mark after it is
// damage, and any other is a write that a crash tore before it was acknowledged.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>

#include "engine/base/folder.h"

namespace varve::engine {

class SegmentWriter {
 public:
  // Makes the file and its header durable, replacing any of that number. `previous_bytes` is the
  // synced_bytes() of the segment before, which closes that one for good.
  static Result<SegmentWriter> Create(const NumberedFiles& files, uint64_t number,
                                      uint64_t previous_bytes);

  // Queues a record. Requires: the parts of its payload are not all empty.
  void Add(std::initializer_list<std::string_view> parts);
  // Makes the queued records durable. After a failure the writer must be dropped, and the file
  // cut to sound_bytes().
  Status Sync();
  // Makes the last mark durable too.
  Status Close() { return file_->Sync(); }

  // Where the last durable record ends.
  uint64_t synced_bytes() const { return synced_bytes_; }
  // Where its mark ends.
  uint64_t sound_bytes() const { return sound_bytes_; }

 private:
  SegmentWriter(std::unique_ptr<WritableFile> file, uint64_t salt)
      : file_(std::move(file)), salt_(salt) {}

  Status Flush();

  std::unique_ptr<WritableFile> file_;
  uint64_t salt_;
  Bytes queued_;
  uint64_t written_bytes_ = 0;
  uint64_t synced_bytes_ = 0;
  uint64_t sound_bytes_ = 0;
};

// What a failed append or sync left at the end of a segment.
struct FailedTail {
  // Durably. A segment that was sealed and removed meanwhile needs nothing.
  Status Cut(const NumberedFiles& files) const;

  uint64_t segment;
  uint64_t offset;
};

struct SegmentHeader {
  static constexpr size_t kBytes = FileFormat::kHeaderBytes + 3 * sizeof(uint64_t);

  // Empty if a crash came before the header was durable, and so before any record.
  static Result<std::optional<SegmentHeader>> Read(const NumberedFiles& files, uint64_t number);
  // Its two steps. Both require that `file` has kBytes.
  static Status Verify(std::string_view file, uint64_t number, std::string_view path);
  static SegmentHeader Parse(std::string_view file);

  uint64_t salt;
  uint64_t previous_bytes;
};

// The size and checksum that precede a payload.
inline constexpr size_t kRecordFrameBytes = sizeof(uint32_t) + sizeof(uint64_t);

// The payload of the record at `offset`, if a sound one starts there.
std::optional<std::string_view> RecordAt(std::string_view file, uint64_t offset, uint64_t salt);
bool HasMarkAfter(std::string_view file, uint64_t offset, uint64_t salt);

// Calls `visit` with each record's payload, and returns where the last one ends. `visit` returns
// false for a malformed one. A segment that a later one closed must be sound up to `closed_bytes`.
// The newest is made durable, and its torn tail, if any, is moved to a file beside it, if there
// is room.
Result<uint64_t> ReplaySegment(const NumberedFiles& files, uint64_t number,
                               const SegmentHeader& header, std::optional<uint64_t> closed_bytes,
                               const std::function<bool(std::string_view)>& visit);

}  // namespace varve::engine
